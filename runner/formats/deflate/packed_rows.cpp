#include "runner/formats/deflate/packed_rows.h"

#include <cstring>

#include "runner/base/io_error.h"
#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/row_edits.h"

namespace pipeline {
namespace {

// `kUnits` is a sample's size in pairs of bytes.
template <int kUnits>
void join_planes(ByteView data, const ImageFormat& format, std::span<const int> planes,
                 std::uint8_t* pixels) {
  constexpr std::uint8_t kBias = 128;
  const std::size_t units = data.size() / 2;
  const std::size_t width = format.shape.width;
  const std::size_t pixel = kUnits * planes.size();
  const std::uint8_t* lows = data.data();
  const std::uint8_t* highs = lows + units;
  std::uint8_t low = kBias;
  std::uint8_t high = kBias;
  for (const std::uint8_t byte : data.first(units)) high += byte - kBias;
  auto* const first = reinterpret_cast<std::uint16_t*>(pixels);
  for (std::uint16_t* row = first; row < first + units; row += width * pixel) {
    for (const int channel : planes) {
      std::uint16_t* sample = row + kUnits * channel;
      for (std::size_t x = 0; x < width; ++x, sample += pixel) {
        for (int unit = 0; unit < kUnits; ++unit) {
          low += *lows++ - kBias;
          high += *highs++ - kBias;
          sample[unit] = high << 8 | low;
        }
      }
    }
  }
}

}  // namespace

bool suits_device_inflate(std::size_t packed_bytes, std::size_t data_bytes) {
  return packed_bytes >= 1 << 17 && packed_bytes >= data_bytes / 16 && packed_bytes <= kMaxPackedBytes &&
         data_bytes <= kMaxPackedBytes;
}

bool suits_device_blocks(const ImageFormat& format, int rows) {
  return format.bytes() >= 1 << 18 && format.bytes() <= kMaxPackedBytes &&
         format.row_bytes() * rows >= 2048 && format.shape.channels <= RowBlocks::kMaxChannels &&
         size_of(format.type) <= 4 && !format.shape.is_volume();
}

std::vector<PackedStream> streams_of(const ImageFormat& format, int rows) {
  std::vector<PackedStream> streams;
  const std::size_t block_bytes = rows * format.row_bytes();
  for (std::size_t done = 0; done < format.bytes(); done += block_bytes) {
    streams.push_back(
        {.data_offset = static_cast<std::uint32_t>(done),
         .data_bytes = static_cast<std::uint32_t>(std::min(block_bytes, format.bytes() - done))});
  }
  return streams;
}

Picture unpack_rows(const Picture& packed, HostPool& pool) {
  const ImageFormat& format = packed.format;
  const RowBlocks& blocks = packed.blocks;
  const bool is_exr = blocks.coding == RowBlocks::Coding::openexr;
  const int sample = size_of(format.type);
  Picture picture = allocate_picture(format, pool);
  const HostBuffer planes = pool.allocate(is_exr ? blocks.streams.front().data_bytes : 0);
  for (const PackedStream& stream : blocks.streams) {
    std::uint8_t* pixels = data_of(picture.bytes) + stream.data_offset;
    const std::span data(is_exr ? data_of(planes) : pixels, stream.data_bytes);
    if (inflate(view_of(packed.bytes).subspan(stream.offset, stream.bytes), data) != Inflated::exactly)
      throw IoError(is_exr ? "damaged OpenEXR: a block does not decode"
                           : "damaged TIFF: a strip does not decode");
    if (is_exr) (sample == 2 ? join_planes<1> : join_planes<2>)(data, format, blocks.planes, pixels);
    if (blocks.coding != RowBlocks::Coding::differences) continue;
    for (std::size_t at = 0; at < data.size(); at += format.row_bytes())
      sum_differences(pixels + at, format.row_bytes(), sample, format.shape.channels);
  }
  return picture;
}

}  // namespace pipeline
