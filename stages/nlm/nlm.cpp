#include <algorithm>

#include "stages/core/lowering.h"
#include "stages/families.h"
#include "stages/nlm/nlm_kernel.h"
#include "stages/noise/estimate.h"
#include "stages/patches/weighted_kernel.h"
#include "stages/volume/operation.h"

namespace pipeline {
namespace {

// Works on a copy of the block's input, since the next block shares some of those rows.
void denoise_stabilised(const NlmKernel& kernel, Block block) {
  const NoiseCurve& curve = kernel.measured_noise->curve;
  const int planes = kernel.stabilised_planes(block.group);
  const std::ptrdiff_t row_floats = block.pitch * kGroup * (1 + kernel.other_count);
  std::vector<const float*> rows(block.height + kernel.window.y.size - 1);
  thread_local std::vector<float> copy;
  copy.resize(std::max(copy.size(), rows.size() * row_floats));
  const int width = block.width + kernel.window.x.size - 1;
  for (int j = 0; j < std::ssize(rows); ++j) {
    float* row = copy.data() + j * row_floats;
    rows[j] = row;
    for (int frame = 0; frame <= kernel.other_count; ++frame) {
      for (int c = 0; c < block.planes; ++c) {
        const std::ptrdiff_t plane = (frame * kGroup + c) * block.pitch;
        if (c < planes) {
          run_simd(CurveRun{curve, false, block.in[j] + plane, row + plane, width});
        } else {
          std::copy_n(block.in[j] + plane, width, row + plane);
        }
      }
    }
  }
  block.in = rows.data();
  run_simd(kernel, block);
  for (int j = 0; j < block.height; ++j) {
    for (int c = 0; c < planes; ++c) {
      float* samples = block.out[j] + c * block.pitch;
      run_simd(CurveRun{curve, true, samples, samples, block.width});
    }
  }
}

// Its sources are the image, the neighbouring frames and, if it was measured, the noise.
class NlmOperation final : public WindowOperation {
 public:
  NlmOperation(Shape input, const NlmKernel& kernel)
      : WindowOperation(input, kernel.window), kernel_(kernel) {}

  RowRange rows_read(std::size_t source, RowRange rows) const override {
    return std::cmp_less_equal(source, kernel_.other_count) ? WindowOperation::rows_read(source, rows)
                                                            : RowRange{0, 1};
  }
  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_for(operands));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    const NlmKernel kernel = kernel_for(operands);
    const StencilShape shape = kernel.cpu_shape();
    if (kernel.stabilised_planes(0) == 0 || !shape.is_practical())
      return stencil_or_gather_on_cpu(operands, context, shape, kernel);
    stencil_on_cpu(operands, context, shape, [&](const Block& block) { denoise_stabilised(kernel, block); });
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    NlmKernel kernel = kernel_for(operands);
    kernel.others = context.upload(std::vector<Source>(kernel.others, kernel.others + kernel.other_count));
    launch_cuda(operands, context, kernel);
  }

 private:
  NlmKernel kernel_for(const Operands& operands) const {
    NlmKernel kernel = kernel_;
    kernel.others = operands.sources.data() + 1;
    if (std::ssize(operands.sources) > 1 + kernel.other_count)
      kernel.measured_noise = profile_in(operands.sources.back());
    return kernel;
  }

  NlmKernel kernel_;
};

