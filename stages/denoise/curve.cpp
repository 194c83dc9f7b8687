#include "stages/denoise/curve.h"

#include <algorithm>

namespace pipeline {
namespace {

class CurveChoice final : public Operation {
 public:
  CurveChoice(Shape input, const CurveKernel& kernel) : height_(input.height), kernel_(kernel) {}

  Shape output_shape() const override { return {1, 1, kGroup}; }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override { return {0, height_}; }

  void run_plain(const Operands& operands, CpuContext& /*context*/) const override {
    std::vector<float> samples(CurveKernel::kSamples);
    for (int index = 0; index < CurveKernel::kSamples; ++index)
      samples[index] = kernel_.sample(operands.sources[0], index);
    std::ranges::sort(samples);
    const float black = samples[CurveKernel::kBlack];
    const float dark = samples[CurveKernel::kDark];
    const float high = samples[CurveKernel::kHigh];
    std::erase(samples, 0.0F);
    const float middle = samples.empty() ? 0 : samples[samples.size() / 2];
    store_finished(operands.sink, 0, 0, 0, kernel_.curve(black, dark, middle, high));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  int height_;
  CurveKernel kernel_;
};

}  // namespace

std::shared_ptr<const Operation> make_curve_choice(Shape input, const CurveKernel& kernel) {
  return std::make_shared<CurveChoice>(input, kernel);
}

}  // namespace pipeline
