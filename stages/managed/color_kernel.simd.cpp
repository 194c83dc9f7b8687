#include "stages/managed/color_kernel.h"
#include "stages/cpu/simd.h"
#include "stages/cpu/stencil.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const ColorKernel& kernel, const Source& source, const Sink& sink, const Area& area) {
  const std::ptrdiff_t pitch = pitch_for(area.width);
  float* planes = thread_scratch(pitch * kGroup);
  for (int y = area.y; y < area.y + area.height; ++y) {
    const PlanarRow row{planes, pitch, area.x, y, area.width, area.group};
    load_row(source, {}, row);
    for (int x = 0; area.group == 0 && x < area.width; x += kLanes) {
      Quad<Vec> pixel{};
      for (int c = 0; c < kGroup; ++c) pixel.v[c] = load(planes + c * pitch + x);
      pixel = kernel.run(pixel);
      for (int c = 0; c < kGroup; ++c) store_lanes(planes + c * pitch + x, pixel.v[c]);
    }
    store_row(sink, row);
  }
}

}  // namespace pipeline
