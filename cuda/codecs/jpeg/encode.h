#pragma once

#include "cuda/codecs/jpeg/join_tiles.h"
#include "cuda/codecs/jpeg/preamble.h"
#include "runner/formats/jpeg/jpeg_baseline.h"

namespace pipeline::device_jpeg {

inline bool can_encode(const ImageFormat& format, const Subsampling& luma) {
  const Shape& shape = format.shape;
  return format.type == PixelType::uint8 && (shape.channels == 1 || shape.channels == 3) &&
         std::min(shape.width, shape.height) >= 1 && std::max(shape.width, shape.height) <= kMaxJpegSide &&
         luma.y >= 1 && luma.y <= luma.x && luma.x <= 2 && Layout(shape, luma).blocks() <= kMaxBlocks;
}

// From here on, a picture is worth the pass and the wait that Huffman codes of its own take.
inline constexpr std::size_t kLeastPixelsForOwnCodes = 1 << 18;

// Enough for most photographs. Fetching some bytes too many costs less than waiting twice.
inline std::size_t likely_scan_bytes(const Layout& layout, int quality) {
  constexpr std::size_t kSpareBytes = 32 << 10;
  return kSpareBytes + std::size_t{layout.blocks()} * (quality > 90 ? 24 : 16);
}

// encode_jpeg_on_device(), on any queue.
template <typename Queue>
std::optional<Picture> encode(Queue& queue, const std::byte* pixels, const ImageFormat& format,
                              const JpegSettings& settings, HostPool& pool) {
  const Subsampling luma = format.shape.channels == 1 ? Subsampling{1, 1} : settings.subsampling;
  if (!can_encode(format, luma)) return std::nullopt;
  const Layout layout(format.shape, luma);
  const std::uint32_t count = tile_count(layout);
  const auto words = queue.template allocate<std::uint32_t>(count * kTileWords);
  const auto tiles = queue.template allocate<Tile>(count);
  Preamble preamble = Preamble::standard(format.shape.channels, settings, pool);
  const auto launch_tiles = [&](SymbolWords* symbol_counts) {
    with_sampling(layout, [&]<int kChannels, int kAcross, int kDown>() {
      const UnitSampler<kChannels, kAcross, kDown> sampler = {layout,
                                                              reinterpret_cast<const std::uint8_t*>(pixels)};
      queue.launch(EncodeTiles<kChannels, kAcross, kDown>{sampler, symbol_counts, words.get(), tiles.get(),
                                                          preamble.tables()},
                   count);
    });
  };
  if (format.shape.pixels() >= kLeastPixelsForOwnCodes) {
    const auto symbol_counts = queue.template allocate_zeros<SymbolWords>(2);
    launch_tiles(symbol_counts.get());
    preamble = preamble.fitted_to(queue.fetch(symbol_counts.get(), std::min(format.shape.channels, 2)));
  }
  launch_tiles(nullptr);
  const TileStrings strings = {words.get(), tiles.get(), count};
  queue.launch(MeasureTiles{strings}, count);

  // Where the guess is too small, the second try knows the size.
  for (std::uint64_t room = likely_scan_bytes(layout, settings.quality);;) {
    std::uint64_t size = 0;
    const auto result = queue.template allocate<std::uint8_t>(sizeof size + room);
    queue.launch(
        WriteScan{strings, reinterpret_cast<std::uint64_t*>(result.get()), result.get() + sizeof size, room},
        count);
    const ByteView fetched = queue.fetch(result.get(), sizeof size + room);
    std::memcpy(&size, fetched.data(), sizeof size);
    if (size <= room) return preamble.file_around(fetched.subspan(sizeof size, size), format, pool);
    room = size;
  }
}

}  // namespace pipeline::device_jpeg
