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

// Memory and time should follow the picture, however large the window.
bool dwarfs(Extent extent, int length) { return extent.size > std::max(4 * length, 4097); }

struct FoldedAxis {
  Extent extent;
  std::vector<float> weights;
};

// Adds up the taps that fall on the same sample for every pixel, and drops those that never fall on one.
FoldedAxis folded(Extent extent, const std::vector<float>& weights, int length, Border border) {
  if (!dwarfs(extent, length)) return {extent, weights};
  const int period =
      std::max(border == Border::wrap ? length : 2 * length - (border == Border::mirror ? 2 : 0), 1);
  std::vector<double> sums(2 * length + 1);
  for (int tap = 0; tap < extent.size; ++tap) {
    const int offset = tap - extent.before;
    if (border >= Border::zero && std::abs(offset) > length) continue;
    const bool repeats = border != Border::clamp && border < Border::zero;
    sums[repeats ? modulo(offset + length, period) : std::clamp(offset, -length, length) + length] +=
        weights[tap];
  }
  return {Extent::of_radius(length), {sums.begin(), sums.end()}};
}

void filter_columns(Lowering& lowering, Extent extent, const std::vector<float>& weights, Border border,
                    int kept_channel) {
  // With `valid`, a window this large is an error.
  auto [own, taps] = border == Border::valid
                         ? FoldedAxis{extent, weights}
                         : folded(extent, weights, lowering.format().shape.height, border);
  lowering.apply<ColumnFilter>(
      ColumnKernel{.window = {{}, own, border}, .total = total_of(weights), .kept_channel = kept_channel},
      std::move(taps));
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
  filter_columns(lowering, window.y, filter.column, window.border, filter.kept_channel);
  filter_columns(lowering, window.x, filter.row, window.border, filter.kept_channel);
  if (sharpening) lowering.apply(std::make_shared<Sharpen>(input, window, *sharpening), original);
}

void lower_sliding(Lowering& lowering, Window window, Reduction reduction) {
  const Shape input = lowering.format().shape;
  if (window.border != Border::valid && (dwarfs(window.x, input.width) || dwarfs(window.y, input.height))) {
    const auto even = [](int size) { return std::vector<float>(size, 1.0F / static_cast<float>(size)); };
    if (reduction != Reduction::minimum && reduction != Reduction::maximum)
      return lower_separable(lowering, {window, even(window.x.size), even(window.y.size)});
    // Twice the side each way has already met every sample.
    const auto cut = [](Extent extent, int length) {
      const int before = std::min(extent.before, 2 * length);
      return Extent{before + 1 + std::min(extent.after(), 2 * length), before};
    };
    window = {cut(window.x, input.width), cut(window.y, input.height), window.border};
  }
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
