#pragma once

#include <span>
#include <variant>

#include "runner/formats/array_io.h"
#include "runner/formats/file_io.h"
#include "runner/formats/format_table.h"
#include "runner/formats/metadata.h"
#include "runner/formats/nifti/nifti_header.h"
#include "runner/formats/text/text_matrix.h"
#include "runner/formats/tiff/stack_layout.h"

// What the readers and writers of each format share.
namespace pipeline {

struct NpyHeader {};

struct MatHeader {
  std::string variable;
};

struct StackHeader {
  Metadata metadata;
  TiffFields orientation;
  TiffFields palette;
  // Empty for one volume, whose pages are its slices. With it, `metadata.image` is one page.
  std::optional<StackLayout> layout;
};

struct ArrayHeader {
  std::variant<NpyHeader, MatHeader, NiftiHeader, StackHeader, TextStyle> of;
};

template <typename Header>
const Header* header_as(const ArrayHeader* header) {
  return header != nullptr ? std::get_if<Header>(&header->of) : nullptr;
}

struct OutgoingArray {
  ArrayView array;  // Packed in the order of the file.
  const ArrayHeader* source;
  const WriteOptions& options;
  HostPool& pool;
  Warnings& warnings;

  // Null unless the input had this format too.
  template <typename Header>
  const Header* source_header() const {
    return source != nullptr ? std::get_if<Header>(&source->of) : nullptr;
  }
  ByteView bytes() const { return {reinterpret_cast<const std::uint8_t*>(array.data), array.format.bytes()}; }
};

ArrayOpener open_mat, open_nifti, open_npy, open_text, open_tiff_stack;
ArrayWriter write_mat, write_nifti, write_npy, write_text, write_tiff_stack;

// Applies the rule for loss to an array that is written in `format`.
void report_array_losses(const ArrayFormat& format, const ArrayHeader* header, const WriteOptions& options,
                         Warnings& warnings);

inline constexpr std::string_view kNpySignature = "\x93NUMPY";

// Gives each of `sizes` its axis; any past `axes` are a series. Refuses an empty array, and one past the
// limit.
ArrayFormat checked_format(std::span<const std::uint64_t> sizes, const std::vector<Axis>& axes,
                           NumberType type, const ArrayReadOptions& options);

// Whether these sizes, of a .npy or .mat file, are rows, columns and channels.
bool is_picture_with_channels(std::span<const std::uint64_t> sizes, const ArrayReadOptions& options);

void swap_bytes(const ArrayFormat& format, const HostBuffer& numbers);

[[noreturn]] void throw_complex();

}  // namespace pipeline
