#pragma once

#include "cuda/codecs/phases/words.h"
#include "runner/frame/picture.h"

namespace pipeline::device_jpeg {

inline constexpr int kBlockSamples = 64;
// Larger pictures are left to the host, so that counts fit their fields.
inline constexpr std::uint32_t kMaxBlocks = 1U << 24;

// A scan is rows of coded units. Each has its luma blocks, row by row, and then one block of each chroma.
struct Layout {
  Layout() = default;
  Layout(const Shape& picture, const Subsampling& luma)
      : shape(picture),
        subsampling(luma),
        units_across(divide_up(picture.width, 8 * luma.x)),
        units_down(divide_up(picture.height, 8 * luma.y)) {}

  PIPELINE_HD int luma_blocks() const { return subsampling.x * subsampling.y; }
  PIPELINE_HD int unit_blocks() const { return luma_blocks() + shape.channels - 1; }
  PIPELINE_HD std::uint32_t units() const { return units_across * units_down; }
  PIPELINE_HD std::uint32_t blocks() const { return units() * unit_blocks(); }
  PIPELINE_HD int component_of(int block_in_unit) const {
    return std::max(0, block_in_unit + 1 - luma_blocks());
  }

  Shape shape;
  Subsampling subsampling;
  std::uint32_t units_across = 0;
  std::uint32_t units_down = 0;
};

// Calls a template on the channels and on the subsampling across and down.
template <typename Visit>
void with_sampling(const Layout& layout, const Visit& visit) {
  if (layout.shape.channels == 1) return visit.template operator()<1, 1, 1>();
  if (layout.subsampling.x == 1) return visit.template operator()<3, 1, 1>();
  if (layout.subsampling.y == 1) return visit.template operator()<3, 2, 1>();
  visit.template operator()<3, 2, 2>();
}

// For each coefficient in the order of the file, its place in a block's rows.
PIPELINE_HD constexpr std::array<std::uint8_t, kBlockSamples> zigzag_order() {
  std::array<std::uint8_t, kBlockSamples> order{};
  int next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 0 ? diagonal - i : i;
      if (row < 8 && diagonal - row < 8) order[next++] = static_cast<std::uint8_t>(8 * row + diagonal - row);
    }
  }
  return order;
}

}  // namespace pipeline::device_jpeg
