// The indices and type in which a format stores an array, and the way to its writer.

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/formats/hyperstack.h"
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

ArrayFormat indexed_for(const FileFormat& file, ArrayFormat values, const ArrayHeader* header) {
  if (has_own_indices(header) && !file.arrays.is_stack) return values;
  const auto* stack = header_as<StackHeader>(header);
  if (stack == nullptr || !stack->layout) return values.indexed_by(file.arrays.axes);
  // NumPy and TIFF get a hyperstack as tifffile gives it. In the others, time is the fourth index.
  if (file.arrays.order == IndexOrder::last_fastest) return values;
  if (values.volumes() > 1 && !values.has(Axis::z)) values.dimensions.push_back({Axis::z});
  std::vector<Axis> axes = file.arrays.axes;
  axes.insert(axes.end(), {Axis::series, Axis::series});
  return values.indexed_by(axes);
}

void check_indices(const FileFormat& file, const ArrayFormat& stored) {
  const auto long_sides = std::ranges::count_if(stored.sizes(), [](std::size_t size) { return size > 1; });
  const bool fits = (!file.arrays.is_text || long_sides <= 2) &&
                    stored.dimensions.size() <= file.arrays.max_indices &&
                    (!file.arrays.is_stack || stored.size_along(Axis::channel) <= UINT16_MAX);
  if (!fits) {
    throw IoError(fmt::format("a {} file cannot hold this array ({}); write .npy or .mat", file.title,
                              describe(stored)));
  }
}

Capacity capacity_of(const FileFormat& file, const ArrayFormat& format, const ArrayHeader* header,
                     const WriteOptions& options) {
  const bool is_in_place = !options.replaced_file.empty();
  Capacity capacity{.format = std::string(file.title), .kind = options.input.kind};
  // Elsewhere the values that a narrower type clips are counted.
  if (is_in_place && file.arrays.is_stack) capacity.bits = 8 * size_of(format.type);
  if (!options.is_filtered) capacity.extras = {Extra::no_data};
  // To name NumPy, MATLAB or text is to ask for bare numbers.
  const bool is_bare = !file.arrays.is_stack && !file.arrays.holds_scaling;
  if ((is_bare && !is_in_place) || (file.arrays.is_stack && format.volumes() > 1))
    capacity.extras.insert(Extra::resolution);
  if (header == nullptr || options.input.format != file.title) return capacity;
  capacity.holds_own_tags = true;
  capacity.extras.insert(file.pictures.tags.begin(), file.pictures.tags.end());
  capacity.extras.insert({Extra::color_model, Extra::resolution});
  if (is_in_place) capacity.extras.insert(Extra::other_variables);
  return capacity;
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

bool is_hyperstack_beside_numpy(const ArrayHeader* header, const ArrayHeader* other) {
  const auto* stack = header_as<StackHeader>(header);
  return stack != nullptr && stack->layout && header_as<NpyHeader>(other) != nullptr;
}

ArrayFormat array_storage_for(const ArrayFormat& values, const ArrayHeader* header, bool is_computed,
                              const WriteOptions& options) {
  using enum NumberType;
  const FileFormat& file = format_for(options.extension);
  ArrayFormat stored = indexed_for(file, values, header).packed(file.arrays.order);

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

void report_array_losses(const ArrayFormat& format, const ArrayHeader* header, const WriteOptions& options,
                         Warnings& warnings) {
  const Capacity capacity = capacity_of(format_for(options.extension), format, header, options);
  report_losses(find_losses(options.input, capacity, options), options, warnings);
}

void write_array(const std::filesystem::path& path, const Array& array, const WriteOptions& options,
                 HostPool& pool, Warnings& warnings) {
  const FileFormat& file = format_for(options.extension);
  report_array_losses(array.format, array.header.get(), options, warnings);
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
