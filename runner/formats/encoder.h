#pragma once

#include "runner/formats/file_io.h"
#include "runner/formats/image_io.h"
#include "runner/formats/metadata.h"

namespace pipeline {

// A picture as the file will store it, with the metadata that goes in.
struct Outgoing {
  const FileFormat& format;
  const Picture& picture;
  const Metadata& metadata;
  const WriteOptions& options;
  HostPool& pool;
  Warnings& warnings;
};

// The fast paths.
void write_bmp(OutputFile& file, const Outgoing& outgoing);
void write_dpx(OutputFile& file, const Outgoing& outgoing);
void write_jpeg(OutputFile& file, const Outgoing& outgoing);
void write_png(OutputFile& file, const Outgoing& outgoing);
void write_pnm(OutputFile& file, const Outgoing& outgoing);
void write_tiff(OutputFile& file, const Outgoing& outgoing);
void write_webp(OutputFile& file, const Outgoing& outgoing);

bool device_should_encode_jpeg(const ImageFormat& format);

// `metadata` may be null.
JpegSettings jpeg_settings(const Metadata* metadata, const WriteOptions& options);

}  // namespace pipeline
