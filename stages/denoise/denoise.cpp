#include "runner/base/file.h"
#include "stages/core/lowering.h"
#include "stages/denoise/operation.h"
#include "stages/denoise/weights_file.h"
#include "stages/families.h"
#include "stages/motion/motion.h"
#include "stages/pca/groups.h"

namespace pipeline {
namespace {

std::shared_ptr<const Network> load_network(const std::string& weights, Network::Profile profile) {
  if (weights == kReleasedWeights) return released_network(profile);
  try {
    return parse_weights(read_file(weights), profile);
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
    parameters.choice("profile", profile_, {kProfileNames[0], kProfileNames[1]},
                      "`quality` is a larger network, and takes longer.");
    parameters.add("frames", frames_, "Neighbouring frames to use on each side, with motion compensation.")
        .range(0, Network::kNeighbours / 2.0)
        .added_later();
    parameters
        .add("weights", weights_,
             "A released set by name, or a `.safetensors` file from the training script.")
        .as(ParameterKind::input_file)
        .words = {kReleasedWeights};
  }

  void prepare() override {
    network_ = load_network(weights_, profile_);
    if (frames_ > 0) frames_network_ = load_network(weights_, Network::Profile::frames);
  }

  int frames_each_way() const override { return frames_; }
  Subject subject() const override { return Subject::main_layer; }

  void lower(Lowering& lowering) const override {
    const double chroma = chroma_.value_or(strength_);
    if (strength_ == 0 && chroma == 0) return;
    if (lowering.format().shape.is_volume())
      return lower_volume_denoise(lowering, static_cast<float>(strength_),
                                  profile_ == Network::Profile::quality);
    const PixelType type = lowering.input_type();
    const Shape shape = lowering.format().shape;
    const int colours = lowering.colours();
    lowering.weighted_by_alpha([&] {
      const std::vector<Held> neighbours = frames_ > 0 ? lowering.neighbours() : std::vector<Held>();
      for (ColourSet set{0, colours >= 3 ? 3 : 1}; set.first < colours; set = {set.first + set.count, 1}) {
        const Held curve = lowering.measure(make_curve_choice(shape, {set, type}));
        const CellKernel cells{set, static_cast<float>(strength_), static_cast<float>(chroma)};
        if (neighbours.empty()) {
          lowering.apply(std::make_shared<DenoiseOperation>(shape, network_, cells), {curve});
        } else {
          lower_with_neighbours(lowering, cells, curve, neighbours);
        }
      }
    });
  }

 private:
  using Held = Lowering::Held;

  // The frame is denoised alone first. The second network only corrects that guide, so where the neighbours
  // show something else, the guide stands.
  void lower_with_neighbours(Lowering& lowering, const CellKernel& cells, Held curve,
                             const std::vector<Held>& neighbours) const {
    const Shape shape = lowering.format().shape;
    const auto curved = [&](Held image) {
      return lowering.compute(make_curved_frame(shape, cells.colours), {image, curve});
    };
    const Held frame = lowering.hold();
    const Held guide = lowering.compute(
        std::make_shared<DenoiseOperation>(shape, network_, CellKernel{cells.colours}), {frame, curve});

    // Motion comes from the noisy frames, since the guide's rounding differs between devices.
    std::vector<Held> frames{curved(frame)};
    for (const Held neighbour : neighbours) frames.push_back(curved(neighbour));
    const auto count = static_cast<int>(neighbours.size());
    const Held vectors = lowering.compute(make_motion_estimate(shape, count), frames);

    std::vector<Held> sources{curve, guide, frames[0], curved(guide)};
    for (int i = 0; i < count; ++i)
      sources.push_back(
          lowering.compute(make_motion_compensation(shape, i), {frames[1 + i], frames[0], vectors}));
    lowering.apply(
        std::make_shared<DenoiseOperation>(shape, frames_network_, cells, DenoiseOperation::kLargestTile,
                                           lowering.neighbour_offsets()),
        sources);
  }

  double strength_ = 1;
  std::optional<double> chroma_;
  Network::Profile profile_ = Network::Profile::fast;
  int frames_ = 0;
  std::string weights_ = kReleasedWeights;
  std::shared_ptr<const Network> network_;
  std::shared_ptr<const Network> frames_network_;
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
           "With `frames`, a second network improves the result from [neighbouring "
           "frames](denoisers.md#footage).\n\n"
           "Dim and scene-linear pictures go through a [reversible "
           "curve](denoisers.md#dim-and-linear-pictures), "
           "and their lone fireflies are removed. A volume is denoised by [another "
           "method](denoisers.md#mri), which is not learned.",
       .yields_to_plugins = true});
}

}  // namespace pipeline
