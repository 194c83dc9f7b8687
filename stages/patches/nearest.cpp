#include "stages/core/lowering.h"
#include "stages/families.h"
#include "stages/noise/estimate.h"
#include "stages/patches/nearest_kernel.h"
#include "stages/volume/filters.h"

namespace pipeline {
namespace {

using Result = NearestPatches::Result;
using NearestOperation = VolumeOperation<NearestPatches>;

constexpr int kMostKept = 10'000;

class SearchStage : public WindowStage {
 public:
  void prepare() override {
    require_odd("patch", patch_);
    require_odd("search", search_);
  }

 protected:
  void declare_search(Parameters& parameters) {
    parameters.add("patch", patch_, "Side of the patches compared, odd.").range(1, 101);
    parameters.add("search", search_, "Side of the window searched, odd.").range(1, 101);
  }

  NearestPatches search_in(const Shape& shape, Result result, int keep) const {
    if (shape.channels != 1) throw StageError("it takes one channel; put `grayscale` before it");
    const NearestPatches kernel{PatchSearch(shape, patch_, search_, border_), result, keep};
    if (keep > kernel.candidates()) {
      throw StageError("it is asked for " + std::to_string(keep) +
                       " patches, the voxel's own among them, and a `search` of " + std::to_string(search_) +
                       " holds " + std::to_string(kernel.candidates()));
    }
    // Offsets within a window must fit the lower half of a key.
    const double margin = 2 * Slab::kWidestRun + kernel.window.x.size;
    if ((shape.width + margin) * (kernel.is_flat ? 1 : shape.height + margin) * search_ >= UINT32_MAX)
      throw StageError("its slices are too large for this `search`");
    return kernel;
  }

 private:
  int patch_ = 3;
  int search_ = 11;
};

class Nlml final : public SearchStage {
 public:
  void declare(Parameters& parameters) override {
    Parameter& noise = declare_noise(parameters, noise_);
    noise.help =
        "Standard deviation of the noise; `auto` measures one for the whole image, and `local` estimates one "
        "for each voxel.";
    noise.words.emplace_back("local");
    noise.assign = [this, assign = noise.assign](const Value& value) {
      assign(value == Value("local") ? Value(NearestPatches::kLocalNoise) : value);
    };
    declare_search(parameters);
    parameters.add("neighbors", neighbors_, "How many other voxels join the voxel itself.")
        .range(1, kMostKept);
    parameters.add_side_output("noise_map", "Where to write the noise that each voxel was given.");
    declare_border(parameters, border_);
  }

  void lower(Lowering& lowering) const override {
    const Shape shape = lowering.format().shape;
    NearestPatches kernel = search_in(shape, Result::amplitude_and_noise, neighbors_ + 1);
    kernel.noise = static_cast<float>(noise_.value_or(0));
    std::vector<Lowering::Held> measured;
    if (!noise_) measured.push_back(measure_noise(lowering, NoiseModel::rician));
    lowering.apply(std::make_shared<NearestOperation>(shape, kernel), measured);
    lowering.offer("noise_map", pick_channel(lowering.format().shape, 1));
    lowering.apply(pick_channel(lowering.format().shape, 0), {});
  }

 private:
  std::optional<double> noise_;
  int neighbors_ = 25;
};

class PatchSearchStage final : public SearchStage {
 public:
  void declare(Parameters& parameters) override {
    declare_search(parameters);
    parameters.add("keep", keep_, "How many of the nearest to keep, the voxel's own patch among them.")
        .or_word("all")
        .range(1, kMostKept);
    parameters.add_side_output("distances", "Where to write the sums of squared differences.");
    parameters.add_side_output("values", "Where to write the values at the centres of the same patches.");
    declare_border(parameters, border_);
  }

  bool only_observes() const override { return true; }

  void lower(Lowering& lowering) const override {
    const Shape shape = lowering.format().shape;
    const int keep = keep_.value_or(NearestPatches::kAll);
    lowering.offer("distances",
                   std::make_shared<NearestOperation>(shape, search_in(shape, Result::distances, keep)));
    lowering.offer("values",
                   std::make_shared<NearestOperation>(shape, search_in(shape, Result::values, keep)));
  }

 private:
  std::optional<int> keep_;
};

}  // namespace

void add_nearest_patch_stages(Registry& registry) {
  registry.add<Nlml>(
      {"nlml",
       "Non-local maximum likelihood: denoises magnitude MRI without the bias of Rician noise.",
       "He and Greenshields, 2009. The samples `m` are the voxel and the centres of the `neighbors` most "
       "similar patches "
       "in its search window. The amplitude `A` solves `A = mean(m R(A m / s^2))` with `R = I1 / I0`, and is "
       "0 where "
       "`mean(m^2) <= 2 s^2`. With `noise: local`, `s^2 = (mean(m^2) - A^2) / 2`, and `A` is 0 where "
       "`mean(m^4) >= 2 mean(m^2)^2`. It takes one channel; a negative value counts by its size. Patches and "
       "windows are "
       "cubes in a volume and squares otherwise. `border: shrink` cuts the search window; patches are then "
       "clamped.",
       {{"noise", std::string("auto")}, {"search", 7.0}, {"neighbors", 12.0}}});
  registry.add<PatchSearchStage>(
      {"patch_search",
       "Writes, for each voxel, the distances to the patches around it and their centre values.",
       "This is the search of `nlml`, which keeps `neighbors + 1`. Both arrays have one more axis than the "
       "image, and the "
       "image itself goes on unchanged. A number for `keep` gives the nearest first, and of two as near the "
       "one earlier in "
       "the window. `all` gives the window in its order: x fastest, then y, then z. What `border: shrink` "
       "cuts off has "
       "the largest float for a distance and 0 for a value. It takes one channel.",
       {{"search", 5.0},
        {"keep", 8.0},
        {"distances", std::string("ssd/{stem}.npy")},
        {"values", std::string("values/{stem}.npy")}}});
}

}  // namespace pipeline
