#include "runner/formats/tiff/tiff_fields.h"

#include <algorithm>
#include <utility>

#include "runner/formats/row_edits.h"

namespace pipeline {
namespace {

constexpr ByteOrder kOrder = ByteOrder::little;

bool points_to_directory(TiffTag tag) {
  return tag == TiffTag::exif_directory || tag == TiffTag::gps_directory || tag == TiffTag::interop_directory;
}

// A damaged file may point many entries at the same large value, or a directory at itself.
struct Allowance {
  std::size_t bytes = std::size_t{256} << 20;
  int directories = 8;
};

void read_field(const TiffDirectory& directory, const TiffDirectory::Entry& entry, Allowance& left,
                TiffFields& fields) {
  TiffField field = {entry.tag, entry.type};
  if (points_to_directory(entry.tag)) {
    const auto child = left.directories-- > 0 ? directory.at(directory.number(entry.tag, 0)) : std::nullopt;
    if (!child) return;
    for (const auto& inner : child->entries()) read_field(*child, inner, left, field.children);
  } else if (entry.count <= left.bytes) {
    field.data = directory.values(entry);
    left.bytes -= std::min(left.bytes, field.data.size());
    const bool is_rational = entry.type == TiffType::rational || entry.type == TiffType::signed_rational;
    if (directory.order() != kOrder) {
      copy_swapping_bytes(field.data.data(), field.data.size(), is_rational ? 4 : size_of(entry.type),
                          field.data.data());
    }
  }
  if (!field.data.empty() || !field.children.empty()) fields.push_back(std::move(field));
}

}  // namespace

TiffFields read_fields(const TiffDirectory& directory, std::span<const TiffTag> tags) {
  TiffFields fields;
  Allowance left;
  for (const TiffTag tag : tags) {
    if (const auto* entry = directory.find(tag)) read_field(directory, *entry, left, fields);
  }
  return fields;
}

TiffField number_field(TiffTag tag, TiffType type, const std::vector<std::uint64_t>& values) {
  TiffField field = {tag, type};
  for (const std::uint64_t value : values) append_number(field.data, size_of(type), kOrder, value);
  return field;
}

Bytes tiff_header(bool is_big, std::uint64_t directory_offset) {
  Bytes header = is_big ? Bytes{'I', 'I', 43, 0, 8, 0, 0, 0} : Bytes{'I', 'I', 42, 0};
  append_number(header, is_big ? 8 : 4, kOrder, directory_offset);
  return header;
}

std::uint64_t append_directory(Bytes& tail, std::uint64_t tail_offset, bool is_big, TiffFields fields) {
  const int word = is_big ? 8 : 4;
  const auto aligned_end = [&] {
    tail.resize(tail.size() + (tail_offset + tail.size()) % 2);
    return tail_offset + tail.size();
  };
  std::ranges::stable_sort(fields, {}, &TiffField::tag);
  Bytes table;
  append_number(table, is_big ? 8 : 2, kOrder, fields.size());
  for (TiffField& field : fields) {
    if (!field.children.empty()) {
      field = number_field(field.tag, is_big ? TiffType::uint64 : TiffType::uint32,
                           {append_directory(tail, tail_offset, is_big, std::move(field.children))});
    }
    append_number(table, 2, kOrder, static_cast<std::uint64_t>(field.tag));
    append_number(table, 2, kOrder, static_cast<std::uint64_t>(field.type));
    append_number(table, word, kOrder, field.data.size() / size_of(field.type));
    if (std::ssize(field.data) > word) {
      append_number(table, word, kOrder, aligned_end());
      append(tail, field.data);
    } else {
      field.data.resize(word);
      append(table, field.data);
    }
  }
  append_number(table, word, kOrder, 0);  // No next directory.
  const std::uint64_t offset = aligned_end();
  append(tail, table);
  return offset;
}

}  // namespace pipeline
