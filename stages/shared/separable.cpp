#include "stages/shared/separable.h"

#include <algorithm>
#include <numeric>

#include "stages/shared/kernel_operation.h"
#include "stages/shared/sharpen.h"

namespace pipeline {
namespace {

float total_of(const std::vector<float>& weights) {
  return static_cast<float>(std::accumulate(weights.begin(), weights.end(), 0.0));
}

bool is_even(const std::vector<float>& weights) {
  return std::ranges::count(weights, weights[0]) == std::ssize(weights);
}

}  // namespace

bool fits_one_pass(const Window& window) { return window.reach() <= SeparableKernel::kMaxReach; }

void lower_separable(Lowering& lowering, const SeparableFilter& filter,
                     const std::optional<Sharpening>& sharpening) {
  const Window& window = filter.window;
  if (fits_one_pass(window)) {
    SeparableKernel kernel{.window = window,
                           .row_total = total_of(filter.row),
                           .column_total = total_of(filter.column),
                           .kept_channel = filter.kept_channel,
                           .sharpens = sharpening.has_value(),
                           .sharpening = sharpening.value_or(Sharpening{}),
                           .is_even = is_even(filter.row) && is_even(filter.column)};
    std::ranges::copy(filter.row, kernel.row);
    std::ranges::copy(filter.column, kernel.column);
    return lowering.apply<KernelOperation<SeparableKernel>>(kernel);
  }
  const Shape input = lowering.format().shape;
  std::vector<Lowering::Held> original;
  if (sharpening) original.push_back(lowering.hold());
  const auto filter_axis = [&](Extent extent, const std::vector<float>& weights) {
    lowering.apply<ColumnFilter>(ColumnKernel{.window = {{}, extent, window.border},
                                              .total = total_of(weights),
                                              .kept_channel = filter.kept_channel},
                                 weights);
  };
  filter_axis(window.y, filter.column);
  filter_axis(window.x, filter.row);
  if (sharpening) lowering.apply(std::make_shared<Sharpen>(input, window, *sharpening), original);
}

void lower_sliding(Lowering& lowering, const Window& window, Reduction reduction) {
  const auto white = static_cast<float>(white_of(lowering.format().type));
  const Reduction first = reduction == Reduction::level_mean ? Reduction::level_sum : reduction;
  lowering.apply<ColumnFilter>(
      ColumnKernel{.reduction = first, .window = {{}, window.y, window.border}, .white = white});
  lowering.apply<ColumnFilter>(ColumnKernel{.reduction = reduction,
                                            .window = {{}, window.x, window.border},
                                            .white = white,
                                            .first_pass = window.y});
}

}  // namespace pipeline
