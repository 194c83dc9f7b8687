#pragma once

// A thread holds one block of a group in registers, so the block's own transforms need no exchange. A tile of
// groups adds up in shared memory.

#include "stages/bm3d/matching.cuh"

namespace pipeline {

struct FilterTile {
  static constexpr int kThreads = 128;
  static constexpr int kGroupsAcross = 8;

  int side;

  PIPELINE_HD FilterTile(const Bm3dField& field, const Bm3dPhase& phase)
      : side((kGroupsAcross - 1) * field.step + kBlockSide + 2 * phase.reach) {}
  PIPELINE_HD int pitch() const { return side | 1; }
  PIPELINE_HD int size() const { return side * pitch(); }
};

// The Haar transform across the lanes of a group. At each level two lanes swap halves of what is still to be
// transformed, so all levels together take fewer shuffles than a block has pixels. Coefficients end up in
// other lanes and registers, which shrinking does not mind. Levels beyond the group's size only swap.
template <int kSize, int kApart = 1>
struct LaneHaar {
  static constexpr int kHalf = kBlockPixels / 2 / kApart;

  // Its own inverse.
  __device__ __forceinline__ static void mix(float& first, float& second, int members) {
    const float own = kApart < members ? kRootHalf : 1;
    const float other = kApart < members ? kRootHalf : 0;
    const float sum = own * first + other * second;
    second = other * first - own * second;
    first = sum;
  }

  __device__ __forceinline__ static void forward(float (&v)[kBlockPixels], int members) {
    const bool is_upper = (threadIdx.x & kApart) != 0;
#pragma unroll
    for (int i = 0; i < kHalf; ++i) {
      const float received = __shfl_xor_sync(~0U, is_upper ? v[i] : v[i + kHalf], kApart);
      v[i] = is_upper ? v[i + kHalf] : v[i];
      v[i + kHalf] = received;
      mix(v[i], v[i + kHalf], members);
    }
    if constexpr (2 * kApart < kSize) LaneHaar<kSize, 2 * kApart>::forward(v, members);
  }

