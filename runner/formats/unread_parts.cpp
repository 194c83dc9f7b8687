#include "runner/formats/unread_parts.h"

#include <algorithm>
#include <array>

#include "runner/base/text.h"
#include "runner/formats/boxes.h"
#include "runner/formats/decoder.h"

namespace pipeline {
namespace {

// 0 past the end of the file.
std::uint64_t word_at(const InputFile& file, std::uint64_t offset, ByteOrder order) {
  const Bytes word = file.read_some(offset, 4);
  return word.size() < 4 ? 0 : load_number(word.data(), 4, order);
}

// Each attribute is a name, a type's name, a length and a value.
void note_exr_attributes(const InputFile& file, Contents& found) {
  constexpr std::string_view kKnownTypes =
      " box2f box2i chlist chromaticities compression double float floatvector int keycode lineOrder "
      "m33d "
      "m33f m44d m44f preview rational string stringvector tiledesc timecode v2d v2f v2i v3d v3f v3i ";
  constexpr std::size_t kLongestHead = 2 * 256 + 4;
  constexpr std::uint64_t kHasParts = 0x1000;
  const bool has_parts = (word_at(file, 4, ByteOrder::little) & kHasParts) != 0;
  for (std::uint64_t at = 8;;) {
    const Bytes head = file.read_some(at, kLongestHead);
    const std::string_view text = text_of(head);
    const std::size_t name_end = text.find('\0');
    // A zero ends each part's header, and another the last.
    if (has_parts && name_end == 0 && text.size() > 1 && text[1] != '\0') {
      ++at;
      continue;
    }
    if (name_end == 0 || name_end == std::string_view::npos) return;
    const std::size_t type_end = text.find('\0', name_end + 1);
    if (type_end == std::string_view::npos || type_end + 5 > head.size()) return;
    const std::string type(text.substr(name_end + 1, type_end - name_end - 1));
    if (kKnownTypes.find(" " + type + " ") == std::string_view::npos)
      found.unknown_tags.insert("attribute " + std::string(text.substr(0, name_end)));
    at += type_end + 5 + load_number(&head[type_end + 1], 4, ByteOrder::little);
  }
}

// OpenImageIO takes inks for colour and alpha, and wraps signed samples around.
void check_jpeg2000_header(const InputFile& file, const Box& box) {
  constexpr std::uint64_t kCmyk = 12;
  const Bytes data = file.read_some(box.start, 11);
  if (data.size() < 11) return;
  if (box.type == "colr" && data[0] == 1 && load_number(&data[3], 4, ByteOrder::big) == kCmyk)
    throw IoError("is a CMYK JPEG 2000, which is not supported; save it as RGB, or as TIFF");
  if (box.type == "ihdr" && data[10] != 0xff && (data[10] & 0x80) != 0)
    throw IoError("is a JPEG 2000 of signed samples, which is not supported; save it as TIFF");
}

void note_jpeg2000_boxes(const InputFile& file, Contents& found) {
  const std::uint64_t first_length = word_at(file, 0, ByteOrder::big);
  if (first_length != 12) return;  // A bare code stream.
  const std::vector<Box> boxes = list_boxes(file, 0, file.size());
  for (const Box& box : boxes) {
    if (box.type == "jp2h") {
      for (const Box& inner : list_boxes(file, box.start, box.end)) {
        check_jpeg2000_header(file, inner);
        if (inner.type == "res ") found.unknown_tags.insert("resolution");
      }
    } else if (std::ranges::count(std::to_array<std::string_view>({"jP  ", "ftyp", "jp2c", "rreq", "free"}),
                                  box.type) == 0) {
      found.unknown_tags.insert("JPEG 2000 box " + std::string(trim(box.type)));
    }
  }
  if (std::ranges::count(boxes, "jp2c", &Box::type) > 1) found.extras.insert(Extra::further_pictures);
  if (std::ranges::count(boxes, "ftyp", &Box::type) > 1) found.extras.insert(Extra::trailing_data);
  if (!boxes.empty()) note_trailing_data(file, boxes.back().end, found);
}

// Such as EXPOSURE, which scales the values, and PRIMARIES.
void note_radiance_lines(const InputFile& file, Contents& found) {
  const Bytes head = file.read_some(0, 1 << 16);
  for (const std::string_view line : split(text_of(head).substr(0, text_of(head).find("\n\n")), '\n')) {
    if (line == "FORMAT=32-bit_rle_xyze")
      throw IoError("is a Radiance file in XYZ, which is not supported; convert it with ra_xyze -r");
    if (!line.starts_with('#') && !line.starts_with("FORMAT="))
      found.unknown_tags.insert("Radiance header lines");
  }
}

// OpenImageIO would read black.
void check_dds_masks(const InputFile& file) {
  constexpr std::uint64_t kHasAlpha = 1;
  constexpr std::uint64_t kIsCompressed = 4;
  const auto word = [&file](std::uint64_t offset) { return word_at(file, offset, ByteOrder::little); };
  const std::uint64_t flags = word(80);
  const std::uint64_t bits = word(88);
  const std::uint64_t masks = word(92) | ((flags & kHasAlpha) != 0 ? word(104) : 0);
  if ((flags & kIsCompressed) == 0 && bits < 32 && masks >> bits != 0)
    throw IoError(
        "is a DDS whose channel masks lie outside its pixels, which is not supported; save it as RGB");
}

// OpenImageIO 2.4 reads this format by its name alone, so nothing else sees how far the picture goes.
void note_sgi_end(const InputFile& file, Contents& found) {
  constexpr std::uint64_t kHeader = 512;
  const Bytes head = file.read_some(0, kHeader);
  if (head.size() < kHeader) return;
  const auto field = [&](std::size_t at) { return load_number(&head[at], 2, ByteOrder::big); };
  const std::uint64_t rows = (field(4) < 2 ? 1 : field(8)) * (field(4) < 3 ? 1 : field(10));
  if (head[2] == 0) return note_trailing_data(file, kHeader + rows * field(6) * head[3], found);
  // Compressed rows have a table of offsets, and then one of lengths.
  if (kHeader + 8 * rows > file.size()) return;
  const Bytes tables = file.read_some(kHeader, 8 * rows);
  const auto entry = [&](std::uint64_t index) { return load_number(&tables[4 * index], 4, ByteOrder::big); };
  std::uint64_t end = kHeader + 8 * rows;
  for (std::uint64_t row = 0; row < rows; ++row) end = std::max(end, entry(row) + entry(rows + row));
  note_trailing_data(file, end, found);
}

}  // namespace

void note_unread_parts(const InputFile& file, std::string_view format_name, Contents& found) {
  if (format_name == "openexr") note_exr_attributes(file, found);
  if (format_name == "jpeg2000") note_jpeg2000_boxes(file, found);
  if (format_name == "hdr") note_radiance_lines(file, found);
  if (format_name == "sgi") note_sgi_end(file, found);
  if (format_name == "dds") check_dds_masks(file);
  if (format_name == "iff") note_trailing_data(file, 8 + word_at(file, 4, ByteOrder::big), found);
  // The length and the offset of its first picture.
  if (format_name == "ico")
    note_trailing_data(file, word_at(file, 14, ByteOrder::little) + word_at(file, 18, ByteOrder::little),
                       found);
}

}  // namespace pipeline
