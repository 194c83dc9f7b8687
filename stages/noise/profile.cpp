#include "stages/noise/profile.h"

#include <algorithm>
#include <memory>

#include "stages/cpu/isa.h"
#include "stages/noise/estimate.h"
#include "stages/noise/survey.h"

namespace pipeline {
namespace {

SurveyLattice lattice_for(Shape input, int colours) {
  const auto blocks_over = [](int length, int step) {
    return length < kBlockSide ? 0 : (length - kBlockSide) / step + 1;
  };
  // An odd step does not lock onto a codec's blocks.
  int step = 5;
  while (std::int64_t{blocks_over(input.width, step)} * blocks_over(input.height, step) >
         SurveyLattice::kMostBlocks)
    step += 2;
  return {step, blocks_over(input.width, step), blocks_over(input.height, step), colours};
}

class ProfileOperation final : public Operation {
 public:
  ProfileOperation(Shape input, int colours)
      : white_(make_noise_estimate(input, colours, NoiseModel::gaussian)),
        lattice_(lattice_for(input, colours)) {}

  Shape output_shape() const override { return {sizeof(NoiseProfile) / sizeof(float), 1, 1}; }
  RowRange rows_read(std::size_t source, RowRange rows) const override {
    return white_->rows_read(source, rows);
  }
  std::size_t scratch_bytes(RowRange /*rows*/) const override { return NoiseSurvey{lattice_}.bytes(); }
  std::vector<std::string> reported_values() const override {
    return {"noise", "luma", "chroma", "correlation", "brightness", "exponent", "black"};
  }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    white_->run_plain(operands, context);
    NoiseSurvey survey = survey_for(operands);
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(survey.bytes());
    survey.place(memory.get());
    survey.state->counts = {};
    survey.for_each_step([&]<NoiseSurvey::Step kStep>(int count) {
      constexpr bool kIsPerSample = kStep == NoiseSurvey::Step::load || kStep == NoiseSurvey::Step::stabilise;
      constexpr int kBatch = kIsPerSample ? 256 * kBlockPixels : 256;
      context.parallel_for(ceil_div(count, kBatch), [&](std::size_t batch) {
        const int first = static_cast<int>(batch) * kBatch;
        const int end = std::min(first + kBatch, count);
        if constexpr (kStep == NoiseSurvey::Step::stabilise) {
          const NoiseCurve& curve = survey.state->fit.curve;
          float* samples = survey.pixels + first;
          if (curve.bends()) run_simd(CurveRun{curve, false, samples, samples, end - first});
        } else {
          for (int index = first; index < end; ++index) survey.run<kStep>(operands.sources[0], index);
        }
      });
    });
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    white_->run_cuda(operands, context);
    launch_cuda(operands, context, survey_for(operands));
  }

 private:
  NoiseSurvey survey_for(const Operands& operands) const {
    return {.lattice = lattice_, .profile = operands.sink.view.row<NoiseProfile>(0)};
  }

  std::shared_ptr<const Operation> white_;
  SurveyLattice lattice_;
};

}  // namespace

Lowering::Held measure_noise_profile(Lowering& lowering) {
  return lowering.measure(std::make_shared<ProfileOperation>(lowering.format().shape, lowering.colours()));
}

}  // namespace pipeline
