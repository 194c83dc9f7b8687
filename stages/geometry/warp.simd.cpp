#include "stages/geometry/warp.h"
#include "stages/cpu/simd.h"

namespace pipeline {
namespace {

// x and y are positions within `in`.
template <int kTaps>
PIPELINE_HD void sample(const WarpKernel& kernel, const float* in, int pitch, int planes, Vec x, Vec y,
                        float* out) {
  const auto left = convert<IntVec>(x);
  const auto top = convert<IntVec>(y);
  const IntVec corner = (top - kernel.taps_before()) * (pitch * kGroup) + left - kernel.taps_before();
  Vec weights_x[kTaps];
  Vec weights_y[kTaps];
  for (int tap = 0; tap < kTaps; ++tap) {
    weights_x[tap] = kernel.weight(tap, x - convert<Vec>(left));
    weights_y[tap] = kernel.weight(tap, y - convert<Vec>(top));
  }
  for (std::ptrdiff_t c = 0; c < planes; ++c) {
    Vec sum{};
    for (int j = 0; j < kTaps; ++j) {
      Vec line{};
      for (int i = 0; i < kTaps; ++i)
        line += weights_x[i] *
                gather<Vec>(in + (c + static_cast<std::ptrdiff_t>(j) * kGroup) * pitch + i, corner);
      sum += weights_y[j] * line;
    }
    store_lanes(out + c * pitch, sum);
  }
}

}  // namespace

template <>
void simd_kernel<kIsa>(const WarpKernel& kernel, const Source& source, const Sink& sink, const Area& area) {
  const Area under = kernel.footprint(area);
  const int pitch = pitch_for(greater(under.width, area.width));
  const std::ptrdiff_t stride = static_cast<std::ptrdiff_t>(pitch) * kGroup;
  float* out = thread_scratch(stride * (under.height + 1));
  float* in = out + stride;
  for (int j = 0; j < under.height; ++j)
    load_row(source, kernel.outside, {in + j * stride, pitch, under.x, under.y + j, under.width, area.group});

  const int planes = channels_in_group(source.channels, area.group);
  for (int y = area.y; y < area.y + area.height; ++y) {
    const WarpKernel::Point start = kernel.position(area.x, y);
    for (int x = 0; x < area.width; x += kLanes) {
      const auto steps = convert<Vec>(lesser(lane_numbers() + x, splat<IntVec>(area.width - 1)));
      const Vec at_x = static_cast<float>(start.x - under.x) + steps * static_cast<float>(kernel.across.x);
      const Vec at_y = static_cast<float>(start.y - under.y) + steps * static_cast<float>(kernel.across.y);
      if (kernel.taps == 1) sample<1>(kernel, in, pitch, planes, at_x, at_y, out + x);
      if (kernel.taps == 2) sample<2>(kernel, in, pitch, planes, at_x, at_y, out + x);
      if (kernel.taps == 4) sample<4>(kernel, in, pitch, planes, at_x, at_y, out + x);
    }
    store_row(sink, {out, pitch, area.x, y, area.width, area.group});
  }
}

}  // namespace pipeline
