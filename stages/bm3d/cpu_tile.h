#pragma once

// One phase of BM3D on a tile of reference blocks, for any width of vector.

#include "stages/bm3d/bm3d_kernel.h"
#include "stages/cpu/lane_tests.h"

namespace pipeline {

struct Bm3dTile {
  static constexpr int kAcross = 32;
  static constexpr int kDown = 16;
  static constexpr int kLargestGroup = 32;

  const Bm3dField* field = nullptr;
  Bm3dPhase phase;
  int column = 0;  // Of its first reference block.
  int row = 0;

  PIPELINE_HD int across() const { return lesser(field->across - column, int{kAcross}); }
  PIPELINE_HD int down() const { return lesser(field->down - row, int{kDown}); }
};

// Rows of a plane to average.
struct Bm3dRows {
  const Bm3dField* field = nullptr;
  Bm3dPhase phase;
  int plane = 0;
  int y = 0;
};

template <typename V>
PIPELINE_HD void average_rows(const Bm3dRows& rows) {
  for (int x = 0; x < rows.field->width(); x += kLanesOf<V>)
    rows.field->average<V>(rows.phase, rows.plane, x, rows.y);
}

// The lanes are neighbouring offsets along x. The tile is cut into cells of one step, whose sums all the
// blocks over them share.
template <typename V, int kStep>
class TileMatcher {
 public:
  using Matches = std::uint32_t[Bm3dTile::kDown][Bm3dTile::kAcross][Bm3dTile::kLargestGroup];

  PIPELINE_HD TileMatcher(const Bm3dTile& tile, Matches& matches)
      : tile_(tile), field_(*tile.field), matches_(matches) {}

  PIPELINE_HD void run() {
    for (auto& row : matches_) {
      for (auto& group : row) {
        for (std::uint32_t& match : group) match = Match::none(tile_.phase);
      }
    }
    const int reach = tile_.phase.reach;
    // Near rows first: they hold the best matches, which then turn most of the others away.
    for (int turn = 0; turn <= 2 * reach; ++turn) {
      for (int dx = -reach; dx <= reach; dx += kLanesOf<V>)
        try_offsets(dx, turn % 2 == 0 ? turn / 2 : -(turn + 1) / 2);
    }
  }

 private:
  static constexpr int kLinks = Overlap<kStep>::kLinks;
  static constexpr int kRest = Overlap<kStep>::kRest;

  // Adds up a block's side as its cells go by.
  struct Chain {
    V open[kLinks] = {};

    PIPELINE_HD V next(V whole, V rest) {
      const V finished = open[kLinks - 1] + rest;
      if constexpr (kLinks > 1) open[1] = open[0] + whole;
      open[0] = whole;
      return finished;
    }
  };

  PIPELINE_HD void try_offsets(int dx, int dy) {
    const std::ptrdiff_t pitch = field_.pitch;
    const int across = tile_.across();
    const int last = tile_.phase.group - 1;
    Chain downwards[Bm3dTile::kAcross];
    for (int row = -kLinks; row < tile_.down(); ++row) {
      const int y = (tile_.row + row) * kStep + dy;
      const bool counts = row >= 0 && y >= 0 && y + kBlockSide <= field_.height();
      const float* own = field_.guide(tile_.phase) +
                         field_.index(0, tile_.column * kStep, (tile_.row + row + kLinks) * kStep);
      Chain all_rows;
      Chain first_rows;
      for (int column = -kLinks; column < across; ++column, own += kStep) {
        const float* other = own + dy * pitch + dx;
        V parts[2][2] = {};  // By rows and columns: within kRest, or after it.
        PIPELINE_UNROLL
        for (int n = 0; n < kStep * kStep; ++n) {
          const std::ptrdiff_t at = n / kStep * pitch + n % kStep;
          const V difference = load_lanes<V>(other + at) - own[at];
          parts[n / kStep < kRest ? 0 : 1][n % kStep < kRest ? 0 : 1] += difference * difference;
        }
        const V top = parts[0][0] + parts[0][1];
        const V whole = all_rows.next(top + parts[1][0] + parts[1][1], parts[0][0] + parts[1][0]);
        const V rest = first_rows.next(top, parts[0][0]);
        if (column < 0) continue;
        const V distances = downwards[column].next(whole, rest);
        if (!counts) continue;
        std::uint32_t* group = matches_[row][column];
        const auto bound = same_bits<float>((group[last] | Match::kOffsetBits) + 1);
        for (unsigned lanes = lanes_below(distances, splat<V>(bound)); lanes != 0; lanes &= lanes - 1) {
          const int lane = lowest_lane<V>(lanes);
          const int x = (tile_.column + column) * kStep + dx + lane;
          if (dx + lane <= tile_.phase.reach && x >= 0 && x + kBlockSide <= field_.width())
            insert(group, Match::of(lane_of(distances, lane), Match::offset(dx + lane, dy)));
        }
      }
    }
  }

