#include <fmt/format.h>

#include <climits>

#include "runner/base/file.h"
#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/formats/format_table.h"
#include "runner/formats/row_edits.h"

namespace pipeline {
namespace {

const FileFormat* identify(const std::filesystem::path& path) {
  const Bytes bytes = InputFile(path).read_some(0, NiftiHeader::kFirstVersionBytes);
  const std::string_view head = text_of(bytes);
  const std::string extension = to_lower(extension_of(path.native()));
  const std::string_view picture = format_by_signature(bytes);
  if (head.empty()) throw IoError("the file is empty");
  if (head.starts_with(kNpySignature)) return format_named("npy");
  if (NiftiHeader::has_signature(bytes)) return format_named("nifti");
  // A title line may well start with "MATLAB", "BM" or "P1".
  const bool is_binary = head.find('\0') != std::string_view::npos;
  if (head.starts_with("MATLAB ") && is_binary) return format_named("mat");
  if (is_text_extension(extension) && (picture.empty() || !is_binary)) return format_named("text");
  if (!picture.empty()) return format_named(picture);
  return is_array_extension(extension) ? format_with_extension(extension) : nullptr;
}

}  // namespace

std::unique_ptr<ArrayReader> open_array(const std::filesystem::path& path, const ArrayReadOptions& options) {
  const FileFormat* format = identify(path);
  if (format == nullptr || format->arrays.open == nullptr) return nullptr;
  std::unique_ptr<ArrayReader> reader = format->arrays.open(path, options);
  if (reader) reader->title = format->title;
  return reader;
}

Array ArrayReader::read(HostPool& pool) { return {format, read_numbers(pool), header}; }

FrameDescription ArrayReader::description() const {
  FrameDescription frame = description_of({format.volume_shape(), PixelType::float32});
  frame.axes = format.dimensions;
  frame.calibration = calibration;
  return frame;
}

Contents ArrayReader::contents() const {
  Contents all = found;
  all.format = title;
  all.frames = format.volumes();
  all.bits = 8 * size_of(format.type);
  return all;
}

ArrayFormat checked_format(std::span<const std::uint64_t> sizes, const std::vector<Axis>& axes,
                           NumberType type, const ArrayReadOptions& options) {
  if (sizes.empty()) throw IoError("holds one number, not a matrix or a volume");
  ArrayFormat format{{}, type};
  double count = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    format.dimensions.push_back({i < axes.size() ? axes[i] : Axis::series, sizes[i]});
    count *= static_cast<double>(sizes[i]);
    if (sizes[i] == 0) throw IoError("holds an empty array");
  }
  if (count > static_cast<double>(options.max_elements)) {
    throw IoError(
        fmt::format("claims {}, more elements than the limit of {}; raise limits.pixels if that is true",
                    describe(format), options.max_elements));
  }
  if (format.size_along(Axis::x) * format.size_along(Axis::channel) > INT_MAX ||
      format.size_along(Axis::y) * format.size_along(Axis::z) > INT_MAX) {
    throw IoError(fmt::format("is {}: 2^31 rows or columns, or more, are not supported", describe(format)));
  }
  return format;
}

bool is_picture_with_channels(std::span<const std::uint64_t> sizes, const ArrayReadOptions& options) {
  constexpr std::uint64_t kRgba = 4;
  if (sizes.size() < 3) return false;
  return options.volume ? !*options.volume : options.prefers_picture && sizes[2] <= kRgba;
}

void swap_bytes(const ArrayFormat& format, const HostBuffer& numbers) {
  if (size_of(format.type) > 1)
    copy_swapping_bytes(data_of(numbers), format.bytes(), size_of(format.type), data_of(numbers));
}

void throw_complex() {
  throw IoError("holds complex numbers, which are not supported; save their magnitude, or each part alone");
}

}  // namespace pipeline
