#include "runner/formats/mat/mat_elements.h"

#include <array>

#include "runner/formats/deflate/input_stream.h"

namespace pipeline {
namespace {

constexpr std::size_t kMatHeaderBytes = 128;
constexpr std::uint64_t kVersion5 = 0x100;
constexpr std::uint64_t kCompressed = 15;

}  // namespace

void check_mat_elements(const InputFile& file, MatCheck check) {
  const Bytes header = file.read_some(0, kMatHeaderBytes);
  if (!text_of(header).starts_with("MATLAB ")) return;
  if (header.size() < kMatHeaderBytes) throw_cut_off();
  const ByteOrder order = header.back() == 'M' ? ByteOrder::little : ByteOrder::big;
  if (load_number(&header[kMatHeaderBytes - 4], 2, order) != kVersion5) return;
  for (std::uint64_t at = kMatHeaderBytes; at < file.size();) {
    std::array<std::uint8_t, 8> tag{};
    file.read(at, tag.data(), tag.size());
    const std::uint64_t start = at + tag.size();
    at = start + load_number(&tag[4], 4, order);
    if (at > file.size()) throw_cut_off();
    if (check == MatCheck::checksums && load_number(tag.data(), 4, order) == kCompressed)
      InputStream(file, start, at, true).finish();
  }
}

}  // namespace pipeline
