#include <algorithm>

#include "stages/families.h"
#include "stages/rank/filters.h"
#include "stages/rank/outliers.h"
#include "stages/rank/sliding_median.h"
#include "stages/shared/kernel_operation.h"
#include "stages/shared/separable.h"
#include "stages/shared/window_limit.h"
#include "stages/volume/filters.h"

namespace pipeline {
namespace {

class MedianOperation final : public WindowOperation {
 public:
  MedianOperation(Shape input, const Window& window) : WindowOperation(input, window), kernel_{{window}} {}

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_);
  }

  void run_cpu(const Operands& operands, CpuContext& context) const override {
    if (kernel_.has_network())
      return stencil_or_gather_on_cpu(operands, context, kernel_.cpu_shape(), kernel_);
    // Larger blocks sort less of the halo again, but leave their windows' ranks further apart.
    const auto side_for = [](Extent extent) { return std::clamp(round_up(2 * extent.size, 32), 32, 512); };
    const StencilShape shape{.window = window(), .rows = side_for(window().y), .width = side_for(window().x)};
    if (!shape.is_practical()) return run_plain(operands, context);
    stencil_on_cpu(operands, context, shape, [&](const Block& block) { sliding_median(window(), block); });
  }

  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  PerPlane<MedianFilter> kernel_;
};

class RankStage : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    declare_size(parameters, size_);
    declare_border(parameters, border_);
  }

 protected:
  Window window() const { return centred_window(size_, border_); }
  VolumeWindow volume_window() const { return centred_volume_window(size_, border_); }

 private:
  std::vector<int> size_;
};

class Median final : public RankStage {
 public:
  void declare(Parameters& parameters) override {
    RankStage::declare(parameters);
    parameters
        .add("threshold", threshold_,
             "Only samples farther than this from the median are replaced, such as hot pixels.")
        .as(ParameterKind::intensity)
        .range(0, kLargestIntensity)
        .added_later();
  }

  void lower(Lowering& lowering) const override {
    if (threshold_ == 0) return lower_median(lowering);
    const Shape input = lowering.format().shape;
    const Lowering::Held original = lowering.hold();
    lower_median(lowering);
    keep_all_but_outliers(lowering, original, input, static_cast<float>(threshold_));
  }

 private:
  void lower_median(Lowering& lowering) const {
    if (lowering.format().shape.is_volume()) return lower_volume_median(lowering, volume_window());
    check_window_suits(window(), lowering.format().shape);
    lowering.apply<MedianOperation>(window());
  }

  double threshold_ = 0;
};

template <Reduction kReduction>
class Extreme final : public RankStage {
 public:
  void lower(Lowering& lowering) const override {
    if (lowering.format().shape.is_volume())
      return lower_volume_extreme(lowering, volume_window(), kReduction == Reduction::minimum);
    ExtremeFilter filter{window(), kReduction == Reduction::minimum ? 1.0F : -1.0F};
    // Clamping repeats pixels that the cut window has already.
    if (border_ == Border::shrink) filter.window.border = Border::clamp;
    if (std::max(filter.window.x.size, filter.window.y.size) > ExtremeFilter::kLargestSide)
      return lower_sliding(lowering, filter.window, kReduction);
    lowering.apply<KernelOperation<PerPlane<ExtremeFilter>>>(PerPlane<ExtremeFilter>{filter});
  }
};

}  // namespace

void add_rank_stages(Registry& registry) {
  registry.add<Median>({"median",
                        "The middle value of a rectangle; removes speckles and keeps edges.",
                        "Each channel on its own, alpha too. Of an even count it takes the upper middle "
                        "value, as `scipy.ndimage.median_filter` does. "
                        "Squares of 3, 5 and 7, and the cube of 3, are much faster than other sizes.",
                        {{"size", Numbers{5}}}});
  registry.add<Extreme<Reduction::minimum>>(
      {"erode",
       "The least value of a rectangle; bright areas shrink.",
       "Each channel on its own, alpha too, as `scipy.ndimage.minimum_filter`.",
       {{"size", Numbers{5}}}});
  registry.add<Extreme<Reduction::maximum>>(
      {"dilate",
       "The greatest value of a rectangle; bright areas grow.",
       "Each channel on its own, alpha too, as `scipy.ndimage.maximum_filter`.",
       {{"size", Numbers{5}}}});
}

}  // namespace pipeline
