#pragma once

#include <string_view>

#include "runner/formats/encoder.h"

// A PNG's chunks other than its header and pixels.
namespace pipeline {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

// Takes what a chunk says into `metadata`, or states there that no output will hold it.
void read_png_chunk(std::string_view type, ByteView data, Metadata& metadata, Warnings& warnings);

void append_png_chunk(Bytes& file, std::string_view type, ByteView data);
void append_png_metadata(Bytes& file, const Outgoing& outgoing);

}  // namespace pipeline
