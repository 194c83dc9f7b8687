#include "stages/noise/estimate.h"

#include <cmath>

#include "stages/families.h"

namespace pipeline {
namespace {

class NoiseEstimate final : public Operation {
 public:
  NoiseEstimate(Shape input, int colours, NoiseModel model)
      : height_(input.rows()), is_volume_(input.is_volume()) {
    // This many windows fix the median to half a percent. An odd step does not lock onto a codec's blocks.
    constexpr double kEnoughWindows = 65536;
    const int step = static_cast<int>(std::sqrt(static_cast<double>(input.pixels()) / kEnoughWindows)) | 1;
    // A volume's slices count as one tall picture: few windows lie across two of them.
    kernel_ = {step,
               ceil_div(std::max(input.width - 2, 0), step),
               ceil_div(std::max(height_ - 2, 0), step),
               colours,
               is_volume_,
               model};
  }

  Shape output_shape() const override { return {1, 1, 1}; }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override { return {0, height_}; }
  bool is_volumetric() const override { return is_volume_; }
  std::vector<std::string> reported_values() const override { return {"noise"}; }

  void run_plain(const Operands& operands, CpuContext& /*context*/) const override {
    float guess = NoiseKernel::kFirstGuess;
    for (int round = 0; round < kernel_.rounds(); ++round) {
      std::vector<std::uint32_t> histogram(NoiseKernel::kBins);
      for (int index = 0; index < kernel_.across * kernel_.down; ++index) {
        kernel_.sample(operands.sources[0], index, guess,
                       [&](std::uint32_t bin, std::uint32_t votes) { histogram[bin] += votes; });
      }
      guess = kernel_.deviation(histogram.data());
    }
    store_pixel(operands.sink, 0, 0, 0, {{guess}});
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  int height_;
  bool is_volume_;
  NoiseKernel kernel_;
};

}  // namespace

Parameter& declare_noise(Parameters& parameters, std::optional<double>& noise) {
  return parameters.add("noise", noise, "Standard deviation of the noise; `auto` measures it in each image.")
      .as(ParameterKind::intensity)
      .or_word("auto")
      .range(0, kLargestIntensity);
}

std::shared_ptr<const Operation> make_noise_estimate(Shape input, int colours, NoiseModel model) {
  return std::make_shared<NoiseEstimate>(input, colours, model);
}

Lowering::Held measure_noise(Lowering& lowering, NoiseModel model) {
  return lowering.measure(make_noise_estimate(lowering.format().shape, lowering.colours(), model));
}

}  // namespace pipeline
