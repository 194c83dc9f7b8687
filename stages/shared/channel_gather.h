#pragma once

#include <vector>

#include "stages/core/operation.h"
#include "stages/core/pixel_map.h"

namespace pipeline {

struct ChannelPick {
  int source = 0;
  int channel = 0;
};

struct ChannelGatherKernel {
  const Source* sources = nullptr;
  const ChannelPick* picks = nullptr;
  int channels = 0;
  PixelMap map;
  Border border = Border::clamp;

  PIPELINE_HD Pixel operator()(const Source& /*first*/, int x, int y, int group) const {
    // Just past the centre, so that a tie between two pixels goes the same way on every device.
    const double across = x + 0.5;
    const double down = y + 0.5;
    const auto column =
        static_cast<int>(floor(map.origin.x + across * map.across.x + down * map.down.x + 1e-7));
    const auto row = static_cast<int>(floor(map.origin.y + across * map.across.y + down * map.down.y + 1e-7));
    Pixel pixel;
    for (int c = 0; c < channels_in_group(channels, group); ++c) {
      const ChannelPick pick = picks[group * kGroup + c];
      pixel[c] = load_pixel(sources[pick.source], {border, {}}, column, row,
                            pick.channel / kGroup)[pick.channel % kGroup];
    }
    return pixel;
  }
};

// Makes an image of single channels of its sources, which have one size. Each sample is the nearest one under
// `map`, so nothing is ever blended.
class ChannelGather final : public Operation {
 public:
  struct Placement {
    Shape size;
    PixelMap map;
    Border border = Border::clamp;
  };

  // With `is_exact`, NaN and infinity are kept too.
  ChannelGather(Shape input, std::vector<ChannelPick> picks, const Placement& placement, bool is_exact);

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  bool is_volumetric() const override { return input_.is_volume(); }
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  Operands with_own_rounding(Operands operands) const;
  ChannelGatherKernel kernel_for(const Source* sources, const ChannelPick* picks) const {
    return {sources, picks, output_.channels, placement_.map, placement_.border};
  }

  Shape input_;
  Shape output_;
  std::vector<ChannelPick> picks_;
  Placement placement_;
  bool is_exact_;
};

}  // namespace pipeline
