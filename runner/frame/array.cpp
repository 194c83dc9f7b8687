#include "runner/frame/array.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runner/base/text.h"

namespace pipeline {

std::optional<PixelType> as_pixel_type(NumberType type) {
  return type <= NumberType::float64 ? std::optional(static_cast<PixelType>(type)) : std::nullopt;
}

int size_of(NumberType type) {
  if (const auto pixel = as_pixel_type(type)) return size_of(*pixel);
  return type == NumberType::logical ? 1 : 8;
}

bool is_integer(NumberType type) { return type < NumberType::half || type > NumberType::float64; }

std::string_view name_of(NumberType type) {
  if (const auto pixel = as_pixel_type(type)) return name_of(*pixel);
  if (type == NumberType::logical) return "logical";
  return type == NumberType::int64 ? "int64" : "uint64";
}

std::size_t ArrayFormat::count() const {
  std::size_t product = 1;
  for (const Dimension& dimension : dimensions) product *= dimension.size;
  return product;
}

std::vector<std::size_t> ArrayFormat::sizes() const {
  std::vector<std::size_t> result;
  for (const Dimension& dimension : dimensions) result.push_back(dimension.size);
  return result;
}

std::size_t ArrayFormat::size_along(Axis axis) const {
  std::size_t product = 1;
  for (const Dimension& dimension : dimensions) product *= dimension.axis == axis ? dimension.size : 1;
  return product;
}

bool ArrayFormat::has(Axis axis) const { return std::ranges::count(dimensions, axis, &Dimension::axis) > 0; }

Shape ArrayFormat::volume_shape() const {
  const auto side = [this](Axis axis) { return static_cast<int>(size_along(axis)); };
  return {side(Axis::x), side(Axis::y), side(Axis::channel), side(Axis::z)};
}

ArrayFormat ArrayFormat::packed(IndexOrder order) const {
  ArrayFormat result = *this;
  std::size_t stride = 1;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    Dimension& dimension =
        result.dimensions[order == IndexOrder::first_fastest ? i : dimensions.size() - 1 - i];
    dimension.stride = std::exchange(stride, stride * dimension.size);
  }
  return result;
}

ArrayFormat ArrayFormat::packed_as_picture() const {
  ArrayFormat result = *this;
  std::size_t stride = 1;
  for (const Axis axis : {Axis::channel, Axis::x, Axis::y, Axis::z, Axis::series}) {
    for (Dimension& dimension : result.dimensions) {
      if (dimension.axis == axis) dimension.stride = std::exchange(stride, stride * dimension.size);
    }
  }
  return result;
}

ArrayFormat ArrayFormat::indexed_by(const std::vector<Axis>& axes) const {
  ArrayFormat result{{}, type, scaling};
  std::vector<Dimension> rest = dimensions;
  for (const Axis axis : axes) {
    const auto found = std::ranges::find(rest, axis, &Dimension::axis);
    if (found == rest.end()) continue;
    result.dimensions.push_back(*found);
    rest.erase(found);
  }
  result.dimensions.insert(result.dimensions.end(), rest.begin(), rest.end());
  return result;
}

ArrayFormat array_format_of(const ImageFormat& picture) {
  return with_volume_shape({{{Axis::y}, {Axis::x}}, number_type(picture.type)}, picture.shape);
}

ArrayFormat with_volume_shape(ArrayFormat input, const Shape& result) {
  std::vector<Dimension>& dimensions = input.dimensions;
  const std::array<std::pair<Axis, int>, 4> sides{{{Axis::x, result.width},
                                                   {Axis::y, result.height},
                                                   {Axis::z, result.depth},
                                                   {Axis::channel, result.channels}}};
  for (const auto& [axis, side] : sides) {
    const auto size = static_cast<std::size_t>(side);
    const auto found = std::ranges::find(dimensions, axis, &Dimension::axis);
    if (found == dimensions.end()) {
      if (size > 1)
        dimensions.insert(axis == Axis::channel ? dimensions.end() : dimensions.begin(), {axis, size});
    } else if (axis == Axis::channel && size == 1 && found->size > 1) {
      dimensions.erase(found);
    } else {
      found->size = size;
    }
  }
  return input.packed_as_picture();
}

std::string describe(const ArrayFormat& format) {
  std::vector<std::string> sides;
  for (const std::size_t size : format.sizes()) sides.push_back(std::to_string(size));
  return join(sides, "x").append(", ").append(name_of(format.type));
}

ArrayView ArrayView::volume(std::size_t index) const {
  ArrayView result{{{}, format.type, format.scaling}, data};
  for (const Dimension& dimension : format.dimensions) {
    if (dimension.axis == Axis::series) {
      result.data += index % dimension.size * dimension.stride * size_of(format.type);
      index /= dimension.size;
    } else {
      result.format.dimensions.push_back(dimension);
    }
  }
  return result;
}

Array allocate_array(const ArrayFormat& format, HostPool& pool) {
  return {format, pool.allocate(format.bytes())};
}

}  // namespace pipeline
