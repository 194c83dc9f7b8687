#pragma once

#include <utility>
#include <vector>

#include "stages/core/window.h"
#include "stages/cpu/stencil.h"

namespace pipeline {

// The operation for a Kernel that is plain data with
//   window                           its footprint,
//   operator()(source, x, y, group)  its plain arithmetic, on the host and the device,
//   cpu_shape()                      the StencilShape of its simd_kernel(kernel, Block),
//   table                            optionally, a pointer that is set to a copy of `table` where it runs,
//   others                           optionally, one that is set to the sources after the first,
// and a cuda_kernel().
template <typename Kernel>
class KernelOperation final : public WindowOperation {
 public:
  KernelOperation(Shape input, const Kernel& kernel, std::vector<float> table = {})
      : WindowOperation(input, kernel.window), kernel_(kernel), table_(std::move(table)) {}

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, bound(table_.data(), operands.sources.data() + 1));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    stencil_or_gather_on_cpu(operands, context, kernel_.cpu_shape(),
                             bound(table_.data(), operands.sources.data() + 1));
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    const std::vector<Source> others(operands.sources.begin() + 1, operands.sources.end());
    launch_cuda(operands, context, bound(context.upload(table_), context.upload(others)));
  }

 private:
  Kernel bound([[maybe_unused]] const float* table, [[maybe_unused]] const Source* others) const {
    Kernel kernel = kernel_;
    if constexpr (requires { kernel.table; }) kernel.table = table;
    if constexpr (requires { kernel.others; }) kernel.others = others;
    return kernel;
  }

  Kernel kernel_;
  std::vector<float> table_;
};

}  // namespace pipeline
