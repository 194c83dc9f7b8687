#include <algorithm>

#include "stages/core/lowering.h"
#include "stages/core/series_stage.h"
#include "stages/families.h"
#include "stages/pca/mppca_kernel.h"
#include "stages/pca/operation.h"
#include "stages/shared/channel_gather.h"

namespace pipeline {
namespace {

constexpr int kMostVolumes = 1024;
constexpr int kLargestPatch = 15;

std::shared_ptr<const Operation> channels_from(Shape input, int first, int count) {
  std::vector<ChannelPick> picks(count);
  for (int i = 0; i < count; ++i) picks[i].channel = first + i;
  return std::make_shared<ChannelGather>(input, std::move(picks), ChannelGather::Placement{input}, false);
}

class Mppca final : public SeriesStage {
 public:
  void declare(Parameters& parameters) override {
    parameters
        .add("patch", patch_,
             "Side of the patches, odd; `auto` is the smallest from 5 that has more voxels than there are "
             "volumes.")
        .or_word("auto")
        .range(3, kLargestPatch);
    parameters.add_side_output("noise_map", "Where to write the standard deviation of each voxel's noise.");
  }

  void prepare() override { require_odd("patch", patch_.value_or(1)); }

  void lower(Lowering& lowering) const override {
    const Shape shape = lowering.format().shape;
    if (shape.channels < 3 || lowering.format().alpha != Alpha::none)
      throw StageError("it needs a 4-D scan of at least 3 volumes; `denoise` takes a single one");
    if (shape.channels > kMostVolumes)
      throw StageError("it takes at most " + std::to_string(kMostVolumes) + " volumes");
    int side = patch_.value_or(5);
    while (!patch_ && side < kLargestPatch && rows_for(shape, side).patch().product() <= shape.channels)
      side += 2;
    const pca::MppcaKernel kernel{rows_for(shape, side), shape.channels};
    if (kernel.size().count < 3) throw StageError("it needs at least 3 voxels");

    Shape result = shape;
    ++result.channels;
    lowering.apply(std::make_shared<pca::PatchOperation<pca::MppcaKernel>>(result, kernel), {});
    lowering.offer("noise_map", channels_from(result, shape.channels, 1));
    lowering.apply(channels_from(result, 0, shape.channels), {});
  }

 private:
  static pca::PatchRows rows_for(const Shape& shape, int side) {
    const auto axis = [&](int length) { return pca::PatchAxis{length, std::min(side, length)}; };
    return {axis(shape.width), axis(shape.height), axis(shape.depth),
            pca::MppcaKernel::planes_for(shape.channels)};
  }

  std::optional<int> patch_;
};

}  // namespace

void add_mppca_stage(Registry& registry) {
  registry.add<Mppca>(
      {.name = "mppca",
       .summary = "Denoises a diffusion or functional scan across its volumes, and maps its noise.",
       .details = "Marchenko-Pastur principal component analysis (Veraart and others, 2016). In each patch, "
                  "the components "
                  "whose variances spread as those of noise would are removed. The patches overlap, and one "
                  "with `k` "
                  "components left weighs `1 / (1 + k)`. This is the method of DIPY's `mppca`, but results "
                  "are not clipped "
                  "at 0. It does not remove the bias of Rician noise.\n\n"
                  "Run it before anything that blends voxels or moves them. The whole scan is in memory, as "
                  "floats, about "
                  "six times over. It takes up to 1,024 volumes. In a picture or a 3-D file, the channels "
                  "stand for the "
                  "volumes.",
       .example = {{"patch", 3.0}},
       .yields_to_plugins = true});
}

}  // namespace pipeline
