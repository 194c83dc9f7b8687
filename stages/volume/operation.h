#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "stages/cpu/isa.h"
#include "stages/volume/slab.h"

namespace pipeline {

// `size` is one side for all axes, [x, y] for a window within a slice, or [x, y, z].
VolumeWindow centred_volume_window(const std::vector<int>& size, Border border);

class SlabOperation : public Operation {
 public:
  // Throws StageError when `valid` leaves nothing.
  SlabOperation(Shape input, const VolumeWindow& window, Border padding, int output_channels);

  Shape output_shape() const final { return output_; }
  RowRange rows_read(std::size_t source, RowRange rows) const final;
  bool is_volumetric() const final { return true; }
  std::size_t scratch_bytes(RowRange rows) const final;

 protected:
  // Not padded yet.
  Slab slab_for(const Operands& operands) const;
  // Pads, then covers `channels` of the slab with pieces that have `entries` of memory for each voxel.
  void for_each_piece(const Operands& operands, CpuContext& context, int channels, int entries,
                      const std::function<void(const SlabPiece&)>& body) const;

 private:
  Slab lay_out(RowRange rows) const;

  Shape input_;
  Shape output_;
  VolumeWindow window_;
  Border padding_;
};

// A .cu file specialises cuda_kernel() for this.
template <typename Kernel>
struct OnSlab {
  Kernel kernel;
  Slab slab;
};

// The operation for a Kernel that is plain data with
//   window, padding()                 its footprint, and the border that fills the padding,
//   output_channels(input)            of its result,
//   runs(input)                       how many channels run() is called for,
//   entries()                         of LaneMemory, for each voxel of a block,
//   run<V, Block>(slab, at, memory)   its arithmetic,
//   table                             optionally, a pointer that is set to a copy of `table` where it runs,
//   measured_noise                    optionally, one that is set to the second source, if there is one,
// and a simd_kernel(kernel, SlabPiece).
template <typename Kernel>
class VolumeOperation final : public SlabOperation {
 public:
  VolumeOperation(Shape input, const Kernel& kernel, std::vector<float> table = {})
      : SlabOperation(input, kernel.window, kernel.padding(), kernel.output_channels(input)),
        kernel_(kernel),
        runs_(kernel.runs(input)),
        table_(std::move(table)) {}

  void run_plain(const Operands& operands, CpuContext& context) const override {
    const Kernel kernel = bound(operands, table_.data());
    for_each_piece(operands, context, runs_, kernel.entries(),
                   [&](const SlabPiece& piece) { run_piece<float, VoxelBlock<1, 1>>(kernel, piece); });
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    const Kernel kernel = bound(operands, table_.data());
    for_each_piece(operands, context, runs_, kernel.entries(),
                   [&](const SlabPiece& piece) { run_simd(kernel, piece); });
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context,
                OnSlab<Kernel>{bound(operands, context.upload(table_)), slab_for(operands)});
  }

 private:
  Kernel bound([[maybe_unused]] const Operands& operands, [[maybe_unused]] const float* table) const {
    Kernel kernel = kernel_;
    if constexpr (requires { kernel.table; }) kernel.table = table;
    if constexpr (requires { kernel.measured_noise; }) {
      if (operands.sources.size() > 1) kernel.measured_noise = operands.sources[1].view.row<float>(0);
    }
    return kernel;
  }

  Kernel kernel_;
  int runs_;
  std::vector<float> table_;
};

}  // namespace pipeline
