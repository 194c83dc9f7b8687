#pragma once

// A lane owns a reference block, and keeps its best matches sorted in registers. It squares only the first
// kStep columns, and gets the rest of the block from the lanes to its right, which need them too.

#include "cuda/kernels/launch.cuh"
#include "stages/bm3d/bm3d_kernel.h"

namespace pipeline {

// A group is stored as its matches' offsets, nearest first.
inline constexpr std::uint16_t kNoMatch = 0xffff;

template <int kStep>
struct MatchTile {
  static constexpr int kWarps = 4;
  static constexpr int kUsefulLanes = 32 - Overlap<kStep>::kLinks;
  static constexpr int kBatch = 3;  // Offsets along x that share their loads.

  int reach;

  PIPELINE_HD int width() const { return 32 * kStep + 2 * reach + kBatch - 1; }
  PIPELINE_HD int height() const { return (kWarps - 1) * kStep + kBlockSide + 2 * reach; }
};

template <int kSize>
__device__ __forceinline__ void insert_match(std::uint32_t (&group)[kSize], std::uint32_t match) {
#pragma unroll
  for (int n = kSize - 1; n > 0; --n) group[n] = max(group[n - 1], min(group[n], match));
  group[0] = min(group[0], match);
}

template <int kStep, int kSize>
__global__ void __launch_bounds__(32 * MatchTile<kStep>::kWarps)
    match_blocks(const __grid_constant__ Bm3dField field, Bm3dPhase phase, Tiling tiling,
                 std::uint16_t* groups) {
  using Tile = MatchTile<kStep>;
  constexpr int kBatch = Tile::kBatch;
  const int reach = phase.reach;
  const Tile tile{reach};
  const int pitch = tile.width();
  const int lane = static_cast<int>(threadIdx.x) % 32;
  const int warp = static_cast<int>(threadIdx.x) / 32;
  const int2 origin = tiling.origin();
  float* guide = shared_floats();
  for (int j = warp; j < tile.height(); j += Tile::kWarps) {
    const float* from =
        field.guide(phase) + field.index(0, 0, clamped(origin.y * kStep - reach + j, 0, field.height() - 1));
    for (int i = lane; i < pitch; i += 32)
      guide[j * pitch + i] = from[clamped(origin.x * kStep - reach + i, 0, field.width() - 1)];
  }
  __syncthreads();

  const int column = origin.x + lane;
  const int row = origin.y + warp;
  if (row >= field.down) return;
  const bool has_block = lane < Tile::kUsefulLanes && column < field.across;
  const float* centre = guide + (warp * kStep + reach) * pitch + lane * kStep + reach;
  float own[kBlockSide][kStep];
#pragma unroll
  for (int n = 0; n < kBlockSide * kStep; ++n)
    own[n / kStep][n % kStep] = centre[n / kStep * pitch + n % kStep];
  const std::uint32_t none = Match::none(phase);
  std::uint32_t group[kSize];
#pragma unroll
  for (std::uint32_t& match : group) match = none;
  const int least_dx = -column * kStep;
  const int most_dx = has_block ? min(reach, (field.across - 1 - column) * kStep) : -reach - 1;

  // Near rows first: they hold the best matches, which then turn most of the others away.
#pragma unroll 1
  for (int turn = 0; turn <= 2 * reach; ++turn) {
    const int dy = turn % 2 == 0 ? turn / 2 : -(turn + 1) / 2;
    if (row * kStep + dy < 0 || row * kStep + dy + kBlockSide > field.height()) continue;
#pragma unroll 1
    for (int dx = -reach; dx <= reach; dx += kBatch) {
      float sums[kBatch][2] = {};  // Over the columns within kRest, and after it.
#pragma unroll
      for (int j = 0; j < kBlockSide; ++j) {
        float other[kStep + kBatch - 1];
#pragma unroll
        for (int i = 0; i < kStep + kBatch - 1; ++i) other[i] = centre[(dy + j) * pitch + dx + i];
#pragma unroll
        for (int n = 0; n < kBatch * kStep; ++n) {
          const float difference = other[n / kStep + n % kStep] - own[j][n % kStep];
          float& sum = sums[n / kStep][n % kStep < Overlap<kStep>::kRest ? 0 : 1];
          sum = fmaf(difference, difference, sum);
        }
      }
      std::uint32_t found[kBatch];
#pragma unroll
      for (int n = 0; n < kBatch; ++n) {
        const float whole = sums[n][0] + sums[n][1];
        float distance = whole + __shfl_down_sync(~0U, sums[n][0], Overlap<kStep>::kLinks);
        if constexpr (Overlap<kStep>::kLinks > 1) distance += __shfl_down_sync(~0U, whole, 1);
        found[n] =
            dx + n >= least_dx && dx + n <= most_dx ? Match::of(distance, Match::offset(dx + n, dy)) : none;
      }
      // Each lane offers its best first, so that one insertion mostly serves the whole warp.
      std::uint32_t best = min(found[0], min(found[1], found[2]));
      if (!__any_sync(~0U, best < group[kSize - 1])) continue;
      std::uint32_t third = max(found[0], max(found[1], found[2]));
      std::uint32_t second = found[0] ^ found[1] ^ found[2] ^ best ^ third;
#pragma unroll 1
      do {
        insert_match(group, best);
        best = second;
        second = third;
        third = none;
      } while (__any_sync(~0U, best < group[kSize - 1]));
    }
  }
  if (!has_block) return;
  auto* to =
      reinterpret_cast<uint4*>(groups + (static_cast<std::size_t>(row) * field.across + column) * kSize);
  const auto stored = [&](int n) { return group[n] == none ? kNoMatch : group[n] & Match::kOffsetBits; };
  const auto two = [&](int n) { return stored(n) | stored(n + 1) << 16; };
#pragma unroll
  for (int n = 0; n < kSize; n += 8) to[n / 8] = {two(n), two(n + 2), two(n + 4), two(n + 6)};
}

template <int kStep, int kSize>
void match_on_cuda(CudaContext& context, const Bm3dField& field, const Bm3dPhase& phase,
                   std::uint16_t* groups) {
  using Tile = MatchTile<kStep>;
  const Tile tile{phase.reach};
  const Tiling tiling(Tile::kUsefulLanes, Tile::kWarps, field.across, {0, field.down}, 1);
  launch(match_blocks<kStep, kSize>, tiling.grid(), 32 * Tile::kWarps,
         sizeof(float) * tile.width() * tile.height(), context, field, phase, tiling, groups);
}

}  // namespace pipeline
