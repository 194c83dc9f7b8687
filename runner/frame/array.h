#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/frame/picture.h"

// Volumes and matrices: numbers in their own units, in any order in memory.
namespace pipeline {

// PixelType's, then those that only arrays have.
enum class NumberType : std::uint8_t {
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  half,
  float32,
  float64,
  uint64,
  int64,
  logical
};

constexpr NumberType number_type(PixelType type) { return static_cast<NumberType>(type); }
std::optional<PixelType> as_pixel_type(NumberType type);
int size_of(NumberType type);
bool is_integer(NumberType type);  // Logical values count.
std::string_view name_of(NumberType type);

// What an index means to the stages. Each step along a `series` axis is a volume of its own.
enum class Axis : std::uint8_t { x, y, z, channel, series };

struct Dimension {
  Axis axis = Axis::x;
  std::size_t size = 1;
  std::size_t stride = 0;  // In elements.
  bool operator==(const Dimension&) const = default;
};

// value = slope * stored + intercept
struct Scaling {
  double slope = 1;
  double intercept = 0;
  bool operator==(const Scaling&) const = default;
};

enum class IndexOrder : std::uint8_t { first_fastest, last_fastest };

struct ArrayFormat {
  std::vector<Dimension> dimensions;  // In the order of the indices.
  NumberType type = NumberType::float32;
  Scaling scaling;

  std::size_t count() const;
  std::size_t bytes() const { return count() * size_of(type); }
  std::vector<std::size_t> sizes() const;
  // 1 for an axis that it lacks.
  std::size_t size_along(Axis axis) const;
  bool has(Axis axis) const;
  std::size_t volumes() const { return size_along(Axis::series); }
  Shape volume_shape() const;

  // The same indices, tightly packed.
  ArrayFormat packed(IndexOrder order) const;
  // Likewise, as a picture's samples are: channel, x, y, z, and then one volume after the other.
  ArrayFormat packed_as_picture() const;
  // The same memory, with the indices in the order of `axes`; any others follow.
  ArrayFormat indexed_by(const std::vector<Axis>& axes) const;

  bool operator==(const ArrayFormat&) const = default;
};

// Indexed [z, y, x, channel], without a z or a channel of size 1.
ArrayFormat array_format_of(const ImageFormat& picture);

// `input` once each of its volumes has become `result`. New channels are a last index.
ArrayFormat with_volume_shape(ArrayFormat input, const Shape& result);

// "181x217x181, int16"
std::string describe(const ArrayFormat& format);

struct ArrayView {
  ArrayFormat format;
  std::byte* data = nullptr;

  // Without the series axes.
  ArrayView volume(std::size_t index) const;
};

// What a file holds beside its numbers.
struct ArrayHeader;

struct Array {
  ArrayFormat format;
  HostBuffer bytes;
  std::shared_ptr<const ArrayHeader> header;  // Null for one that comes from a picture.

  ArrayView view() const { return {format, bytes.data()}; }
};

Array allocate_array(const ArrayFormat& format, HostPool& pool);

}  // namespace pipeline
