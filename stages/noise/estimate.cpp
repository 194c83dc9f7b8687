#include "stages/noise/estimate.h"

#include <cmath>

namespace pipeline {
namespace {

class NoiseEstimate final : public Operation {
 public:
  NoiseEstimate(Shape input, int colours) : height_(input.height) {
    // This many windows fix the median to half a percent. An odd step does not lock onto a codec's blocks.
    constexpr double kEnoughWindows = 65536;
    const int step = static_cast<int>(std::sqrt(static_cast<double>(input.pixels()) / kEnoughWindows)) | 1;
    kernel_ = {step, ceil_div(std::max(input.width - 2, 0), step),
               ceil_div(std::max(input.height - 2, 0), step), colours};
  }

  Shape output_shape() const override { return {1, 1, 1}; }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override { return {0, height_}; }

  void run_plain(const Operands& operands, CpuContext& /*context*/) const override {
    std::vector<std::uint32_t> histogram(NoiseKernel::kBins);
    for (int index = 0; index < kernel_.across * kernel_.down; ++index) {
      kernel_.sample(operands.sources[0], index,
                     [&](std::uint32_t bin, std::uint32_t votes) { histogram[bin] += votes; });
    }
    store_pixel(operands.sink, 0, 0, 0, {{NoiseKernel::deviation(histogram.data())}});
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  int height_;
  NoiseKernel kernel_;
};

}  // namespace

Lowering::Held measure_noise(Lowering& lowering) {
  return lowering.measure(std::make_shared<NoiseEstimate>(lowering.format().shape, lowering.colours()));
}

}  // namespace pipeline
