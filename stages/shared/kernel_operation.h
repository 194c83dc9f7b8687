#pragma once

#include "stages/core/window.h"
#include "stages/cpu/stencil.h"

namespace pipeline {

// The operation for a Kernel that is plain data with
//   window                              its footprint,
//   operator()(source, x, y, group)     its plain arithmetic, on the host and the device,
//   cpu_shape()                         the StencilShape of its simd_kernel(kernel, Block),
// and a cuda_kernel().
template <typename Kernel>
class KernelOperation final : public WindowOperation {
 public:
  KernelOperation(Shape input, const Kernel& kernel)
      : WindowOperation(input, kernel.window), kernel_(kernel) {}

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_);
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    stencil_or_gather_on_cpu(operands, context, kernel_.cpu_shape(), kernel_);
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  Kernel kernel_;
};

}  // namespace pipeline
