#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runner/app/check/comparison.h"
#include "runner/base/text.h"
#include "runner/formats/array_io.h"
#include "runner/formats/hyperstack.h"
#include "runner/frame/conversion.h"

namespace pipeline {
namespace {

// MATLAB cannot tell 4x5 from 4x5x1.
ArrayFormat without_last_ones(ArrayFormat format) {
  while (format.dimensions.size() > 1 && format.dimensions.back().size == 1) format.dimensions.pop_back();
  return format;
}

// `array`, indexed as `other` is if it has no indices of its own.
ArrayFormat indexed_like(const Array& array, const Array& other) {
  if (has_own_indices(array.header.get()) || !has_own_indices(other.header.get()) ||
      is_hyperstack_beside_numpy(array.header.get(), other.header.get()))
    return without_last_ones(array.format);
  std::vector<Axis> axes;
  for (const Dimension& dimension : other.format.dimensions) axes.push_back(dimension.axis);
  return without_last_ones(array.format.indexed_by(axes));
}

// One picture of doubles, with the slices below each other.
Picture stacked(const ArrayView& view, const ArrayFormat& layout, HostPool& pool) {
  Shape shape = layout.volume_shape();
  const std::size_t rows = shape.rows() * layout.volumes();
  if (rows > std::numeric_limits<int>::max()) throw IoError("it has too many rows to compare");
  shape.height = static_cast<int>(rows);
  shape.depth = 1;
  return {{shape, PixelType::float64}, Encoding::pixels, converted(view, layout, pool).bytes};
}

std::span<double> samples_of(const Picture& picture) {
  return {reinterpret_cast<double*>(picture.bytes.data()), picture.format.shape.samples()};
}

// From the least to the greatest finite value; for a constant, its size or 1.
double range_of(std::span<const double> values) {
  double least = std::numeric_limits<double>::max();
  double greatest = -least;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  const double range = greatest == least ? std::abs(least) : greatest - least;
  return std::isnormal(range) && range > 0 ? range : 1;
}

std::string index_at(const ArrayFormat& layout, int x, int y) {
  const Shape shape = layout.volume_shape();
  const std::size_t offset = (static_cast<std::size_t>(y) * shape.width + x) * shape.channels;
  std::vector<std::string> indices;
  for (const Dimension& dimension : layout.dimensions)
    indices.push_back(
        dimension.axis == Axis::channel ? ":" : std::to_string(offset / dimension.stride % dimension.size));
  return "[" + join(indices, ", ") + "]";
}

double step_of(const ArrayFormat& format) {
  return is_integer(format.type) && format.type != NumberType::logical ? std::abs(format.scaling.slope) : 0;
}

}  // namespace

ArrayComparison compare_arrays(const Array& expected, const Array& actual, const Tolerances& tolerances,
                               HostPool& pool) {
  const ArrayFormat want = indexed_like(expected, actual);
  const ArrayFormat got = indexed_like(actual, expected);
  const ArrayFormat layout = ArrayFormat{got.dimensions, NumberType::float64}.packed_as_picture();
  ArrayComparison result{.actual = stacked({got, actual.bytes.data()}, layout, pool)};
  const bool same_size = want.sizes() == got.sizes();
  if (same_size) result.expected = stacked({want, expected.bytes.data()}, layout, pool);
  const double range = tolerances.range ? *tolerances.range
                                        : range_of(samples_of(same_size ? *result.expected : result.actual));
  for (double& value : samples_of(result.actual)) value /= range;
  if (!same_size) {
    result.comparison.failure = fmt::format("the size differs: expected {}; got {}",
                                            describe(expected.format), describe(actual.format));
    return result;
  }
  for (double& value : samples_of(*result.expected)) value /= range;

  const OwnUnits units{range, std::max(step_of(want), step_of(got)),
                       [&](int x, int y) { return index_at(layout, x, y); }};
  result.comparison = compare_pictures(*result.expected, result.actual, tolerances, &units);
  if (!have_same_geometry(expected.header.get(), actual.header.get())) {
    result.comparison.failure = "the voxel size or the position in space differs";
    result.comparison.identical = false;
  }
  return result;
}

}  // namespace pipeline
