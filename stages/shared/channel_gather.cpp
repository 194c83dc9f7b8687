#include "stages/shared/channel_gather.h"

#include <algorithm>
#include <utility>

#include "stages/cpu/stencil.h"

namespace pipeline {

ChannelGather::ChannelGather(Shape input, std::vector<ChannelPick> picks, const Placement& placement,
                             bool is_exact)
    : input_(input),
      output_(placement.size),
      picks_(std::move(picks)),
      placement_(placement),
      is_exact_(is_exact) {
  output_.channels = static_cast<int>(picks_.size());
}

RowRange ChannelGather::rows_read(std::size_t /*source*/, RowRange rows) const {
  const bool stays = placement_.map == PixelMap() && output_.rows() == input_.rows();
  return stays ? rows : RowRange{0, input_.rows()};
}

Operands ChannelGather::with_own_rounding(Operands operands) const {
  operands.sink.quantizer.keep_non_finite |= is_exact_;
  return operands;
}

void ChannelGather::run_plain(const Operands& operands, CpuContext& context) const {
  gather_on_cpu(with_own_rounding(operands), context, kernel_for(operands.sources.data(), picks_.data()));
}

void ChannelGather::run_cpu(const Operands& operands, CpuContext& context) const {
  if (placement_.map != PixelMap()) return run_plain(operands, context);
  constexpr int kWidth = 256;
  const Sink sink = with_own_rounding(operands).sink;
  for_each_area(sink, context, kWidth, 16, [&](const Area& area) {
    const std::ptrdiff_t pitch = pitch_for(kWidth);
    float* out = thread_scratch(pitch * 2 * kGroup);
    float* in = out + pitch * kGroup;
    for (int y = area.y; y < area.y + area.height; ++y) {
      std::pair loaded{-1, 0};
      for (int c = 0; c < channels_in_group(output_.channels, area.group); ++c) {
        const auto [source, channel] = picks_[area.group * kGroup + c];
        if (std::exchange(loaded, {source, channel / kGroup}) != std::pair(source, channel / kGroup))
          load_row(operands.sources[source], {placement_.border, {}},
                   {in, pitch, area.x, y, area.width, channel / kGroup});
        std::copy_n(in + channel % kGroup * pitch, area.width, out + c * pitch);
      }
      store_row(sink, {out, pitch, area.x, y, area.width, area.group});
    }
  });
}

void ChannelGather::run_cuda(const Operands& operands, CudaContext& context) const {
  launch_cuda(with_own_rounding(operands), context,
              kernel_for(context.upload(operands.sources), context.upload(picks_)));
}

}  // namespace pipeline
