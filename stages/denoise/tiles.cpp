#include "stages/denoise/tiles.h"

#include <algorithm>

#include "stages/denoise/network.h"

namespace pipeline {
namespace {

// The network errs by a few levels in its corners, so it sees the picture mirrored this far past each edge.
constexpr int kMargin = Network::kAlignment;

std::vector<TileSpan> cut(RowRange wanted, int extent, int largest, int halo) {
  const int padded = round_up(extent, Network::kAlignment) + kMargin;
  const int step = round_up(ceil_div(wanted.count, ceil_div(wanted.count, largest)), Network::kAlignment);
  const int end = wanted.first + wanted.count;
  std::vector<TileSpan> spans;
  for (int first = wanted.first; first < end; first += step) {
    const int seen_first = std::max(first - halo, -kMargin);
    spans.push_back(
        {first, std::min(step, end - first), seen_first, std::min(first + step + halo, padded) - seen_first});
  }
  return spans;
}

}  // namespace

std::vector<NetworkTile> cut_into_tiles(Shape image, RowRange rows, Shape largest, int halo) {
  std::vector<NetworkTile> tiles;
  for (const TileSpan& y : cut(rows, image.height, largest.height, halo)) {
    for (const TileSpan& x : cut({0, image.width}, image.width, largest.width, halo)) tiles.push_back({x, y});
  }
  return tiles;
}

}  // namespace pipeline
