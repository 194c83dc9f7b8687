#include "stages/rank/outliers.h"

#include "stages/cpu/stencil.h"

namespace pipeline {
namespace {

// Its sources are the median and the original.
class Outliers final : public Operation {
 public:
  explicit Outliers(const OutlierKernel& kernel) : kernel_(kernel) {}

  Shape output_shape() const override { return kernel_.output; }
  RowRange rows_read(std::size_t source, RowRange rows) const override {
    if (source == 0) return rows;
    const int first = kernel_.original_row(rows.first);
    return {first, kernel_.original_row(rows.first + rows.count - 1) - first + 1};
  }
  bool is_volumetric() const override { return kernel_.input.is_volume(); }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_for(operands));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  OutlierKernel kernel_for(const Operands& operands) const {
    OutlierKernel kernel = kernel_;
    kernel.original = operands.sources[1];
    return kernel;
  }

  OutlierKernel kernel_;
};

}  // namespace

void keep_all_but_outliers(Lowering& lowering, Lowering::Held original, Shape input, float threshold) {
  const OutlierKernel kernel{.input = input, .output = lowering.format().shape, .threshold = threshold};
  lowering.apply(std::make_shared<Outliers>(kernel), {original});
}

}  // namespace pipeline
