// The indices and type in which a format stores an array, and the way to its writer.

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/frame/conversion.h"

namespace pipeline {
namespace {

const FileFormat* find_format(std::string_view extension) {
  const FileFormat* format = format_with_extension(extension);
  return format != nullptr && format->arrays.write != nullptr ? format : nullptr;
}

const FileFormat& format_for(std::string_view extension) {
  const FileFormat* format = find_format(extension);
  if (format == nullptr) throw IoError(fmt::format("cannot write an array as .{}", extension));
  return *format;
}

template <typename Header>
const Header* header_as(const ArrayHeader* header) {
  return header != nullptr ? std::get_if<Header>(&header->of) : nullptr;
}

void check_indices(const FileFormat& file, const ArrayFormat& stored) {
  const auto long_sides = std::ranges::count_if(stored.sizes(), [](std::size_t size) { return size > 1; });
  const bool fits =
      (!file.arrays.is_text || long_sides <= 2) && stored.dimensions.size() <= file.arrays.max_indices &&
      (!file.arrays.is_stack || (stored.volumes() == 1 && stored.size_along(Axis::channel) <= UINT16_MAX));
  if (!fits) {
    throw IoError(fmt::format("a {} file cannot hold this array ({}); write .npy or .mat", file.title,
                              describe(stored)));
  }
}

}  // namespace

bool can_write_array(std::string_view extension) { return find_format(extension) != nullptr; }

bool is_array_extension(std::string_view extension) {
  return can_write_array(extension) && !find_format(extension)->arrays.is_stack;
}

bool is_text_extension(std::string_view extension) {
  return can_write_array(extension) && find_format(extension)->arrays.is_text;
}

bool can_store_numbers(std::string_view extension, NumberType type) {
  return can_write_array(extension) && !find_format(extension)->arrays.substitutes.contains(type);
}

bool has_own_indices(const ArrayHeader* header) {
  return header != nullptr && header_as<StackHeader>(header) == nullptr;
}

ArrayFormat array_storage_for(const ArrayFormat& values, const ArrayHeader* header, bool is_computed,
                              const WriteOptions& options) {
  using enum NumberType;
  const FileFormat& file = format_for(options.extension);
  const bool keeps_indices = has_own_indices(header) && !file.arrays.is_stack;
  ArrayFormat stored =
      (keeps_indices ? values : values.indexed_by(file.arrays.axes)).packed(file.arrays.order);

  const bool keeps_scaling = file.arrays.holds_scaling && (!options.type || is_integer(*options.type));
  if (!keeps_scaling) stored.scaling = {};
  if (options.type) {
    stored.type = number_type(*options.type);
  } else if (stored.scaling != values.scaling) {
    stored.type = is_computed ? float32 : float64;
  } else if (is_computed && (values.type == logical || (values.type == float64 && file.arrays.is_text))) {
    // A filtered mask has values in between, and text would show digits that were never computed.
    stored.type = float32;
  }
  if (const auto substitute = file.arrays.substitutes.find(stored.type);
      substitute != file.arrays.substitutes.end()) {
    if (options.type)
      throw IoError(fmt::format("a {} file cannot hold {}", file.title, name_of(stored.type)));
    stored.type = substitute->second;
  }
  check_indices(file, stored);
  return stored;
}

void write_array(const std::filesystem::path& path, const Array& array, const WriteOptions& options,
                 HostPool& pool, Warnings& warnings) {
  const FileFormat& file = format_for(options.extension);
  const ArrayFormat packed = array.format.packed(file.arrays.order);
  const Array repacked = packed == array.format ? Array() : converted(array.view(), packed, pool);
  const ArrayView view = packed == array.format ? array.view() : repacked.view();
  file.arrays.write(path, {view, array.header.get(), options, pool, warnings});
}

bool have_same_geometry(const ArrayHeader* a, const ArrayHeader* b) {
  const auto* first = header_as<NiftiHeader>(a);
  const auto* second = header_as<NiftiHeader>(b);
  return first == nullptr || second == nullptr || first->has_same_geometry(*second);
}

}  // namespace pipeline
