#include <cmath>
#include <numbers>

#include "stages/bilateral/bilateral_kernel.h"
#include "stages/core/lowering.h"
#include "stages/families.h"
#include "stages/shared/kernel_operation.h"
#include "stages/shared/window_limit.h"

namespace pipeline {
namespace {

class Bilateral final : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    constexpr int kMaxRadius = 20000;  // Twice its square still fits an int.
    parameters.add("sigma", sigma_, "Standard deviation of the blur in pixels.")
        .required()
        .range(0.01, kMaxRadius / 2.0);
    parameters.add("range", range_, "Standard deviation in intensity: differences well above it stay sharp.")
        .as(ParameterKind::intensity)
        .range(1e-9, kLargestIntensity);
    parameters.add("radius", radius_, "Pixels each side of the centre. By default 2 sigma, rounded up.")
        .range(1, kMaxRadius);
    declare_border(parameters, border_);
  }

  void lower(Lowering& lowering) const override {
    const Extent extent = Extent::of_radius(radius_.value_or(static_cast<int>(std::ceil(2 * sigma_))));
    check_window_suits({extent, extent}, lowering.format().shape);
    const auto exponent_for = [](double deviation) {
      return static_cast<float>(-0.5 * std::numbers::log2e / (deviation * deviation));
    };
    const BilateralKernel kernel{{extent, extent, border_}, exponent_for(sigma_), exponent_for(range_)};
    lowering.weighted_by_alpha([&] { lowering.apply<KernelOperation<BilateralKernel>>(kernel); });
  }

 private:
  double sigma_ = 1;
  double range_ = 0.1;
  std::optional<int> radius_;
};

}  // namespace

void add_bilateral_stage(Registry& registry) {
  registry.add<Bilateral>(
      {"bilateral",
       "A blur that stops at edges.",
       "A pixel of the square window weighs `exp(-r^2 / (2 sigma^2) - d^2 / (2 range^2))`, where `r` is its "
       "distance and `d` the "
       "Euclidean difference of the two pixels over their channels, taken four at a time.",
       {{"sigma", 2.0}, {"range", 0.25}}});
}

}  // namespace pipeline
