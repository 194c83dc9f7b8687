#pragma once

// The blocks of an OpenEXR file of the commonest kind, for a device to inflate or deflate: one part of scan
// lines from the top down, zipped, with channels that are all half or all float. OpenImageIO still reads and
// writes the attributes, and takes every other kind whole.

#include <optional>
#include <string>

#include "runner/formats/file_io.h"
#include "runner/formats/metadata.h"
#include "runner/frame/buffers.h"

namespace pipeline {

inline constexpr int kExrZipRows = 16;

// `names` are the picture's channels. Empty for another kind of file, or one whose blocks are out of place or
// not all deflated.
std::optional<RowBlocks> find_exr_blocks(ByteView file, const ImageFormat& format,
                                         std::span<const std::string> names);

// A file stores its channels in the order of their names.
std::vector<int> exr_planes(std::span<const std::string> names);

// Writes `picture`, which has Encoding::row_blocks, under the header of the file `model` and the windows of
// `metadata`. Returns false, and writes nothing, if that header describes other blocks.
bool write_exr_blocks(OutputFile& file, ByteView model, const Picture& picture,
                      std::span<const std::string> names, const Metadata& metadata);

}  // namespace pipeline