class Nlm final : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    declare_noise(parameters, noise_);
    parameters.add("strength", strength_, "Higher is smoother, and loses more detail.").range(0.01, 100);
    parameters
        .add("patch", patch_,
             "Side of the patches compared, odd; `auto` is 3 for colour and volumes, 5 for grey, and 7 with "
             "`frames`.")
        .or_word("auto")
        .range(3, 101);
    parameters
        .add("search", search_,
             "Side of the window searched, odd; `auto` is 21, 11 for volumes, and 9 with `frames`.")
        .or_word("auto")
        .range(1, 1001);
    parameters.add("frames", frames_, "Frames before and after to search as well.")
        .range(0, kMostFramesEachWay);
    parameters.choice("model", model_, {"gaussian", "rician"},
                      "`rician` removes the bias of a magnitude image, as in MRI.");
    declare_border(parameters, border_);
  }

  void prepare() override {
    require_odd("patch", patch_.value_or(1));
    require_odd("search", search_.value_or(1));
    if (frames_ > 0 && model_ == NoiseModel::rician)
      throw ParameterError("frames", "`model: rician` searches one image at a time");
  }

  int frames_each_way() const override { return frames_; }

  void lower(Lowering& lowering) const override {
    if (lowering.format().shape.is_volume() || model_ == NoiseModel::rician) return lower_as_volume(lowering);
    // Other frames hold the very same detail close by, which a large patch can tell from mere likeness.
    const bool is_temporal = frames_ > 0;
    const int patch = patch_.value_or(is_temporal ? 7 : (lowering.colours() >= 3 ? 3 : 5));
    const int search = search_.value_or(is_temporal ? 9 : 21);
    NlmKernel kernel{.window = centred_window({patch + search - 1}, border_),
                     .patch = patch,
                     .search = search,
                     .strength = static_cast<float>(strength_ * (is_temporal ? 1.2 : 1)),
                     .alpha_channel = lowering.format().alpha_channel(),
                     .colours = lowering.colours(),
                     .noise = static_cast<float>(noise_.value_or(0))};
    lowering.weighted_by_alpha([&] {
      std::vector<Lowering::Held> others = lowering.neighbours();
      kernel.other_count = static_cast<int>(others.size());
      if (!noise_) others.push_back(measure_noise_profile(lowering));
      lowering.apply(std::make_shared<NlmOperation>(lowering.format().shape, kernel), others);
    });
  }

 private:
  void lower_as_volume(Lowering& lowering) const {
    if (frames_ > 0) throw StageError("`frames` is for pictures; a volume is searched in depth");
    const Shape shape = lowering.format().shape;
    const int patch = patch_.value_or(shape.is_volume() || lowering.colours() >= 3 ? 3 : 5);
    const WeightedPatches kernel{
        PatchSearch(shape, patch, search_.value_or(shape.is_volume() ? 11 : 21), border_),
        static_cast<float>(strength_ * (shape.is_volume() ? 1.3 : 1)), model_ == NoiseModel::rician,
        lowering.format().alpha_channel(), static_cast<float>(noise_.value_or(0))};
    lowering.weighted_by_alpha([&] {
      std::vector<Lowering::Held> measured;
      if (!noise_) measured.push_back(measure_noise(lowering, model_));
      lowering.apply(std::make_shared<VolumeOperation<WeightedPatches>>(shape, kernel), measured);
    });
  }

  std::optional<double> noise_;
  double strength_ = 1;
  std::optional<int> patch_;
  std::optional<int> search_;
  int frames_ = 0;
  NoiseModel model_ = NoiseModel::gaussian;
};

}  // namespace

void add_nlm_stage(Registry& registry) {
  registry.add<Nlm>(
      {"nlm",
       "Non-local means: denoises each pixel with those whose surroundings look the same.",
       "A pixel in the search window weighs `exp(-max(d - 2 noise^2, 0) / h^2)`, where `d` is "
       "the mean squared difference of the two "
       "patches over their `n` colour samples and `h = 1.3 strength noise / n^0.25`, or 1.2 "
       "times that with `frames`. Channels "
       "are denoised together, four at a time. "
       "`border: shrink` cuts the search window; patches are then clamped. On CUDA, patches "
       "above 11 take a much slower kernel.\n\n"
       "In a volume, patches and windows are cubes, `h` is 1.3 times as large, and a patch of "
       "3 on one channel is much "
       "the fastest. `model: rician` "
       "averages the squares and gives `sqrt(max(mean - 2 noise^2, 0))`.\n\n"
       "`noise: auto` [measures](noise.md) how the noise grows with brightness, how far it is smeared "
       "between pixels, and how it divides between luma and chroma. The picture is filtered through a curve "
       "that "
       "evens the noise out, as if for white noise that needs as much smoothing. A figure means white noise "
       "of that "
       "level. For volumes and `model: rician`, `auto` takes the noise to be white and measures one level.",
       {{"noise", std::string("auto")}, {"search", 11.0}}});
}

}  // namespace pipeline
