#include "stages/denoise/operation.h"

#include <algorithm>

#include "stages/cpu/stencil.h"

namespace pipeline {
namespace {

const Curve* curve_of(const Operands& operands) {
  return reinterpret_cast<const Curve*>(operands.sources[1].view.data);
}

class CurvedFrameOperation final : public Operation {
 public:
  CurvedFrameOperation(Shape input, ColourSet colours) : input_(input), colours_(colours) {}

  Shape output_shape() const override { return {input_.width, input_.height, 3}; }
  RowRange rows_read(std::size_t source, RowRange rows) const override {
    if (source == 1) return {0, 1};
    return rows_behind({rows.first - 1, rows.count + 2}, CellKernel::kBorder, input_.height);
  }
  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_for(operands));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  CurvedFrame kernel_for(const Operands& operands) const {
    return {{.colours = colours_, .curve = curve_of(operands)}};
  }

  Shape input_;
  ColourSet colours_;
};

}  // namespace

std::shared_ptr<const Operation> make_curved_frame(Shape input, ColourSet colours) {
  return std::make_shared<CurvedFrameOperation>(input, colours);
}

std::array<std::size_t, Network::kSpare + 2> DenoiseWork::buffer_offsets() const {
  int most = 0;
  for (const NetworkTile& tile : tiles) most = std::max(most, tile.x.cells() * tile.y.cells());
  return network.buffer_offsets(most);
}

RowRange DenoiseOperation::rows_read(std::size_t source, RowRange rows) const {
  if (source == 1) return {0, 1};
  const std::vector<NetworkTile> tiles = work_for(rows).tiles;
  // A firefly is told by the rows next to it.
  const int first = tiles.front().y.seen_first - 1;
  const int end = tiles.back().y.seen_first + tiles.back().y.seen_count + 1;
  return rows_behind({first, end - first}, CellKernel::kBorder, shape_.height);
}

std::size_t DenoiseOperation::scratch_bytes(RowRange rows) const {
  return sizeof(float) * work_for(rows).buffer_offsets().back();
}

void DenoiseOperation::run_plain(const Operands& operands, CpuContext& context) const {
  denoise_on_cpu(operands, context, work_for(operands), true);
}

void DenoiseOperation::run_cpu(const Operands& operands, CpuContext& context) const {
  denoise_on_cpu(operands, context, work_for(operands), false);
}

void DenoiseOperation::run_cuda(const Operands& operands, CudaContext& context) const {
  launch_cuda(operands, context, work_for(operands));
}

DenoiseWork DenoiseOperation::work_for(RowRange rows) const {
  return {*network_, cells_, cut_into_tiles(shape_, rows, largest_tile_, network_->halo())};
}

DenoiseWork DenoiseOperation::work_for(const Operands& operands) const {
  DenoiseWork work = work_for(operands.sink.view.rows);
  work.cells.curve = curve_of(operands);
  if (offsets_.empty()) return work;
  const std::vector<Source>& sources = operands.sources;
  work.guide = &sources[2];
  work.neighbours = {sources[3].view, sources[4].view};
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    const int slot = Network::kNeighbours / 2 + offsets_[i] - (offsets_[i] > 0 ? 1 : 0);
    work.neighbours.neighbours[slot] = sources[5 + i].view;
  }
  return work;
}

}  // namespace pipeline
