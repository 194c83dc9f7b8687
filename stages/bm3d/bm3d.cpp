#include <algorithm>

#include "stages/bm3d/bm3d_kernel.h"
#include "stages/core/lowering.h"
#include "stages/core/window.h"
#include "stages/cpu/rows.h"
#include "stages/families.h"
#include "stages/noise/estimate.h"

namespace pipeline {
namespace {

// Its sources are the image and, if it was measured, the noise.
class Bm3dOperation final : public Operation {
 public:
  Bm3dOperation(const ImageFormat& input, int colours, const Bm3dProfile& profile, Border border, float noise)
      : input_(input.shape),
        profile_(profile),
        margin_(border < Border::shrink ? profile.hard.reach + kBlockSide : 0) {
    const Extent extent = Extent::of_radius(profile.footprint());
    output_ = Window{extent, extent, border}.output_shape(input_);
    kernel_ = {.phases = {profile.hard, profile.wiener},
               .outside = {border < Border::shrink ? border : Border::reflect, {}},
               .crop = border == Border::valid ? profile.footprint() : 0,
               .alpha_channel = input.alpha_channel(),
               .colours = colours,
               .noise = noise};
  }

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override {
    if (source > 0) return {0, 1};
    const Bm3dField field = field_for(rows);
    return rows_behind({field.top, field.height()}, kernel_.outside.border, input_.height);
  }
  std::size_t scratch_bytes(RowRange rows) const override {
    const Bm3dField field = field_for(rows);
    return field.bytes() + sizeof(std::uint16_t) * profile_.wiener.group * field.across * field.down;
  }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    bm3d_on_cpu(operands, context, kernel_for(operands), true);
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    bm3d_on_cpu(operands, context, kernel_for(operands), false);
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  // The grid is the whole image's, whichever rows are asked for.
  Bm3dField field_for(RowRange rows) const {
    const int step = profile_.step;
    const auto blocks_over = [&](int length) { return ceil_div(std::max(length - kBlockSide, 0), step) + 1; };
    const int first = rows.first + kernel_.crop + margin_;
    const int skipped = std::max(first - profile_.footprint(), 0) / step;
    const int end = std::min(first + rows.count + profile_.footprint(), input_.height + 2 * margin_);
    Bm3dField field{.left = -margin_,
                    .top = skipped * step - margin_,
                    .step = step,
                    .across = blocks_over(input_.width + 2 * margin_),
                    .down = blocks_over(end) - skipped,
                    .planes = input_.channels - (kernel_.alpha_channel < 0 ? 0 : 1)};
    field.pitch = pitch_for(field.width() + Bm3dField::kMargin);
    return field;
  }

  Bm3dKernel kernel_for(const Operands& operands) const {
    Bm3dKernel kernel = kernel_;
    kernel.field = field_for(operands.sink.view.rows);
    if (operands.sources.size() > 1) kernel.profile = profile_in(operands.sources[1]);
    return kernel;
  }

  Shape input_;
  Shape output_;
  Bm3dProfile profile_;
  int margin_;  // By which the border extends the image.
  Bm3dKernel kernel_;
};

class Bm3d final : public WindowStage {
 public:
  Bm3d() { border_ = Border::shrink; }

  void declare(Parameters& parameters) override {
    declare_noise(parameters, noise_);
    parameters.choice("profile", profile_, {"quality", "fast"},
                      "`quality` is the paper's; `fast` is for footage.");
    declare_border(parameters, border_);
  }

  void lower(Lowering& lowering) const override {
    const Bm3dProfile& profile = profile_ == Name::quality ? kBm3dQuality : kBm3dFast;
    lowering.weighted_by_alpha([&] {
      std::vector<Lowering::Held> measured;
      if (!noise_) measured.push_back(measure_noise_profile(lowering));
      lowering.apply(std::make_shared<Bm3dOperation>(lowering.format(), lowering.colours(), profile, border_,
                                                     static_cast<float>(noise_.value_or(0))),
                     measured);
    });
  }

 private:
  enum class Name : std::uint8_t { quality, fast };

  std::optional<double> noise_;
  Name profile_ = Name::quality;
};

}  // namespace

void add_bm3d_stage(Registry& registry) {
  registry.add<Bm3d>(
      {"bm3d",
       "Block matching and 3-D filtering: the strongest denoiser that is not learned.",
       "Dabov, Foi, Katkovnik and Egiazarian, 2007. Blocks of 8x8 are grouped with their nearest matches and "
       "thresholded at 2.7 deviations under the bior1.5 and Haar transforms; groups matched on that estimate "
       "then go through a "
       "Wiener filter under the DCT and Haar. RGB is filtered in an opponent space and matched on luminance. "
       "Alpha weighs the "
       "colours and is left as it is.\n\n"
       "| `profile` | Step between blocks | Search | Blocks in a group |\n|---|---|---|---|\n"
       "| `quality` | 3 | 39x39 | 16, then 32 |\n| `fast` | 5 | 27x27 | 16, then 16 |\n\n"
       "Blocks match up to a mean squared difference of 10, then 3, times `noise^2`, where the paper has "
       "figures for 8-bit "
       "pictures: so scaling a picture and its noise only scales the result. Under `border: shrink` blocks "
       "stay inside the "
       "picture. `valid` cuts off all that sees the edge: 90 pixels a side, or 66 with `fast`.\n\n"
       "`noise: auto` [measures](noise.md) the noise of a real camera. The picture is filtered through a "
       "curve that "
       "evens the noise out over brightness, and each coefficient of each plane has its own deviation. A "
       "figure means "
       "white noise of that level.",
       {{"noise", std::string("auto")}, {"profile", std::string("fast")}}});
}

}  // namespace pipeline
