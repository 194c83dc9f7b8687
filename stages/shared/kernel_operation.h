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
// and a cuda_kernel().
template <typename Kernel>
class KernelOperation final : public WindowOperation {
 public:
  KernelOperation(Shape input, const Kernel& kernel, std::vector<float> table = {})
      : WindowOperation(input, kernel.window), kernel_(kernel), table_(std::move(table)) {}

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, with_table(table_.data()));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    stencil_or_gather_on_cpu(operands, context, kernel_.cpu_shape(), with_table(table_.data()));
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, with_table(context.upload(table_)));
  }

 private:
  Kernel with_table([[maybe_unused]] const float* table) const {
    Kernel kernel = kernel_;
    if constexpr (requires { kernel.table; }) kernel.table = table;
    return kernel;
  }

  Kernel kernel_;
  std::vector<float> table_;
};

}  // namespace pipeline
