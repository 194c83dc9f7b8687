#pragma once

#include <vector>

#include "stages/core/operation.h"
#include "stages/cpu/isa.h"
#include "stages/cpu/rows.h"
#include "stages/pca/patch_rows.h"

namespace pipeline::pca {

// Runs a kernel of patch_rows.h, which also has bind(sources) and is_measurement(source).
template <typename Kernel>
class PatchOperation final : public Operation {
 public:
  PatchOperation(Shape output, const Kernel& kernel) : output_(output), kernel_(kernel) {}

  Shape output_shape() const override { return output_; }
  bool is_volumetric() const override { return true; }

  RowRange rows_read(std::size_t source, RowRange rows) const override {
    if (Kernel::is_measurement(source)) return {0, 1};
    // A kernel may look one slice further as it loads.
    const PatchRows held = kernel_for(rows).rows;
    const int first = greater(held.first_held() - 1, 0);
    return {first * output_.height, (lesser(held.end_held() + 1, output_.depth) - first) * output_.height};
  }

  std::size_t scratch_bytes(RowRange rows) const override {
    const Kernel kernel = kernel_for(rows);
    const std::size_t lanes = static_cast<std::size_t>(cuda_blocks(kernel)) * kRowThreads;
    return sizeof(float) * (kernel.rows.floats() + lanes * kernel.lane_floats());
  }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    run_on_cpu(operands, context,
               [](const Kernel& kernel, const RowOfPatches& row) { run_row<float>(kernel, row); });
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    run_on_cpu(operands, context,
               [](const Kernel& kernel, const RowOfPatches& row) { run_simd(kernel, row); });
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  Kernel kernel_for(RowRange rows) const {
    Kernel kernel = kernel_;
    kernel.rows.first_z = rows.first / output_.height;
    kernel.rows.end_z = ceil_div(rows.first + rows.count, output_.height);
    return kernel;
  }

  Kernel kernel_for(const Operands& operands) const {
    Kernel kernel = kernel_for(operands.sink.view.rows);
    kernel.sink = operands.sink.view;
    kernel.bind(operands.sources);
    return kernel;
  }

  template <typename RunRow>
  void run_on_cpu(const Operands& operands, CpuContext& context, const RunRow& run) const {
    Kernel kernel = kernel_for(operands);
    const PatchRows& rows = kernel.rows;
    std::vector<float> planes(rows.floats());
    kernel.rows.data = planes.data();
    const auto for_each_voxel = [&](int first_z, int end_z, const auto& body) {
      context.parallel_for(static_cast<std::size_t>(end_z - first_z) * output_.height,
                           [&](std::size_t index) {
                             const auto row = static_cast<int>(index);
                             for (int x = 0; x < output_.width; ++x)
                               body({x, row % output_.height, first_z + row / output_.height});
                           });
    };
    for_each_voxel(rows.first_held(), rows.end_held(), [&](Triple voxel) { kernel.load(voxel); });
    for (int phase = 0; phase < rows.phases(); ++phase) {
      context.parallel_for(rows.rows_in(phase), [&](std::size_t index) {
        const Triple start = rows.row_start(phase, static_cast<int>(index));
        if (rows.is_needed(start))
          run(kernel, {start, thread_scratch(std::size_t{kMostLanes} * kernel.lane_floats())});
      });
    }
    for_each_voxel(rows.first_z, rows.end_z, [&](Triple voxel) { store_if_asked(kernel, voxel); });
  }

  Shape output_;
  Kernel kernel_;
};

}  // namespace pipeline::pca
