#include "cuda/kernels/gather.cuh"
#include "stages/bm3d/filtering.cuh"

namespace pipeline {
namespace {

constexpr int kThreads = 128;

__global__ void __launch_bounds__(Bm3dNoise::kEntries)
    fill_noise(const NoiseProfile* profile, Bm3dNoise* noise) {
  noise->fill(*profile, static_cast<int>(threadIdx.x));
}

__global__ void fill_field(const __grid_constant__ Source source, const __grid_constant__ Bm3dKernel kernel,
                           Tiling tiling) {
  const int x = tiling.origin().x + static_cast<int>(threadIdx.x);
  const int y = tiling.origin().y;
  if (x < kernel.field.width())
    kernel.enter(x, y, tiling.group(),
                 kernel.stabilised(load_pixel(source, kernel.outside, kernel.field.left + x,
                                              kernel.field.top + y, tiling.group()),
                                   tiling.group()));
}

__global__ void average_field(const __grid_constant__ Bm3dField field, Bm3dPhase phase, Tiling tiling) {
  const int x = tiling.origin().x + static_cast<int>(threadIdx.x);
  if (x < field.width()) field.average<float>(phase, tiling.group(), x, tiling.origin().y);
}

template <int kStep, int kSize, bool kIsWiener>
void run_phase(CudaContext& context, const Bm3dField& field, const Bm3dPhase& phase, std::uint16_t* groups) {
  check(cudaMemsetAsync(field.sums, 0, field.bytes() / 2, context.stream()));
  match_on_cuda<kStep, kSize>(context, field, phase, groups);
  filter_on_cuda<kSize, kIsWiener>(context, field, phase, groups);
  const Tiling tiling(kThreads, Bm3dField::kRunRows, field.width(), {0, field.height()},
                      field.planes * kGroup);
  launch(average_field, tiling.grid(), kThreads, 0, context, field, phase, tiling);
}

template <int kStep, int kHardSize, int kWienerSize>
void run_phases(CudaContext& context, const Bm3dKernel& kernel) {
  const Bm3dField& field = kernel.field;
  auto* groups = static_cast<std::uint16_t*>(
      context.scratch(sizeof(std::uint16_t) * kWienerSize * field.across * field.down));
  run_phase<kStep, kHardSize, false>(context, field, kernel.phases[0], groups);
  run_phase<kStep, kWienerSize, true>(context, field, kernel.phases[1], groups);
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const Bm3dKernel& kernel) {
  Bm3dKernel placed = kernel;
  placed.field.place(context.scratch(kernel.field.bytes()));
  if (kernel.profile != nullptr) {
    auto* measured = static_cast<Bm3dNoise*>(context.scratch(sizeof(Bm3dNoise)));
    launch(fill_noise, 1, Bm3dNoise::kEntries, 0, context, kernel.profile, measured);
    placed.field.measured = measured;
  }
  const Source& source = operands.sources[0];
  const Tiling tiling(kThreads, 1, kernel.field.width(), {0, kernel.field.height()}, source.channels);
  launch(fill_field, tiling.grid(), kThreads, 0, context, source, placed, tiling);
  if (kernel.field.step == kBm3dQuality.step) {
    run_phases<kBm3dQuality.step, kBm3dQuality.hard.group, kBm3dQuality.wiener.group>(context, placed);
  } else {
    run_phases<kBm3dFast.step, kBm3dFast.hard.group, kBm3dFast.wiener.group>(context, placed);
  }
  gather_on_cuda(operands, context, placed);
}

}  // namespace pipeline
