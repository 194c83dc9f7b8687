#pragma once

#include "cuda/codecs/jpeg/color.h"
#include "cuda/codecs/jpeg/dct.h"

// From coefficients to planes, and from those to pixels.
namespace pipeline::device_jpeg {

// `memory` has a byte for each coefficient.
inline JpegPlanes planes_in(std::uint8_t* memory, const Layout& layout) {
  JpegPlanes planes = {.luma = memory,
                       .luma_pitch = std::size_t{8} * layout.units_across * layout.subsampling.x,
                       .chroma_pitch = std::size_t{8} * layout.units_across,
                       .shape = layout.shape,
                       .subsampling = layout.subsampling};
  if (layout.shape.channels == 1) return planes;
  const std::size_t chroma_bytes = std::size_t{kBlockSamples} * layout.units();
  planes.blue = planes.luma + chroma_bytes * layout.luma_blocks();
  planes.red = planes.blue + chroma_bytes;
  return planes;
}

// A thread holds a block in its registers. Threads go along the rows of one plane after the other.
struct ReconstructBlocks {
  static constexpr int kThreads = 128;
  using Shared = NothingShared;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& /*shared*/) const {
    block.each_thread([&](int thread) {
      const std::uint32_t index = block.index() * kThreads + thread;
      if (index < layout.blocks() && !reconstruct(index)) atomic_or(is_refused, 1);
    });
  }

  PIPELINE_HD bool reconstruct(std::uint32_t index) const {
    const int component = layout.component_of(static_cast<int>(index / layout.units()));
    const int first_in_unit = component == 0 ? 0 : layout.luma_blocks() + component - 1;
    const Subsampling in_unit = component == 0 ? layout.subsampling : Subsampling{1, 1};
    const std::uint32_t across = layout.units_across * in_unit.x;
    const std::uint32_t plane_start = first_in_unit * layout.units();
    const std::uint32_t x = (index - plane_start) % across;
    const std::uint32_t y = (index - plane_start) / across;
    const std::uint32_t unit = y / in_unit.y * layout.units_across + x / in_unit.x;
    const std::uint32_t in_file =
        unit * layout.unit_blocks() + first_in_unit + y % in_unit.y * in_unit.x + x % in_unit.x;

    constexpr auto kOrder = zigzag_order();
    int samples[kBlockSamples];
    PIPELINE_UNROLL
    for (int part = 0; part < 8; ++part) {
      const Words<4> pairs = load_words<4>(coefficients + in_file * kBlockSamples + 8 * part);
      const Words<2> steps = quantization[component][part];
      PIPELINE_UNROLL
      for (int i = 0; i < 8; ++i) {
        samples[kOrder[8 * part + i]] =
            static_cast<std::int16_t>(pairs.at[i / 2] >> i % 2 * 16) * byte_of(steps.at, i);
      }
    }
    if (!inverse_dct(samples)) return false;

    std::uint8_t* corner = planes + (plane_start + y * across) * kBlockSamples + 8 * x;
    PIPELINE_UNROLL
    for (int row = 0; row < 8; ++row) {
      Words<2> bytes = {};
      PIPELINE_UNROLL
      for (int i = 0; i < 8; ++i)
        set_byte(bytes.at, i, std::min(std::max(samples[8 * row + i] + 128, 0), 255));
      store_words(corner + row * 8 * across, bytes);
    }
    return true;
  }

  Layout layout;
  const std::int16_t* coefficients;
  std::uint8_t* planes;
  std::uint32_t* is_refused;
  Words<2> quantization[3][8];  // Bytes in zigzag order.
};

// A thread makes four pixels, which fill whole words, and goes on into the next row where one ends.
template <int kChannels, int kAcross, int kDown>
struct ConvertPlanes {
  static constexpr int kThreads = 256;
  static constexpr int kPixels = 4;
  using Shared = NothingShared;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& /*shared*/) const {
    block.each_thread([&](int thread) { convert((block.index() * kThreads + thread) * kPixels); });
  }

  PIPELINE_HD void convert(std::uint32_t first) const {
    JpegPlanes known = planes;  // With what the compiler can fold.
    known.shape.channels = kChannels;
    known.subsampling = {kAcross, kDown};
    const int width = planes.shape.width;
    const std::uint32_t count = width * planes.shape.height;
    int x = static_cast<int>(first % width);
    int y = static_cast<int>(first / width);
    std::uint8_t* to = pixels + std::size_t{first} * kChannels;
    if (first + kPixels > count || is_narrow()) {
      for (std::uint32_t i = first; i < count && i < first + kPixels; ++i, to += kChannels)
        convert_any(known, static_cast<int>(i % width), static_cast<int>(i / width), to);
      return;
    }
    std::uint32_t words[kChannels] = {};
    PIPELINE_UNROLL
    for (int i = 0; i < kPixels; ++i) {
      std::uint8_t pixel[3] = {};
      convert_pixel(known, x, y, pixel);
      PIPELINE_UNROLL
      for (int channel = 0; channel < kChannels; ++channel)
        set_byte(words, i * kChannels + channel, pixel[channel]);
      x = x + 1 == width ? 0 : x + 1;
      y += x == 0 ? 1 : 0;
    }
    PIPELINE_UNROLL
    for (int i = 0; i < kChannels; ++i) store_words<1>(to + 4 * i, {{words[i]}});
  }

  // libjpeg repeats the chroma of a picture that has at most two samples of it across.
  PIPELINE_HD bool is_narrow() const { return kAcross == 2 && planes.shape.width <= 4; }

  PIPELINE_HD void convert_any(JpegPlanes from, int x, int y, std::uint8_t* pixel) const {
    if (!is_narrow()) return convert_pixel(from, x, y, pixel);
    const std::size_t chroma = y / kDown * from.chroma_pitch + x / kAcross;
    from.luma += y * from.luma_pitch + x;
    from.blue += chroma;
    from.red += chroma;
    from.subsampling = {1, 1};
    convert_pixel(from, 0, 0, pixel);
  }

  JpegPlanes planes;
  std::uint8_t* pixels;
};

}  // namespace pipeline::device_jpeg
