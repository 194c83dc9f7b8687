#include "stages/denoise/cpu_convolution.h"
#include "stages/denoise/operation.h"

namespace pipeline {
namespace {

// One cache line, so that no vector straddles two.
struct alignas(64) Line {
  Cell cell;
};

}  // namespace

void denoise_on_cpu(const Operands& operands, CpuContext& context, const DenoiseWork& work, bool is_plain) {
  const Source& source = operands.sources[0];
  const std::vector<Layer>& layers = work.network.layers();
  const auto offsets = work.buffer_offsets();
  const auto memory = std::make_unique_for_overwrite<Line[]>(offsets.back() / Network::kCellChannels);
  const auto buffer = [&](int index) { return &memory[offsets.at(index) / Network::kCellChannels]; };
  Line* cells = buffer(Network::kSpare);
  const int input_cells = work.network.input_cells();
  const int lines_per_result = CpuConvolution::stored_channels(layers.back()) / Network::kCellChannels;

  for (const NetworkTile& tile : work.tiles) {
    context.parallel_for(tile.y.cells(), [&](std::size_t row) {
      for (int x = 0; x < tile.x.cells(); ++x) {
        const int left = tile.x.seen_first + 2 * x;
        const int top = tile.y.seen_first + 2 * static_cast<int>(row);
        Line* lines = cells + (row * tile.x.cells() + x) * input_cells;
        work.cells.enter(work.guide != nullptr ? *work.guide : source, left, top, lines[0].cell);
        for (int i = 1; i < input_cells; ++i) work.neighbours.enter(i - 1, left, top, lines[i].cell);
      }
    });
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const Layer& layer = layers[i];
      const CpuConvolution convolution{
          &layer, reinterpret_cast<float*>(buffer(layer.from)), reinterpret_cast<float*>(buffer(layer.to)),
          tile.x.cells() >> layer.lower_level(), tile.y.cells() >> layer.lower_level()};
      if (is_plain) {
        convolve_plainly(convolution, context);
      } else {
        convolve_fast(convolution, work.network.cpu_weights()[i], context);
      }
    }
    context.parallel_for(tile.y.count, [&](std::size_t row) {
      const int y = tile.y.first + static_cast<int>(row);
      for (int x = tile.x.first; x < tile.x.first + tile.x.count; ++x) {
        const Cell& change = cells[std::ptrdiff_t{tile.cell_at(x, y)} * lines_per_result].cell;
        for (int group = 0; group < group_count(source.channels); ++group)
          store_pixel(operands.sink, x, y, group, work.cells.leave(source, work.guide, x, y, group, change));
      }
    });
  }
}

}  // namespace pipeline
