#include <fstream>
#include <sstream>

#include "stages/core/lowering.h"
#include "stages/denoise/operation.h"
#include "stages/denoise/weights_file.h"
#include "stages/families.h"
#include "stages/nlm/nlm.h"

namespace pipeline {
namespace {

std::shared_ptr<const Network> load_network(const std::string& weights, Network::Profile profile) {
  if (weights == kReleasedWeights) return released_network(profile);
  std::ostringstream bytes;
  bytes << std::ifstream(weights, std::ios::binary).rdbuf();
  try {
    return parse_weights(bytes.view(), profile);
  } catch (const std::runtime_error& error) {
    throw ParameterError("weights", "cannot use " + weights + ": " + error.what());
  }
}

class Denoise final : public Stage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("strength", strength_, "The share of the noise that is removed. Less keeps some grain.")
        .range(0, 1);
    parameters.add("chroma", chroma_, "The same for colour noise alone.").or_word("strength").range(0, 1);
    parameters.choice("profile", profile_, kProfileNames, "`quality` is a larger network, and takes longer.");
    parameters
        .add("weights", weights_,
             "A released set by name, or a `.safetensors` file from the training script.")
        .as(ParameterKind::input_file)
        .words = {kReleasedWeights};
  }

  void prepare() override { network_ = load_network(weights_, profile_); }

  void lower(Lowering& lowering) const override {
    const double chroma = chroma_.value_or(strength_);
    if (strength_ == 0 && chroma == 0) return;
    if (lowering.format().shape.is_volume()) return lower_as_volume(lowering);
    const PixelType type = lowering.input_type();
    const Shape shape = lowering.format().shape;
    const int colours = lowering.colours();
    lowering.weighted_by_alpha([&] {
      for (ColourSet set{0, colours >= 3 ? 3 : 1}; set.first < colours; set = {set.first + set.count, 1}) {
        const Lowering::Held curve = lowering.measure(make_curve_choice(shape, {set, type}));
        const CellKernel cells{set, static_cast<float>(strength_), static_cast<float>(chroma)};
        lowering.apply(std::make_shared<DenoiseOperation>(shape, network_, cells), {curve});
      }
    });
  }

 private:
  void lower_as_volume(Lowering& lowering) const {
    const std::string said =
        "the network is for pictures, so this volume goes through `nlm` with its defaults";
    const bool has_settings = strength_ != 1 || chroma_.value_or(1) != 1;
    lowering.note(has_settings ? said + "; `strength` and `chroma` do not apply" : said);
    make_nlm_stage()->lower(lowering);
  }

  double strength_ = 1;
  std::optional<double> chroma_;
  Network::Profile profile_ = Network::Profile::fast;
  std::string weights_ = kReleasedWeights;
  std::shared_ptr<const Network> network_;
};

}  // namespace

void add_denoise_stage(Registry& registry) {
  registry.add<Denoise>(
      {.name = "denoise",
       .summary = "Removes camera noise with a small neural network, and needs no settings.",
       .details =
           "The network is learned: [Denoisers](denoisers.md) says from what, and where it fails. The first "
           "three channels are denoised together as RGB, and any other channel before alpha alone. Alpha "
           "weighs the colours and is left as it is.\n\n"
           "Dim and scene-linear pictures go through a [reversible "
           "curve](denoisers.md#dim-and-linear-pictures), "
           "and their lone fireflies are removed. A volume goes through [nlm](#nlm) instead, with a warning.",
       .yields_to_plugins = true});
}

}  // namespace pipeline
