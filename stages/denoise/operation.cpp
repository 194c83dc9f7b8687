#include "stages/denoise/operation.h"

#include <algorithm>

namespace pipeline {

std::array<std::size_t, Network::kSpare + 2> DenoiseWork::buffer_offsets() const {
  int most = 0;
  for (const NetworkTile& tile : tiles) most = std::max(most, tile.x.cells() * tile.y.cells());
  return network.buffer_offsets(most);
}

RowRange DenoiseOperation::rows_read(std::size_t source, RowRange rows) const {
  if (source > 0) return {0, 1};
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
  work.cells.curve = reinterpret_cast<const Curve*>(operands.sources[1].view.data);
  return work;
}

}  // namespace pipeline
