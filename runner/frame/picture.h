#pragma once

#include <cstdint>
#include <memory>

#include "runner/frame/host_pool.h"
#include "runner/frame/row_blocks.h"
#include "stages/core/image.h"

namespace pipeline {

// The form in which an image passes between a codec and a backend. A backend with its own codecs takes
// and gives the smaller forms, so that pixels need not cross the bus.
enum class Encoding : std::uint8_t {
  pixels,
  bmp_rows,  // 8-bit colour from the bottom row up, blue first, each row filled to a multiple of 4 bytes.
  png_data,  // The zlib stream of a PNG's IDAT chunk, then the chunk's CRC.
  yuv,       // Three planes by Picture::yuv, one after the other, that stand for float RGB.
  card_yuv,  // The same, but as Picture::card_planes.
  // An input in one of these may be damaged. The host and a device make the very same pixels of it.
  jpeg,        // A whole baseline file.
  png_stream,  // The joined IDAT chunks of a PNG that is not interlaced.
  row_blocks,  // Bytes in which the zlib streams of Picture::blocks lie.
};

// How many pixels share a chroma sample, across and down.
struct Subsampling {
  int x = 1;
  int y = 1;
  bool operator==(const Subsampling&) const = default;
};

struct YuvLayout {
  Subsampling subsampling;
  int bits = 8;  // More than 8 are the low bits of two bytes.
  bool full_range = false;
  // A chroma sample lies on the first of its pixels, and not in their middle.
  bool is_cosited_x = true;
  bool is_cosited_y = false;
  bool has_fields = false;  // Rows of 4:2:0 chroma belong to the two fields in turn. The height divides by 4.
  float red_share = 0;      // Of luma.
  float blue_share = 0;
  bool operator==(const YuvLayout&) const = default;
};

constexpr bool is_shared_with_host(Encoding encoding) {
  return encoding == Encoding::jpeg || encoding == Encoding::png_stream || encoding == Encoding::row_blocks;
}

class CardPlanes;

struct Picture {
  ImageFormat format;
  Encoding encoding = Encoding::pixels;
  HostBuffer bytes;
  YuvLayout yuv;
  // In place of `bytes`: pixels that a backend has left on its device, and which only that backend can read.
  std::shared_ptr<std::byte> on_device;
  RowBlocks blocks;
  std::shared_ptr<const CardPlanes> card_planes;
};

// 1 or 3. Any further channels are alpha or data.
inline int color_channels(const ImageFormat& image) {
  return image.shape.channels < 3 || image.alpha_channel() == 1 ? 1 : 3;
}

struct JpegSettings {
  int quality = 90;
  Subsampling subsampling;
  bool operator==(const JpegSettings&) const = default;
};

// A form in which an output would be welcome. A backend may give pixels all the same.
struct EncodeRequest {
  Encoding encoding = Encoding::pixels;
  JpegSettings jpeg;
  YuvLayout yuv;
  bool may_stay_on_device = false;  // Only later jobs on the same backend will read it.
  RowBlocks blocks;
};

}  // namespace pipeline
