#include "stages/resize/antiring.h"

#include <algorithm>
#include <span>

#include "stages/cpu/stencil.h"

namespace pipeline {
namespace {

std::vector<Lobe> lobes_of(const AxisTable& axis) {
  std::vector<Lobe> lobes;
  for (int position = 0; position < axis.size(); ++position) {
    const auto weight = [&](int tap) {
      return axis.weights[static_cast<std::size_t>(tap) * axis.size() + position];
    };
    int first = 0;
    for (int tap = 1; tap < axis.taps; ++tap) first = weight(tap) > weight(first) ? tap : first;
    int last = first;
    const float least = 1e-6F * weight(first);
    while (first > 0 && weight(first - 1) > least) --first;
    while (last + 1 < axis.taps && weight(last + 1) > least) ++last;
    lobes.push_back({axis.first[position] + first, axis.first[position] + last});
  }
  return lobes;
}

}  // namespace

Antiring::Antiring(Shape original, const AxisTable& x, const AxisTable& y, Border border)
    : original_(original), across_(lobes_of(x)), down_(lobes_of(y)), border_(border) {}

Shape Antiring::output_shape() const {
  return {static_cast<int>(across_.size()), static_cast<int>(down_.size()), original_.channels};
}

RowRange Antiring::rows_read(std::size_t source, RowRange rows) const {
  if (source == 0) return rows;
  const auto lobes = std::span(down_).subspan(rows.first, rows.count);
  const int first = std::ranges::min(lobes, {}, &Lobe::first).first;
  return rows_behind({first, std::ranges::max(lobes, {}, &Lobe::last).last - first + 1}, border_,
                     original_.height);
}

void Antiring::run_plain(const Operands& operands, CpuContext& context) const {
  gather_on_cpu(operands, context,
                AntiringKernel{&operands.sources[1], across_.data(), down_.data(), {border_, {}}});
}

void Antiring::run_cuda(const Operands& operands, CudaContext& context) const {
  launch_cuda(operands, context,
              AntiringKernel{context.upload(operands.sources) + 1,
                             context.upload(across_),
                             context.upload(down_),
                             {border_, {}}});
}

}  // namespace pipeline
