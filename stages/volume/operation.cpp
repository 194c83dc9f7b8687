#include "stages/volume/operation.h"

#include <algorithm>
#include <memory>

#include "stages/core/stage.h"
#include "stages/cpu/rows.h"

namespace pipeline {
namespace {

void pad_row(const Slab& slab, int row, int slice, int channel) {
  float* to = slab.padded + channel * slab.channel_pitch() + slice * slab.slice_pitch() + row * slab.pitch;
  const float* from = slab.source_row(row, slice);
  const bool is_contiguous = from != nullptr && slab.input.channels == 1;
  const int first_inside = -slab.window.start(slab.window.x, 0);
  for (int column = 0; column < slab.pitch;) {
    if (is_contiguous && column == first_inside) {
      std::copy_n(from, slab.input.width, to + column);
      column += slab.input.width;
    } else {
      to[column] = slab.padded_value(from, column, channel);
      ++column;
    }
  }
}

}  // namespace

VolumeWindow centred_volume_window(const std::vector<int>& size, Border border) {
  const Window flat = centred_window(size, border);
  return {flat.x, flat.y, Extent::centred(size.size() == 2 ? 1 : entry_for(size, 2)), border};
}

SlabOperation::SlabOperation(Shape input, const VolumeWindow& window, Border padding, int output_channels)
    : input_(input),
      output_(Window{window.x, window.y, window.border}.output_shape(input)),
      window_(window),
      padding_(padding) {
  output_.channels = output_channels;
  if (window.border == Border::valid) output_.depth -= window.z.size - 1;
  if (output_.depth < 1)
    throw StageError("`border: valid` leaves no slices: the window is deeper than the volume");
}

RowRange SlabOperation::rows_read(std::size_t source, RowRange rows) const {
  if (source > 0) return {0, 1};
  const Slab slab = lay_out(rows);
  const auto behind = [&](Extent extent, int first, int count, int length) {
    return rows_behind({window_.start(extent, first), count + extent.size - 1}, padding_, length);
  };
  if (!input_.is_volume()) return behind(window_.y, slab.first_y, slab.height, input_.height);
  const RowRange slices = behind(window_.z, slab.first_z, slab.depth, input_.depth);
  return {slices.first * input_.height, slices.count * input_.height};
}

std::size_t SlabOperation::scratch_bytes(RowRange rows) const {
  return sizeof(float) * lay_out(rows).padded_floats();
}

Slab SlabOperation::lay_out(RowRange rows) const {
  Slab slab{.window = window_, .padding = padding_, .input = input_, .output = output_};
  slab.first_z = rows.first / output_.height;
  slab.depth = (rows.first + rows.count - 1) / output_.height - slab.first_z + 1;
  slab.first_y = slab.depth == 1 ? rows.first % output_.height : 0;
  slab.height = slab.depth == 1 ? rows.count : output_.height;
  slab.pitch = round_up(output_.width, Slab::kWidestRun) + round_up(window_.x.size - 1, Slab::kWidestRun);
  slab.padded_rows = round_up(slab.height, Slab::kLargestBlock) + window_.y.size - 1;
  slab.padded_slices =
      round_up(slab.depth, input_.is_volume() ? Slab::kLargestBlock : 1) + window_.z.size - 1;
  return slab;
}

Slab SlabOperation::slab_for(const Operands& operands) const {
  Slab slab = lay_out(operands.sink.view.rows);
  slab.source = operands.sources[0].view;
  slab.sink = operands.sink.view;
  return slab;
}

void SlabOperation::for_each_piece(const Operands& operands, CpuContext& context, int channels, int entries,
                                   const std::function<void(const SlabPiece&)>& body) const {
  constexpr int kStep = Slab::kLargestBlock;
  constexpr int kRowsAtOnce = 64;
  Slab slab = slab_for(operands);
  const auto padded = std::make_unique_for_overwrite<float[]>(slab.padded_floats());
  slab.padded = padded.get();
  const std::size_t runs = ceil_div(slab.padded_rows, kRowsAtOnce);
  context.parallel_for(runs * slab.padded_slices, [&](std::size_t index) {
    const int first = static_cast<int>(index % runs) * kRowsAtOnce;
    for (int row = first; row < std::min(first + kRowsAtOnce, slab.padded_rows); ++row) {
      for (int channel = 0; channel < input_.channels; ++channel)
        pad_row(slab, row, static_cast<int>(index / runs), channel);
    }
  });

  const std::size_t down = ceil_div(slab.height, kStep);
  context.parallel_for(down * ceil_div(slab.depth, kStep), [&](std::size_t index) {
    auto* memory = reinterpret_cast<std::uint64_t*>(
        thread_scratch(std::size_t{2} * entries * kStep * kStep * kMostLanes + 1));
    for (int channel = 0; channel < channels; ++channel) {
      body({&slab,
            {0, slab.first_y + static_cast<int>(index % down) * kStep,
             slab.first_z + static_cast<int>(index / down) * kStep, channel},
            memory});
    }
  });
}

}  // namespace pipeline
