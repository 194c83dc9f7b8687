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

PictureWriter write_bmp, write_dpx, write_fits, write_heif, write_jpeg, write_png, write_pnm, write_tiff,
    write_webp;

// The layout that `format` stores for `image`, which storage_for() has accepted: grey may become RGB, and
// alpha may go.
ImageFormat channels_in_file(const FileFormat& format, const ImageFormat& image);

// How many of a sample's bits the file stores.
int bits_in_file(const FileFormat& format, const ImageFormat& image, const Metadata& metadata);

bool device_should_encode_jpeg(const ImageFormat& format);

// How write_tiff() deflates a picture, without the streams.
RowBlocks tiff_blocks(const ImageFormat& format, std::string_view description);

// `metadata` may be null.
JpegSettings jpeg_settings(const Metadata* metadata, const WriteOptions& options);

}  // namespace pipeline
