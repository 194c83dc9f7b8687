#pragma once

// Filters on volumes first copy what they read into planes with the border applied. That costs one trip
// through memory, and leaves their loops without a test for the edge.

#include "stages/core/window.h"
#include "stages/cpu/lane_tests.h"

namespace pipeline {

struct VolumeWindow {
  Extent x;
  Extent y;
  Extent z;
  Border border = Border::clamp;

  // The input coordinate at which the window of output coordinate `at` starts.
  PIPELINE_HD int start(Extent extent, int at) const {
    return border == Border::valid ? at : at - extent.before;
  }
};

// The places of a window along one axis that count: `first` to `end - 1`.
struct Places {
  int first = 0;
  int end = 0;

  PIPELINE_HD int count() const { return end - first; }
};

struct Voxel {
  int x = 0;
  int y = 0;
  int z = 0;
  int channel = 0;
};

// A thread or a vector takes kRows x kSlices voxels at once. A kPatch of 0 stands for any.
template <int kRowCount, int kSliceCount, int kPatchSide = 0>
struct VoxelBlock {
  static constexpr int kRows = kRowCount;
  static constexpr int kSlices = kSliceCount;
  static constexpr int kVoxels = kRows * kSlices;
  static constexpr int kPatch = kPatchSide;
};

// The part of an operation's output that is asked for, and the padded input under it.
struct Slab {
  static constexpr int kWidestRun = 32;
  static constexpr int kLargestBlock = 4;

  VolumeWindow window;
  Border padding = Border::clamp;
  Shape input;
  Shape output;
  ImageView source;
  ImageView sink;
  int first_y = 0;
  int height = 0;
  int first_z = 0;
  int depth = 0;
  // The padded planes hold whole blocks and runs.
  float* padded = nullptr;
  std::ptrdiff_t pitch = 0;
  int padded_rows = 0;
  int padded_slices = 0;

  PIPELINE_HD std::ptrdiff_t slice_pitch() const { return pitch * padded_rows; }
  PIPELINE_HD std::ptrdiff_t channel_pitch() const { return slice_pitch() * padded_slices; }
  PIPELINE_HD std::size_t padded_floats() const { return channel_pitch() * input.channels; }

  // The samples of the input row behind a padded one; null where the border gives none.
  PIPELINE_HD const float* source_row(int row, int slice) const {
    const int y = resolve(padding, window.start(window.y, first_y + row), input.height);
    const int z = resolve(padding, window.start(window.z, first_z + slice), input.depth);
    return y < 0 || z < 0 ? nullptr : source.row<float>(z * input.height + y);
  }
  PIPELINE_HD float padded_value(const float* row, int column, int channel) const {
    const int x = resolve(padding, window.start(window.x, column), input.width);
    return row == nullptr || x < 0 ? 0 : row[static_cast<std::size_t>(x) * input.channels + channel];
  }

  // The first place of a voxel's window.
  PIPELINE_HD const float* corner(const Voxel& at) const {
    return padded + at.channel * channel_pitch() + (at.z - first_z) * slice_pitch() +
           (at.y - first_y) * pitch + at.x;
  }

  PIPELINE_HD Places places(Extent extent, int at, int length) const {
    if (window.border != Border::shrink) return {0, extent.size};
    return {greater(extent.before - at, 0), lesser(length - at + extent.before, extent.size)};
  }

  // Stores the lanes that are asked for, from `at` rightwards.
  template <typename V>
  PIPELINE_HD void store(const Voxel& at, V value) const {
    const int row = at.z * output.height + at.y;
    if (at.y >= output.height || row < sink.rows.first || row >= sink.rows.first + sink.rows.count) return;
    float* to = sink.row<float>(row) + static_cast<std::size_t>(at.x) * output.channels + at.channel;
    if (kLanesOf<V> > 1 && output.channels == 1 && at.x + kLanesOf<V> <= output.width)
      return store_lanes(to, value);
    for (int lane = 0; lane < kLanesOf<V> && at.x + lane < output.width; ++lane)
      to[static_cast<std::size_t>(lane) * output.channels] = lane_of(value, lane);
  }
};

// Working memory of one thread: entry n of a lane is at data[n * stride + lane].
struct LaneMemory {
  std::uint64_t* data = nullptr;
  std::ptrdiff_t stride = 0;
};

// Up to kLargestBlock rows and slices of one channel, from `first` to the right edge.
struct SlabPiece {
  const Slab* slab = nullptr;
  Voxel first;
  std::uint64_t* memory = nullptr;
};

template <typename V, typename Block, typename Kernel>
PIPELINE_HD void run_piece(const Kernel& kernel, const SlabPiece& piece) {
  const Slab& slab = *piece.slab;
  const int end_z = lesser(piece.first.z + Slab::kLargestBlock, slab.first_z + slab.depth);
  const int end_y = lesser(piece.first.y + Slab::kLargestBlock, slab.first_y + slab.height);
  for (int z = piece.first.z; z < end_z; z += Block::kSlices) {
    for (int y = piece.first.y; y < end_y; y += Block::kRows) {
      for (int x = 0; x < slab.output.width; x += kLanesOf<V>)
        kernel.template run<V, Block>(slab, {x, y, z, piece.first.channel}, {piece.memory, kLanesOf<V>});
    }
  }
}

}  // namespace pipeline