  __device__ __forceinline__ static void inverse(float (&v)[kBlockPixels], int members) {
    if constexpr (2 * kApart < kSize) LaneHaar<kSize, 2 * kApart>::inverse(v, members);
    const bool is_upper = (threadIdx.x & kApart) != 0;
#pragma unroll
    for (int i = 0; i < kHalf; ++i) {
      mix(v[i], v[i + kHalf], members);
      const float received = __shfl_xor_sync(~0U, v[i + kHalf], kApart);
      v[i + kHalf] = is_upper ? v[i] : received;
      v[i] = is_upper ? received : v[i];
    }
  }
};

template <int kSize, bool kIsWiener>
__global__ void __launch_bounds__(FilterTile::kThreads, kIsWiener ? 3 : 4)
    filter_groups(const __grid_constant__ Bm3dField field, Bm3dPhase phase, Tiling tiling,
                  const std::uint16_t* groups) {
  const FilterTile tile(field, phase);
  const int pitch = tile.pitch();
  const int plane = tiling.group();
  const int2 origin = tiling.origin();
  const int left = origin.x * field.step - phase.reach;
  const int top = origin.y * field.step - phase.reach;
  auto* sums = reinterpret_cast<std::uint32_t*>(shared_floats());
  float* noisy = shared_floats() + tile.size();
  float* basic = noisy + tile.size();
  const int lane = static_cast<int>(threadIdx.x) % 32;
  const auto each_pixel = [&](const auto& body) {
    for (int j = max(-top, 0) + static_cast<int>(threadIdx.x) / 32; j < min(tile.side, field.height() - top);
         j += FilterTile::kThreads / 32) {
      for (int i = max(-left, 0) + lane; i < min(tile.side, field.width() - left); i += 32)
        body(j * pitch + i, field.index(plane, left + i, top + j));
    }
  };
  each_pixel([&](int in_tile, std::ptrdiff_t in_field) {
    sums[in_tile] = 0;
    noisy[in_tile] = field.noisy[in_field];
    if constexpr (kIsWiener) basic[in_tile] = field.estimate[in_field];
  });
  __syncthreads();

  const int member = lane % kSize;
  // Applied before the transform across the group, which moves coefficients between lanes.
  const float* whitening =
      field.has_coloured_noise() ? field.measured->whitening_of(kIsWiener, plane) : nullptr;
#pragma unroll 1
  for (int n = static_cast<int>(threadIdx.x) / kSize;
       n < FilterTile::kGroupsAcross * FilterTile::kGroupsAcross; n += FilterTile::kThreads / kSize) {
    const int column = origin.x + n % FilterTile::kGroupsAcross;
    const int row = origin.y + n / FilterTile::kGroupsAcross;
    const std::uint32_t match =
        column < field.across && row < field.down
            ? groups[(static_cast<std::size_t>(row) * field.across + column) * kSize + member]
            : kNoMatch;
    const unsigned matched = __ballot_sync(~0U, match != kNoMatch);
    if (matched == 0) continue;
    const int found = __popc(matched >> (lane - member) & ~0U >> (32 - kSize));
    const int members = found == 0 ? 0 : 1 << (31 - __clz(found));
    const bool is_member = member < members;
    const int x = column * field.step + Match::dx(match);
    const int y = row * field.step + Match::dy(match);
    const int corner = (y - top) * pitch + x - left;

    const auto spectrum_of = [&](const float* pixels, float (&block)[kBlockPixels], bool is_guide) {
#pragma unroll
      for (int i = 0; i < kBlockPixels; ++i)
        block[i] = is_member ? pixels[corner + i / kBlockSide * pitch + i % kBlockSide] : 0;
      transform_block<BlockTransform<kIsWiener>>(block);
      if (is_guide && whitening != nullptr) {
#pragma unroll
        for (int i = 0; i < kBlockPixels; ++i) block[i] *= __ldg(whitening + i);
      }
      LaneHaar<kSize>::forward(block, members);
    };
    float shares[kBlockPixels];
    float noise_left = 0;
    if constexpr (kIsWiener) {
      spectrum_of(basic, shares, true);
#pragma unroll
      for (float& share : shares) share = phase.removed_share<true>(share, noise_left);
    }
    float block[kBlockPixels];
    spectrum_of(noisy, block, !kIsWiener);
#pragma unroll
    for (int i = 0; i < kBlockPixels; ++i)
      block[i] *= kIsWiener ? shares[i] : phase.removed_share<false>(block[i], noise_left);
#pragma unroll
    for (int apart = 1; apart < kSize; apart *= 2) noise_left += __shfl_xor_sync(~0U, noise_left, apart);
    LaneHaar<kSize>::inverse(block, members);
    if (!is_member) continue;

    if (!kIsWiener && whitening != nullptr) {
#pragma unroll
      for (int i = 0; i < kBlockPixels; ++i) block[i] = __fdividef(block[i], __ldg(whitening + i));
    }
    restore_block<BlockTransform<kIsWiener>>(block);
    const std::int32_t weight = Bm3dPhase::weight_for(noise_left);
    atomicAdd(field.weights + field.index(plane, x, y), weight);
#pragma unroll
    for (int i = 0; i < kBlockPixels; ++i) {
      const float factor = kaiser(i / kBlockSide) * kaiser(i % kBlockSide) * static_cast<float>(weight);
      atomicAdd(sums + corner + i / kBlockSide * pitch + i % kBlockSide, to_fixed(block[i] * factor));
    }
  }
  __syncthreads();
  each_pixel([&](int in_tile, std::ptrdiff_t in_field) {
    if (sums[in_tile] != 0) atomicAdd(field.sums + in_field, sums[in_tile]);
  });
}

template <int kSize, bool kIsWiener>
void filter_on_cuda(CudaContext& context, const Bm3dField& field, const Bm3dPhase& phase,
                    const std::uint16_t* groups) {
  const Tiling tiling(FilterTile::kGroupsAcross, FilterTile::kGroupsAcross, field.across, {0, field.down},
                      field.planes * kGroup);
  launch(filter_groups<kSize, kIsWiener>, tiling.grid(), FilterTile::kThreads,
         sizeof(float) * FilterTile(field, phase).size() * (kIsWiener ? 3 : 2), context, field, phase, tiling,
         groups);
}

}  // namespace pipeline
