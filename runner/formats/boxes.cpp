#include "runner/formats/boxes.h"

#include <algorithm>

namespace pipeline {

std::vector<Box> list_boxes(const InputFile& file, std::uint64_t start, std::uint64_t end) {
  std::vector<Box> boxes;
  while (start < end) {
    const Bytes head = file.read_some(start, 16);
    if (head.size() < 8) break;
    // A length of 1 is followed by a longer one, and 0 means "to the end".
    std::uint64_t length = load_number(head.data(), 4, ByteOrder::big);
    const std::size_t head_bytes = length == 1 ? 16 : 8;
    if (head.size() < head_bytes) break;
    if (length <= 1) length = length == 1 ? load_number(&head[8], 8, ByteOrder::big) : end - start;
    const std::string type(text_of(head).substr(4, 4));
    if (length < head_bytes || length > end - start ||
        std::ranges::any_of(type, [](char c) { return c < ' '; }))
      break;
    boxes.push_back({type, start + head_bytes, start + length});
    start += length;
  }
  return boxes;
}

}  // namespace pipeline
