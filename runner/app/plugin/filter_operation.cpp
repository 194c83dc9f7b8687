#include "runner/app/plugin/filter_operation.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#ifdef PIPELINE_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace pipeline {

RowRange FilterOperation::rows_read(std::size_t /*source*/, RowRange rows) const {
  const std::int64_t halo = std::int64_t{filter_->reach()} * (shape_.is_volume() ? shape_.height + 1 : 1);
  const auto first = static_cast<int>(std::max<std::int64_t>(rows.first - halo, 0));
  const auto end = static_cast<int>(std::min<std::int64_t>(rows.first + rows.count + halo, shape_.rows()));
  return {first, end - first};
}

plugin::Work FilterOperation::work_for(const Operands& operands, RowRange rows, RowRange input_rows) const {
  const ImageView& input = operands.sources.front().view;
  return {.width = shape_.width,
          .height = shape_.height,
          .depth = shape_.depth,
          .channels = shape_.channels,
          .alpha_channel = input.format.alpha_channel(),
          .output = operands.sink.view.row<float>(rows.first),
          .first_row = rows.first,
          .rows = rows.count,
          .input = input.row<float>(input_rows.first),
          .input_first_row = input_rows.first,
          .input_rows = input_rows.count};
}

void FilterOperation::run_strips(const Operands& operands, CpuContext& context, bool limits_input) const {
  constexpr int kStripRows = 8;
  const Sink& sink = operands.sink;
  context.parallel_for(ceil_div(sink.view.rows.count, kStripRows), [&](std::size_t strip) {
    const int first = sink.view.rows.first + static_cast<int>(strip) * kStripRows;
    const RowRange rows{first, std::min(kStripRows, sink.end_row() - first)};
    filter_->run_cpu(
        work_for(operands, rows, limits_input ? rows_read(0, rows) : operands.sources.front().view.rows));
  });
}

void FilterOperation::run_plain(const Operands& operands, CpuContext& context) const {
  run_strips(operands, context, false);
}

void FilterOperation::run_cpu(const Operands& operands, CpuContext& context) const {
  run_strips(operands, context, true);
}

void FilterOperation::run_cuda(const Operands& operands, CudaContext& context) const {
  const RowRange rows = operands.sink.view.rows;
  const int result = filter_->run_cuda(work_for(operands, rows, rows_read(0, rows)), context.stream());
  if (result == plugin::Filter::kNoCuda)
    throw std::runtime_error(name_ + ": its plugin was built without CUDA; pass --device cpu");
#ifdef PIPELINE_WITH_CUDA
  if (result != cudaSuccess) {
    throw std::runtime_error(
        name_ + ": its kernel did not start: " + cudaGetErrorString(static_cast<cudaError_t>(result)));
  }
#endif
}

}  // namespace pipeline
