#include "stages/resize/axis.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "stages/core/stage.h"
#include "stages/shared/cubic.h"

namespace pipeline {
namespace {

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

double weight_at(ResizeFilter filter, double offset) {
  const double x = std::abs(offset);
  switch (filter) {
    case ResizeFilter::lanczos:
      return x < 3 ? sinc(x) * sinc(x / 3) : 0;
    case ResizeFilter::cubic:
      return x < 1 ? cubic_within_one(x) : (x < 2 ? cubic_beyond_one(x) : 0);
    case ResizeFilter::linear:
      return std::max(1 - x, 0.0);
    default:
      return 1;
  }
}

struct Run {
  int first = 0;
  std::vector<double> weights;
};

}  // namespace

AxisTable unchanged_axis(int size) {
  AxisTable table{1, std::vector<int>(size), std::vector<float>(size, 1)};
  std::iota(table.first.begin(), table.first.end(), 0);
  return table;
}

AxisTable make_axis(int input, double covered, double shift, int output, ResizeFilter filter, Border border) {
  if (output == input && covered == input && shift == 0) return unchanged_axis(input);
  constexpr std::array kSupports{3.0, 2.0, 1.0, 0.5, 0.0};
  const double step = covered / output;
  // Stretching the filter by the step is what keeps a smaller image from aliasing.
  const double stretch = std::max(step, 1.0);
  const double support = kSupports.at(static_cast<std::size_t>(filter)) * stretch;

  std::vector<Run> runs;
  AxisTable table;
  for (int position = 0; position < output; ++position) {
    const double centre = (input - covered) / 2 + shift + (position + 0.5) * step;
    int first =
        static_cast<int>(std::floor(filter == ResizeFilter::nearest ? centre : centre - support + 0.5));
    int end = std::max(static_cast<int>(std::floor(centre + support + 0.5)), first + 1);
    if (filter == ResizeFilter::nearest) end = first + 1;
    if (border == Border::valid && (first < 0 || end > input)) continue;
    if (border == Border::shrink) {
      first = std::max(first, 0);
      end = std::min(end, input);
    }
    Run& run = runs.emplace_back(Run{first, {}});
    for (int at = first; at < end; ++at)
      run.weights.push_back(weight_at(filter, (at + 0.5 - centre) / stretch));
    table.taps = std::max(table.taps, end - first);
  }
  if (runs.empty()) throw StageError("`border: valid` leaves no pixels: the filter is wider than the image");

  table.weights.resize(runs.size() * table.taps);
  for (const Run& run : runs) {
    const double total = std::accumulate(run.weights.begin(), run.weights.end(), 0.0);
    for (std::size_t tap = 0; tap < run.weights.size(); ++tap)
      table.weights[tap * runs.size() + table.first.size()] = static_cast<float>(run.weights[tap] / total);
    table.first.push_back(run.first);
  }
  return table;
}

}  // namespace pipeline