  // With no branch to mispredict, and in vectors.
  PIPELINE_HD static void insert(std::uint32_t* group, std::uint32_t match) {
    using Keys = IntOf<V>;
    constexpr int kWidth = kLanesOf<V>;
    const auto key = splat<Keys>(static_cast<std::int32_t>(match));
    std::uint32_t before[Bm3dTile::kLargestGroup + 1];
    before[0] = 0;
    __builtin_memcpy(before + 1, group, sizeof before - sizeof before[0]);
    PIPELINE_UNROLL
    for (int n = 0; n < Bm3dTile::kLargestGroup; n += kWidth) {
      Keys lower;
      Keys own;
      __builtin_memcpy(&lower, before + n, sizeof lower);
      __builtin_memcpy(&own, group + n, sizeof own);
      own = greater(lower, lesser(own, key));
      __builtin_memcpy(group + n, &own, sizeof own);
    }
  }

  const Bm3dTile& tile_;
  const Bm3dField& field_;
  Matches& matches_;
};

// Across the group a vector holds pixels of one block; for the blocks' own transforms, one pixel of several.
// transpose(from, from_pitch, to, to_pitch, width, height) goes between the two.
template <typename V, bool kIsWiener, typename Transpose>
class GroupFilter {
 public:
  PIPELINE_HD GroupFilter(const Bm3dTile& tile, Transpose transpose)
      : field_(*tile.field), phase_(tile.phase), transpose_(transpose) {
    for (int n = 0; n < kBlockPixels; ++n) window_[n] = kaiser(n / kBlockSide) * kaiser(n % kBlockSide);
  }

  PIPELINE_HD void run(int x, int y, const std::uint32_t* matches) {
    for (size_ = phase_.group; size_ > 1 && matches[size_ - 1] == Match::none(phase_);) size_ /= 2;
    for (int n = 0; n < size_; ++n)
      corners_[n] = field_.index(0, x + Match::dx(matches[n]), y + Match::dy(matches[n]));
    for (int first = 0; first < field_.planes; first += kPlanesAtOnce) {
      const int planes = lesser(field_.planes - first, int{kPlanesAtOnce});
      for (int p = 0; p < planes; ++p) {
        collect(field_.noisy + (first + p) * field_.plane_size(), blocks_ + p * size_);
        if (kIsWiener) collect(field_.estimate + (first + p) * field_.plane_size(), guides_ + p * size_);
      }
      for (int block = 0; block < planes * size_; block += kWidth) shrink(block, first);
      for (int p = 0; p < planes; ++p) give_back(first + p, p * size_);
    }
  }

 private:
  static constexpr int kWidth = kLanesOf<V>;
  static constexpr int kPlanesAtOnce = 3;
  static constexpr int kMostBlocks = kPlanesAtOnce * Bm3dTile::kLargestGroup;
  using Pixels = float[kBlockPixels];
  using Row = std::uint32_t __attribute__((vector_size(4 * kBlockSide)));

  // One level of the Haar transform; it is its own inverse.
  PIPELINE_HD void pair_up(Pixels* blocks, int apart) const {
    for (int n = 0; n < size_; n += 2 * apart) {
      for (int i = 0; i < kBlockPixels; i += kWidth) {
        const V first = load_lanes<V>(blocks[n] + i) * kRootHalf;
        const V second = load_lanes<V>(blocks[n + apart] + i);
        store_lanes(blocks[n] + i, first + second * kRootHalf);
        store_lanes(blocks[n + apart] + i, first - second * kRootHalf);
      }
    }
  }

  PIPELINE_HD void collect(const float* plane, Pixels* blocks) const {
    const std::ptrdiff_t pitch = field_.pitch;
    for (int n = 0; n < size_; ++n) {
      const float* from = plane + corners_[n];
      PIPELINE_UNROLL
      for (int j = 0; j < kBlockSide; ++j)
        __builtin_memcpy(&blocks[n][j * kBlockSide], from + j * pitch, sizeof(Row));
    }
    for (int apart = 1; apart < size_; apart *= 2) pair_up(blocks, apart);
  }

  PIPELINE_HD void spectrum_of(const float* blocks, V (&spectrum)[kBlockPixels]) const {
    transpose_(blocks, kBlockPixels, reinterpret_cast<float*>(spectrum), kWidth, kBlockPixels, kWidth);
    transform_block<BlockTransform<kIsWiener>>(spectrum);
  }

  // With small groups, the lanes hold blocks of several planes.
  PIPELINE_HD void whiten(V (&spectrum)[kBlockPixels], int first, int first_plane) const {
    float numbers[kWidth];
    for (int lane = 0; lane < kWidth; ++lane) numbers[lane] = static_cast<float>(first + lane);
    const V blocks = load_lanes<V>(numbers);
    const auto in_first = blocks < static_cast<float>(size_);
    const auto in_second = blocks < static_cast<float>(2 * size_);
    const float* factors[kPlanesAtOnce];
    for (int p = 0; p < kPlanesAtOnce; ++p)
      factors[p] = field_.measured->whitening_of(kIsWiener, first_plane + p);
    PIPELINE_NO_UNROLL
    for (int i = 0; i < kBlockPixels; ++i) {
      const V later = in_second ? splat<V>(factors[1][i]) : splat<V>(factors[2][i]);
      spectrum[i] *= in_first ? splat<V>(factors[0][i]) : later;
    }
  }

