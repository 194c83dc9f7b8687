#include "runner/formats/tiff/tiff_directory.h"

#include <algorithm>
#include <array>
#include <utility>

namespace pipeline {
namespace {

bool is_unsigned(TiffType type) {
  using enum TiffType;
  return type == uint8 || type == uint16 || type == uint32 || type == uint64 || type == directory32 ||
         type == directory64;
}

}  // namespace

int size_of(TiffType type) {
  constexpr std::array kSizes = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  const auto index = static_cast<std::size_t>(type);
  return index < kSizes.size() ? kSizes[index] : 0;
}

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
    Entry entry = {static_cast<TiffTag>(load_number(&table[at], 2, order_)),
                   static_cast<TiffType>(load_number(&table[at + 2], 2, order_)),
                   load_number(&table[at + 4], offset_bytes_, order_), start + at};
    entry.values_bytes = std::min<std::uint64_t>(entry.count, UINT32_MAX) * size_of(entry.type);
    // Values that fit stand in the place of their offset.
    const std::size_t last_word = at + 4 + offset_bytes_;
    const bool fit = std::cmp_less_equal(entry.values_bytes, offset_bytes_);
    entry.values_position = fit ? start + last_word : load_number(&table[last_word], offset_bytes_, order_);
    directory.entries_.push_back(entry);
  }
  directory.link_position_ = start + count * entry_bytes;
  directory.next_ = load_number(&table[count * entry_bytes], offset_bytes_, order_);
  return directory;
}

const TiffDirectory::Entry* TiffDirectory::find(TiffTag tag) const {
  const auto found = std::ranges::find(entries_, tag, &Entry::tag);
  return found == entries_.end() ? nullptr : &*found;
}

Bytes TiffDirectory::values(const Entry& entry) const {
  Bytes data = source_(entry.values_position, entry.values_bytes);
  return data.size() == entry.values_bytes ? data : Bytes();
}

std::vector<std::uint64_t> TiffDirectory::numbers(TiffTag tag) const {
  const Entry* entry = find(tag);
  if (entry == nullptr || !is_unsigned(entry->type)) return {};
  const int width = size_of(entry->type);
  const Bytes data = values(*entry);
  std::vector<std::uint64_t> result;
  for (std::size_t at = 0; at < data.size(); at += width)
    result.push_back(load_number(&data[at], width, order_));
  return result;
}

std::uint64_t TiffDirectory::number(TiffTag tag, std::uint64_t otherwise) const {
  const auto values = numbers(tag);
  return values.empty() ? otherwise : values.front();
}

void TiffDirectory::erase(Bytes& file, TiffTag tag) const {
  const Entry* entry = find(tag);
  if (entry == nullptr || is_big()) return;
  constexpr std::size_t kEntryBytes = 12;
  std::copy(file.data() + entry->position + kEntryBytes, file.data() + link_position_ + 4,
            file.data() + entry->position);
  store_number(&file[entries_.front().position - 2], 2, order_, entries_.size() - 1);
}

void TiffDirectory::overwrite(Bytes& file, TiffTag tag, std::uint32_t value) const {
  const Entry* entry = find(tag);
  if (entry == nullptr || is_big()) return;
  // Tags such as the orientation must stay 16 bits wide.
  const bool stays_short = entry->type == TiffType::uint16 && value <= 0xffff;
  std::uint8_t* at = &file[entry->position];
  store_number(at + 2, 2, order_,
               static_cast<std::uint64_t>(stays_short ? TiffType::uint16 : TiffType::uint32));
  store_number(at + 4, 4, order_, 1);
  store_number(at + 8, 4, order_, 0);
  store_number(at + 8, stays_short ? 2 : 4, order_, value);
}

}  // namespace pipeline
