#include "cuda/kernels/launch.cuh"
#include "stages/noise/survey.h"

namespace pipeline {
namespace {

constexpr int kThreads = 64;

template <NoiseSurvey::Step kStep>
__global__ void __launch_bounds__(kThreads)
    run_survey_step(const __grid_constant__ Source source, const __grid_constant__ NoiseSurvey survey,
                    int count) {
  const auto index = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (index < count) survey.run<kStep>(source, index);
}

struct StepLauncher {
  const Source& source;
  const NoiseSurvey& survey;
  CudaContext& context;

  template <NoiseSurvey::Step kStep>
  void operator()(int count) const {
    if (count > 0)
      launch(run_survey_step<kStep>, ceil_div(count, kThreads), kThreads, 0, context, source, survey, count);
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const NoiseSurvey& kernel) {
  NoiseSurvey survey = kernel;
  survey.place(context.scratch(survey.bytes()));
  check(cudaMemsetAsync(&survey.state->counts, 0, sizeof(SurveyState::Counts), context.stream()));
  survey.for_each_step(StepLauncher{operands.sources[0], survey, context});
}

}  // namespace pipeline