  // Leaves what is removed from a vector's worth of blocks.
  PIPELINE_HD void shrink(int first, int first_plane) {
    V spectra[2][kBlockPixels];
    PIPELINE_NO_UNROLL
    for (int n = 0; n < (kIsWiener ? 2 : 1); ++n)
      spectrum_of(n == 0 ? blocks_[first] : guides_[first], spectra[n]);
    V noise_left{};
    const V* guide = spectra[kIsWiener ? 1 : 0];
    if (field_.has_coloured_noise() && size_ >= kWidth) {
      const float* factors = field_.measured->whitening_of(kIsWiener, first_plane + first / size_);
      PIPELINE_NO_UNROLL
      for (int i = 0; i < kBlockPixels; ++i)
        spectra[0][i] *= phase_.removed_share<kIsWiener>(guide[i] * factors[i], noise_left);
    } else {
      if (field_.has_coloured_noise()) {
        if (!kIsWiener) __builtin_memcpy(spectra[1], spectra[0], sizeof spectra[0]);
        whiten(spectra[1], first, first_plane);
        guide = spectra[1];
      }
      PIPELINE_NO_UNROLL
      for (int i = 0; i < kBlockPixels; ++i)
        spectra[0][i] *= phase_.removed_share<kIsWiener>(guide[i], noise_left);
    }
    store_lanes(noise_left_ + first, noise_left);
    restore_block<BlockTransform<kIsWiener>>(spectra[0]);
    transpose_(reinterpret_cast<float*>(spectra[0]), kWidth, blocks_[first], kBlockPixels, kWidth,
               kBlockPixels);
  }

  PIPELINE_HD void give_back(int plane, int first) {
    Pixels* blocks = blocks_ + first;
    for (int apart = size_ / 2; apart > 0; apart /= 2) pair_up(blocks, apart);
    float noise_left = 0;
    for (int n = 0; n < size_; ++n) noise_left += noise_left_[first + n];
    const std::int32_t weight = Bm3dPhase::weight_for(noise_left);
    const std::ptrdiff_t pitch = field_.pitch;
    for (int n = 0; n < size_; ++n) {
      BitsOf<V> parts[kBlockPixels / kWidth];
      for (int i = 0; i < kBlockPixels; i += kWidth)
        parts[i / kWidth] = to_fixed(load_lanes<V>(blocks[n] + i) *
                                     (load_lanes<V>(window_ + i) * static_cast<float>(weight)));
      const std::ptrdiff_t corner = plane * field_.plane_size() + corners_[n];
      field_.weights[corner] += weight;
      std::uint32_t* sums = field_.sums + corner;
      PIPELINE_UNROLL
      for (int j = 0; j < kBlockSide; ++j) {
        Row sum;
        Row part;
        __builtin_memcpy(&sum, sums + j * pitch, sizeof sum);
        __builtin_memcpy(&part, reinterpret_cast<const char*>(parts) + j * sizeof part, sizeof part);
        sum += part;
        __builtin_memcpy(sums + j * pitch, &sum, sizeof sum);
      }
    }
  }

  alignas(64) Pixels blocks_[kMostBlocks] = {};
  alignas(64) Pixels guides_[kMostBlocks] = {};
  alignas(64) Pixels window_;
  float noise_left_[kMostBlocks] = {};
  std::ptrdiff_t corners_[Bm3dTile::kLargestGroup] = {};
  const Bm3dField& field_;
  Bm3dPhase phase_;
  Transpose transpose_;
  int size_ = 0;
};

template <typename V, typename Transpose>
PIPELINE_HD void filter_tile(const Bm3dTile& tile, Transpose transpose) {
  alignas(64) std::uint32_t matches[Bm3dTile::kDown][Bm3dTile::kAcross][Bm3dTile::kLargestGroup];
  const int step = tile.field->step;
  if (step == kBm3dQuality.step) {
    TileMatcher<V, kBm3dQuality.step>(tile, matches).run();
  } else {
    TileMatcher<V, kBm3dFast.step>(tile, matches).run();
  }
  const auto filter_groups = [&]<bool kIsWiener>() PIPELINE_INLINE {
    GroupFilter<V, kIsWiener, Transpose> filter(tile, transpose);
    for (int row = 0; row < tile.down(); ++row) {
      for (int column = 0; column < tile.across(); ++column)
        filter.run((tile.column + column) * step, (tile.row + row) * step, matches[row][column]);
    }
  };
  if (tile.phase.is_wiener) return filter_groups.template operator()<true>();
  filter_groups.template operator()<false>();
}

}  // namespace pipeline
