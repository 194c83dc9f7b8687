// Any bytes, through our own readers of volumes and matrices, and what they accept through our writers and
// back.

#include <sys/mman.h>

#include <algorithm>
#include <string>

#include "runner/formats/array_files.h"
#include "runner/formats/mat/mat_elements.h"
#include "runner/frame/conversion.h"
#include "tests/fuzz/fuzz.h"
#include "tests/io/fuzz/edits.h"

namespace pipeline {
namespace {

std::string file_in_memory() { return "/proc/self/fd/" + std::to_string(memfd_create("array", 0)); }

// The file has no name to tell the formats without a signature.
std::unique_ptr<ArrayReader> open_any(const std::string& path) {
  const ArrayReadOptions options{.max_elements = 1 << 14, .volume = true};
  const Bytes head = InputFile(path).read_some(0, 8);
  if (text_of(head).starts_with("MATLAB ")) {  // The rest is matio's.
    check_mat_elements(InputFile(path), MatCheck::checksums);
    throw IoError("not decoded");
  }
  if (text_of(head).starts_with("\x1f\x8b")) return open_nifti(path, options);
  auto reader = open_array(path, options);
  return reader ? std::move(reader) : open_text(path, options);
}

void write_and_read_back(const Array& array, const WriteOptions& options, HostPool& pool) {
  static const std::string path = file_in_memory();
  Array stored;
  try {
    const ArrayFormat format = array_storage_for(array.format, array.header.get(), false, options);
    if (format.sizes() != array.format.sizes() ||
        has_own_indices(array.header.get()) == (options.extension == "tif"))
      return;
    stored = converted(array.view(), format, pool);
    stored.header = array.header;
    Warnings warnings;
    write_array(path, stored, options, pool, warnings);
  } catch (const IoError&) {
    return;
  }
  if (options.extension == "tif") return;  // A damaged description may now claim a hyperstack.
  const Array back = open_any(path)->read(pool);
  require(back.format.count() == stored.format.count());
  // Text has its own types, and one NaN.
  if (options.extension != "txt") require(std::ranges::equal(view_of(back.bytes), view_of(stored.bytes)));
}

}  // namespace

void fuzz(std::string_view text) {
  static const std::string path = file_in_memory();
  static HostPool pool(0);
  OutputFile(path).append(bytes_of(text));
  Array array;
  try {
    array = open_any(path)->read(pool);
  } catch (const IoError&) {
    return;
  }
  Losses losses;
  const ArrayView last = array.view().volume(array.format.volumes() - 1);
  const Picture floats = load_volume(last, pool, losses);
  for (const char* extension : {"npy", "nii", "txt", "tif"}) {
    WriteOptions options = edited_by(text.size(), array.format.volume_shape());
    options.extension = extension;
    write_and_read_back(array, options, pool);
  }
  scaling_for({array_format_of(floats.format), floats.bytes.data()}, NumberType::uint8, array.format.scaling);
  store_volume(floats, last, Rounding::truncate, losses);
}

}  // namespace pipeline
