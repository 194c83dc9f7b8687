#include "stages/images/mean.h"

#include "stages/cpu/stencil.h"

namespace pipeline {
namespace {

class StripSums final : public Operation {
 public:
  StripSums(Shape input, const StripSum& kernel) : input_(input), kernel_(kernel) {}

  Shape output_shape() const override {
    return {ceil_div(input_.width, StripSum::kWidth), ceil_div(input_.rows(), StripSum::kHeight), 1};
  }
  RowRange rows_read(std::size_t /*source*/, RowRange rows) const override {
    return rows_behind({rows.first * StripSum::kHeight, rows.count * StripSum::kHeight}, Border::clamp,
                       input_.rows());
  }
  bool is_volumetric() const override { return input_.is_volume(); }
  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_);
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  Shape input_;
  StripSum kernel_;
};

}  // namespace

Lowering::Held mean_of(Lowering& lowering, Lowering::Held image, Shape shape, int channels) {
  StripSum kernel{channels, 1 / (static_cast<double>(shape.pixels()) * channels)};
  while (true) {
    const auto sums = std::make_shared<StripSums>(shape, kernel);
    image = lowering.compute(sums, {image});
    shape = sums->output_shape();
    if (shape.pixels() == 1) return image;
    kernel = {};
  }
}

}  // namespace pipeline
