#include "runner/io/tiff_directory.h"

#include <algorithm>
#include <utility>

namespace pipeline {
namespace {

constexpr int kShort = 3;
constexpr int kLong = 4;

// 0 for a type that is not an unsigned integer.
int bytes_of_type(int type) {
  switch (type) {
    case 1:
      return 1;
    case kShort:
      return 2;
    case kLong:
    case 13:
      return 4;
    case 16:
    case 18:
      return 8;
    default:
      return 0;
  }
}

}  // namespace

std::optional<TiffDirectory> TiffDirectory::first(Source source) {
  const Bytes head = source(0, 16);
  if (head.size() < 16 || head[0] != head[1] || (head[0] != 'I' && head[0] != 'M')) return std::nullopt;
  TiffDirectory file;
  file.source_ = std::move(source);
  file.order_ = head[0] == 'I' ? ByteOrder::little : ByteOrder::big;
  file.offset_bytes_ = load_number(&head[2], 2, file.order_) == 43 ? 8 : 4;
  return file.at(load_number(&head[file.offset_bytes_], file.offset_bytes_, file.order_));
}

std::optional<TiffDirectory> TiffDirectory::first(const Bytes& file) {
  return first([&file](std::uint64_t offset, std::size_t bytes) {
    const ByteView rest = ByteView(file).subspan(std::min<std::uint64_t>(offset, file.size()));
    const ByteView part = rest.first(std::min(bytes, rest.size()));
    return Bytes(part.begin(), part.end());
  });
}

std::optional<TiffDirectory> TiffDirectory::at(std::uint64_t offset) const {
  const int count_bytes = is_big() ? 8 : 2;
  const std::size_t entry_bytes = 4 + 2 * offset_bytes_;
  const Bytes head = source_(offset, count_bytes);
  if (offset < 8 || std::ssize(head) < count_bytes) return std::nullopt;
  const std::uint64_t count = load_number(head.data(), count_bytes, order_);
  if (count > 0xffff) return std::nullopt;
  const std::uint64_t start = offset + count_bytes;
  const Bytes table = source_(start, count * entry_bytes + offset_bytes_);
  if (table.size() < count * entry_bytes + offset_bytes_) return std::nullopt;

  TiffDirectory directory = *this;
  directory.entries_.clear();
  for (std::size_t at = 0; at < count * entry_bytes; at += entry_bytes) {
    directory.entries_.push_back({static_cast<TiffTag>(load_number(&table[at], 2, order_)),
                                  static_cast<int>(load_number(&table[at + 2], 2, order_)),
                                  load_number(&table[at + 4], offset_bytes_, order_), start + at});
  }
  directory.link_position_ = start + count * entry_bytes;
  directory.next_ = load_number(&table[count * entry_bytes], offset_bytes_, order_);
  return directory;
}

const TiffDirectory::Entry* TiffDirectory::find(TiffTag tag) const {
  const auto found = std::ranges::find(entries_, tag, &Entry::tag);
  return found == entries_.end() ? nullptr : &*found;
}

std::vector<std::uint64_t> TiffDirectory::numbers(TiffTag tag) const {
  const Entry* entry = find(tag);
  const int width = entry == nullptr ? 0 : bytes_of_type(entry->type);
  if (width == 0 || entry->count > UINT32_MAX) return {};
  const std::size_t bytes = entry->count * width;
  Bytes data = source_(entry->position + 4 + offset_bytes_, offset_bytes_);
  if (std::ssize(data) < offset_bytes_) return {};
  if (bytes > data.size()) data = source_(load_number(data.data(), offset_bytes_, order_), bytes);
  if (data.size() < bytes) return {};

  std::vector<std::uint64_t> values(entry->count);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = load_number(&data[i * width], width, order_);
  return values;
}

std::uint64_t TiffDirectory::number(TiffTag tag, std::uint64_t otherwise) const {
  const auto values = numbers(tag);
  return values.empty() ? otherwise : values.front();
}

void TiffDirectory::overwrite(Bytes& file, TiffTag tag, std::uint32_t value, std::uint32_t count) const {
  const Entry* entry = find(tag);
  if (entry == nullptr || is_big()) return;
  // Tags such as the orientation must stay 16 bits wide.
  const bool stays_short = entry->type == kShort && count == 1 && value <= 0xffff;
  std::uint8_t* at = &file[entry->position];
  store_number(at + 2, 2, order_, stays_short ? kShort : kLong);
  store_number(at + 4, 4, order_, count);
  store_number(at + 8, 4, order_, 0);
  store_number(at + 8, stays_short ? 2 : 4, order_, value);
}

}  // namespace pipeline
