#pragma once

#include "stages/denoise/neighbour_cells.h"
#include "stages/denoise/tiles.h"

namespace pipeline {

// What the CPU and CUDA paths are given.
struct DenoiseWork {
  const Network& network;
  CellKernel cells;
  std::vector<NetworkTile> tiles;
  // These two go with Profile::frames.
  const Source* guide = nullptr;
  NeighbourCells neighbours;

  // Of the buffers, for the largest tile.
  std::array<std::size_t, Network::kSpare + 2> buffer_offsets() const;
};

// With `is_plain`, by the defining loops.
void denoise_on_cpu(const Operands& operands, CpuContext& context, const DenoiseWork& work, bool is_plain);

// Its sources are an image and its Curve. Its result is a CurvedFrame.
std::shared_ptr<const Operation> make_curved_frame(Shape input, ColourSet colours);

// Its sources are the image and its Curve. For Profile::frames there follow the guide, the CurvedFrames of
// the image and of the guide, and the moved neighbour for each of `offsets`.
class DenoiseOperation final : public Operation {
 public:
  // A 1080p frame is one tile, and a halo adds a third at most.
  static constexpr Shape kLargestTile{2048, 1280};

  DenoiseOperation(Shape input, std::shared_ptr<const Network> network, const CellKernel& cells,
                   Shape largest_tile = kLargestTile, std::vector<int> offsets = {})
      : shape_(input),
        network_(std::move(network)),
        cells_(cells),
        largest_tile_(largest_tile),
        offsets_(std::move(offsets)) {}

  Shape output_shape() const override { return shape_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  std::size_t scratch_bytes(RowRange rows) const override;

  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  DenoiseWork work_for(RowRange rows) const;
  DenoiseWork work_for(const Operands& operands) const;

  Shape shape_;
  std::shared_ptr<const Network> network_;
  CellKernel cells_;
  Shape largest_tile_;
  std::vector<int> offsets_;
};

}  // namespace pipeline
