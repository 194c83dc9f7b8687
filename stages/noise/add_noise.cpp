#include "stages/core/lowering.h"
#include "stages/families.h"
#include "stages/noise/estimate.h"

namespace pipeline {
namespace {

class AddNoise final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("noise", noise_, "Standard deviation.")
        .as(ParameterKind::intensity)
        .required()
        .range(0, kLargestIntensity);
    parameters.choice("model", model_, {"gaussian", "rician"},
                      "`rician` is the noise of a magnitude image, as in MRI.");
    parameters.add("seed", seed_, "Another seed gives other noise.");
  }

  void lower(Lowering& lowering) const override {
    const std::uint64_t key = lowering.random_key();
    const std::uint32_t low =
        scramble(scramble(static_cast<std::uint32_t>(seed_)) ^ static_cast<std::uint32_t>(key));
    const std::uint64_t high = scramble(low + static_cast<std::uint32_t>(key >> 32));
    lowering.map({.opcode = model_ == NoiseModel::rician ? Opcode::rician_noise : Opcode::gaussian_noise,
                  .k = {static_cast<float>(noise_)},
                  .random_key = high << 32 | low});
  }

 private:
  double noise_ = 0;
  NoiseModel model_ = NoiseModel::gaussian;
  int seed_ = 0;
};

}  // namespace

void add_noise_stages(Registry& registry) {
  registry.add<AddNoise>({"add_noise",
                          "Adds random noise, to try a denoiser or to make grain.",
                          "The noise depends on the seed, the file's name, the stage's place in the chain "
                          "and the pixel's position: it differs "
                          "from frame to frame, and is the same on every run and device. Like every stage it "
                          "does not clip; the output's type does.",
                          {{"noise", 0.1}}});
}

}  // namespace pipeline
