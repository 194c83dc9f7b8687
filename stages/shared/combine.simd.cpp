#include "stages/cpu/simd.h"
#include "stages/cpu/stencil.h"
#include "stages/shared/combine_kernel.h"

namespace pipeline {
namespace {

// `other` and `mask` are room for those images' rows.
void run_step(const CombineKernel& kernel, const CombineStep& step, const PlanarRow& row, float* other,
              float* mask) {
  const Source& image = kernel.sources[step.other];
  if (step.kind == CombineStep::Kind::run) return run_simd(image.prologue, row);
  const int y = CombineKernel::row_in(image, step, row.y);
  const int first = greater(step.x - row.x, 0);
  const int count = lesser(step.x + image.width() - row.x, row.count) - first;
  if (row.group * kGroup >= step.channels || y < 0 || y >= image.height() || count <= 0) return;

  load_row(image, {},
           {other, row.pitch, row.x + first - step.x, y, count, CombineKernel::other_group(step, row.group)});
  const auto plane = [&](int place)
                         PIPELINE_INLINE { return place < 0 ? nullptr : other + place * row.pitch; };
  const float* weights = plane(step.other_alpha);
  if (step.kind == CombineStep::Kind::mask) {
    const Source& second = kernel.sources[step.second];
    load_row(second, {}, {mask, row.pitch, row.x, CombineKernel::row_in(second, step, row.y), count, 0});
    weights = mask;
  }
  const float factor = kernel.factor_of(step);
  for (int c = 0; c < channels_in_group(step.channels, row.group); ++c) {
    float* values = row.data + c * row.pitch + first;
    const float* others = plane(CombineKernel::other_place(step, row.group, c));
    for (int x = 0; x < count; x += kLanes) {
      const Vec before = load(values + x);
      const Vec after = combined(step.kind, before, others != nullptr ? load(others + x) : splat<Vec>(1.0F),
                                 weights != nullptr ? load(weights + x) : splat<Vec>(1.0F), factor);
      store_lanes(values + x, lane_numbers() + x < count ? after : before);
    }
  }
}

}  // namespace

template <>
void simd_kernel<kIsa>(const CombineKernel& kernel, const Sink& sink, const Area& area) {
  const std::ptrdiff_t pitch = pitch_for(area.width);
  float* memory = thread_scratch(pitch * 3 * kGroup);
  for (int y = area.y; y < area.y + area.height; ++y) {
    const PlanarRow row{memory, pitch, area.x, y, area.width, area.group};
    load_row(kernel.sources[0], {}, row);
    for (int i = 0; i < kernel.step_count; ++i)
      run_step(kernel, kernel.steps[i], row, memory + pitch * kGroup, memory + pitch * 2 * kGroup);
    store_row(sink, row);
  }
}

}  // namespace pipeline
