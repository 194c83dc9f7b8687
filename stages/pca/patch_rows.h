#pragma once

// Overlapping patches whose results are added up. The lanes take patches that follow each other along x. Rows
// of patches go in phases, and no two rows of a phase touch the same voxel, so sums have a fixed order.

#include "stages/core/operands.h"
#include "stages/pca/lane_vector.h"

namespace pipeline::pca {

struct Triple {
  int x = 0;
  int y = 0;
  int z = 0;

  PIPELINE_HD int product() const { return x * y * z; }
};

// A view shows a volume of floats as one tall picture.
PIPELINE_HD const float* voxel_in(const ImageView& volume, int height, Triple at) {
  return volume.row<float>(at.z * height + at.y) + std::ptrdiff_t{at.x} * volume.format.shape.channels;
}

// Where the patches lie along one axis.
struct PatchAxis {
  int length = 1;  // Of the volume.
  int side = 1;
  int step = 1;
  int reach = 0;  // How far beyond a patch its work goes.

  PIPELINE_HD int last() const { return length - side; }
  PIPELINE_HD int count() const { return ceil_div(last(), step) + 1; }
  PIPELINE_HD int start(int index) const { return lesser(index * step, last()); }
  // The last patch may be less than a step from the one before.
  PIPELINE_HD int phases() const { return lesser(ceil_div(side + 2 * reach - 1, step) + 1, count()); }
  PIPELINE_HD int count_in(int phase) const { return ceil_div(count() - phase, phases()); }
};

// The slices that are asked for, and planes of floats around them: copies of the input, and the sums.
struct PatchRows {
  static constexpr int kMargin = 16;  // At least any reach, and any number of lanes.

  PatchAxis x;
  PatchAxis y;
  PatchAxis z;
  int planes = 0;
  int first_z = 0;
  int end_z = 0;
  float* data = nullptr;

  PIPELINE_HD Triple patch() const { return {x.side, y.side, z.side}; }
  PIPELINE_HD int first_held() const { return greater(first_z - (z.side - 1 + 2 * z.reach), 0); }
  PIPELINE_HD int end_held() const { return lesser(end_z + z.side - 1 + 2 * z.reach, z.length); }
  // An odd number of cache lines, so that the planes do not evict each other.
  PIPELINE_HD std::ptrdiff_t pitch() const { return round_up(x.length, 2 * kMargin) + 3 * kMargin; }
  PIPELINE_HD std::ptrdiff_t row_pitch() const { return pitch() * planes; }
  PIPELINE_HD std::ptrdiff_t slice_pitch() const { return row_pitch() * y.length; }
  PIPELINE_HD std::size_t floats() const { return slice_pitch() * (end_held() - first_held()); }
  PIPELINE_HD std::ptrdiff_t offset(Triple by) const {
    return by.z * slice_pitch() + by.y * row_pitch() + by.x;
  }
  // In the first plane.
  PIPELINE_HD float* at(Triple voxel) const {
    return data + kMargin + offset({voxel.x, voxel.y, voxel.z - first_held()});
  }

  PIPELINE_HD int phases() const { return y.phases() * z.phases(); }
  PIPELINE_HD int rows_in(int phase) const {
    return y.count_in(phase % y.phases()) * z.count_in(phase / y.phases());
  }
  PIPELINE_HD Triple row_start(int phase, int index) const {
    const int down = y.count_in(phase % y.phases());
    return {0, y.start(phase % y.phases() + index % down * y.phases()),
            z.start(phase / y.phases() + index / down * z.phases())};
  }
  PIPELINE_HD bool is_needed(Triple start) const {
    return start.z - z.reach < end_z && start.z + z.side + z.reach > first_z;
  }
};

// A Kernel is plain data with
//   rows, sink                  its PatchRows, and where the result goes,
//   lane_floats()               the memory for each patch,
//   load(voxel), store(voxel)   which fill the planes, which start as zeros, and read the result from them,
//   fit<V>(start, memory)       which works on the patches from `start` rightwards,
//   parts()                     and how many calls of add<V>(start, memory, part) add their results to the
//                               planes. In one call, no two lanes may add floats to the same place.
template <typename Kernel>
PIPELINE_HD void store_if_asked(const Kernel& kernel, Triple voxel) {
  const int row = voxel.z * kernel.rows.y.length + voxel.y;
  if (row >= kernel.sink.rows.first && row < kernel.sink.rows.first + kernel.sink.rows.count)
    kernel.store(voxel, kernel.sink.template row<float>(row) +
                            std::ptrdiff_t{voxel.x} * kernel.sink.format.shape.channels);
}

struct RowOfPatches {
  Triple start;
  float* memory = nullptr;
};

template <typename V, typename Kernel>
PIPELINE_HD void run_row(const Kernel& kernel, const RowOfPatches& row) {
  for (Triple start = row.start; start.x <= kernel.rows.x.last(); start.x += kLanesOf<V>) {
    kernel.template fit<V>(start, {row.memory});
    for (int part = 0; part < kernel.parts(); ++part) kernel.template add<V>(start, {row.memory}, part);
  }
}

// How many blocks of threads work at once. Each has memory of its own.
template <typename Kernel>
int cuda_blocks(const Kernel& kernel) {
  constexpr int kMostFloats = (1 << 28) / kRowThreads;
  return lesser(kernel.rows.rows_in(0), greater(kMostFloats / kernel.lane_floats(), 1));
}

}  // namespace pipeline::pca
