#include "stages/core/lowering.h"
#include "stages/families.h"
#include "stages/shared/kernel_operation.h"
#include "stages/temporal/temporal_kernel.h"

namespace pipeline {
namespace {

template <bool kIsMedian>
class Temporal final : public Stage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("frames", frames_, "Frames to take on each side.").range(0, kMostFramesEachWay);
  }

  int frames_each_way() const override { return frames_; }

  void lower(Lowering& lowering) const override {
    const auto combine = [&] {
      const std::vector<Lowering::Held> others = lowering.neighbours();
      const TemporalKernel kernel{.is_median = kIsMedian, .other_count = static_cast<int>(others.size())};
      lowering.apply(std::make_shared<KernelOperation<TemporalKernel>>(lowering.format().shape, kernel),
                     others);
    };
    if (kIsMedian) return combine();
    lowering.weighted_by_alpha(combine);
  }

 private:
  int frames_ = 1;
};

}  // namespace

void add_temporal_stages(Registry& registry) {
  registry.add<Temporal<true>>(
      {"temporal_median",
       "The middle value of each sample over neighbouring frames; removes dust and flashes.",
       "Each channel on its own, alpha too. Of an even count it takes the mean of the middle two.",
       {{"frames", 1.0}}});
  registry.add<Temporal<false>>({"temporal_mean",
                                 "The mean of each pixel over neighbouring frames; for a still camera.",
                                 "",
                                 {{"frames", 2.0}}});
}

}  // namespace pipeline
