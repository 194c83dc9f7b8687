#include "runner/formats/exr/exr_blocks.h"

#include <map>
#include <numeric>

#include "runner/formats/deflate/packed_rows.h"

namespace pipeline {
namespace {

constexpr std::size_t kExrOffsetBytes = 8;
constexpr std::size_t kExrBlockHead = 8;  // The first row's number, and the length.
constexpr std::size_t kExrBoxBytes = 16;

std::int64_t exr_integer(ByteView bytes, std::size_t at) {
  return static_cast<std::int32_t>(load_number(&bytes[at], 4, ByteOrder::little));
}

// Takes a text and its closing zero off `rest`.
std::string_view take_exr_text(ByteView& rest) {
  const std::string_view text = text_of(rest).substr(0, text_of(rest).find('\0'));
  rest = rest.subspan(std::min(text.size() + 1, rest.size()));
  return text;
}

struct ExrHeader {
  std::size_t bytes = 0;
  std::size_t data_window_at = 0;
  std::size_t display_window_at = 0;
  RowBlocks blocks;  // Without streams.
};

// Each entry is a name, the type, a flag with its padding, and the sampling across and down.
bool lists_channels(ByteView list, PixelType type, std::span<const std::string> names,
                    std::span<const int> planes) {
  constexpr std::size_t kEntry = 16;
  for (const int channel : planes) {
    if (take_exr_text(list) != names[channel] || list.size() < kEntry) return false;
    if (exr_integer(list, 0) != size_of(type) / 2 || exr_integer(list, 8) != 1 || exr_integer(list, 12) != 1)
      return false;
    list = list.subspan(kEntry);
  }
  return list.size() == 1;
}

std::optional<ExrHeader> read_exr_header(ByteView file, const ImageFormat& format,
                                         std::span<const std::string> names) {
  constexpr std::int64_t kHasLongNames = 0x400;  // The other flags are for tiles, deep data and parts.
  if (file.size() < 8 || (exr_integer(file, 4) & ~kHasLongNames) != 2) return std::nullopt;
  std::map<std::string_view, ByteView> values;
  ByteView rest = file.subspan(8);
  for (std::string_view name; !(name = take_exr_text(rest)).empty();) {
    take_exr_text(rest);  // The type.
    if (rest.size() < 4) return std::nullopt;
    const auto bytes = static_cast<std::size_t>(exr_integer(rest, 0));
    if (bytes > rest.size() - 4 || !values.emplace(name, rest.subspan(4, bytes)).second) return std::nullopt;
    rest = rest.subspan(4 + bytes);
  }

  const std::string_view method = text_of(values["compression"]);
  const RowBlocks blocks = {RowBlocks::Coding::openexr, method == "\3" ? kExrZipRows : 1, exr_planes(names)};
  const bool is_float = format.type == PixelType::half || format.type == PixelType::float32;
  if ((method != "\2" && method != "\3") || text_of(values["lineOrder"]) != std::string_view("\0", 1) ||
      values["dataWindow"].size() != kExrBoxBytes || values["displayWindow"].size() != kExrBoxBytes ||
      !is_float || std::ssize(names) != format.shape.channels ||
      !lists_channels(values["channels"], format.type, names, blocks.planes))
    return std::nullopt;
  const auto place_of = [&](ByteView part) { return static_cast<std::size_t>(part.data() - file.data()); };
  return ExrHeader{place_of(rest), place_of(values["dataWindow"]), place_of(values["displayWindow"]), blocks};
}

void store_exr_box(std::uint8_t* at, const PixelBox& box) {
  for (const int number : {box.x, box.y, box.x + box.width - 1, box.y + box.height - 1}) {
    store_number(at, 4, ByteOrder::little, number);
    at += 4;
  }
}

}  // namespace

std::vector<int> exr_planes(std::span<const std::string> names) {
  std::vector<int> planes(names.size());
  std::iota(planes.begin(), planes.end(), 0);
  std::ranges::stable_sort(planes, {}, [&](int channel) -> const std::string& { return names[channel]; });
  return planes;
}

std::optional<RowBlocks> find_exr_blocks(ByteView file, const ImageFormat& format,
                                         std::span<const std::string> names) {
  auto header = read_exr_header(file, format, names);
  if (!header) return std::nullopt;
  const auto window = [&](std::size_t index) {
    return exr_integer(file, header->data_window_at + 4 * index);
  };
  if (window(2) - window(0) + 1 != format.shape.width || window(3) - window(1) + 1 != format.shape.height)
    return std::nullopt;

  RowBlocks& blocks = header->blocks;
  blocks.streams = streams_of(format, blocks.rows);
  // Writers leave no gaps, so the last block ends what the file accounts for.
  std::size_t at = header->bytes + kExrOffsetBytes * blocks.streams.size();
  for (std::int64_t index = 0; index < std::ssize(blocks.streams); ++index) {
    if (at + kExrBlockHead > file.size() ||
        load_number(&file[header->bytes + kExrOffsetBytes * index], kExrOffsetBytes, ByteOrder::little) !=
            at ||
        exr_integer(file, at) != window(1) + index * blocks.rows)
      return std::nullopt;
    PackedStream& stream = blocks.streams[index];
    stream.offset = at + kExrBlockHead;
    stream.bytes = exr_integer(file, at + 4);
    at += kExrBlockHead + stream.bytes;
    // A block that would not shrink is stored as it is.
    if (stream.bytes >= stream.data_bytes || at > file.size()) return std::nullopt;
  }
  return std::move(blocks);
}

bool write_exr_blocks(OutputFile& file, ByteView model, const Picture& picture,
                      std::span<const std::string> names, const Metadata& metadata) {
  const RowBlocks& blocks = picture.blocks;
  const auto header = read_exr_header(model, picture.format, names);
  if (!header || header->blocks.rows != blocks.rows || header->blocks.planes != blocks.planes) return false;
  Bytes head(model.begin(), model.begin() + static_cast<std::ptrdiff_t>(header->bytes));
  store_exr_box(&head[header->data_window_at], metadata.data_window);
  store_exr_box(&head[header->display_window_at], metadata.display_window);
  std::size_t at = head.size() + kExrOffsetBytes * blocks.streams.size();
  for (const PackedStream& stream : blocks.streams) {
    append_number(head, kExrOffsetBytes, ByteOrder::little, at);
    at += kExrBlockHead + stream.bytes;
  }
  int row = metadata.data_window.y;
  for (const PackedStream& stream : blocks.streams) {
    append_number(head, 4, ByteOrder::little, row);
    append_number(head, 4, ByteOrder::little, stream.bytes);
    append(head, view_of(picture.bytes).subspan(stream.offset, stream.bytes));
    row += blocks.rows;
    // A few blocks at a time: fewer calls than one for each, and the copy stays in the cache.
    if (head.size() < 1 << 19) continue;
    file.append(head);
    head.clear();
  }
  file.append(head);
  return true;
}

}  // namespace pipeline
