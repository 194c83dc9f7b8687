#include "runner/array_io/mat_elements.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <new>

namespace pipeline {
namespace {

constexpr std::size_t kHeaderBytes = 128;
constexpr std::uint64_t kVersion5 = 0x100;
constexpr std::uint64_t kCompressed = 15;

void check_stream(const InputFile& file, std::uint64_t start, std::uint64_t end) {
  constexpr std::size_t kBlockBytes = 1 << 16;
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  Bytes input;
  Bytes ignored(kBlockBytes);
  int status = Z_OK;
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      input = file.read_some(start, std::min<std::uint64_t>(kBlockBytes, end - start));
      start += input.size();
      stream.next_in = input.data();
      stream.avail_in = input.size();
    }
    stream.next_out = ignored.data();
    stream.avail_out = ignored.size();
    status = ::inflate(&stream, Z_NO_FLUSH);
  }
  if (status != Z_STREAM_END) throw IoError("damaged MAT file: a compressed variable does not decode");
}

}  // namespace

void check_mat_elements(const InputFile& file, MatCheck check) {
  const Bytes header = file.read_some(0, kHeaderBytes);
  if (!text_of(header).starts_with("MATLAB ")) return;
  if (header.size() < kHeaderBytes) throw_cut_off();
  const ByteOrder order = header.back() == 'M' ? ByteOrder::little : ByteOrder::big;
  if (load_number(&header[kHeaderBytes - 4], 2, order) != kVersion5) return;
  for (std::uint64_t at = kHeaderBytes; at < file.size();) {
    std::array<std::uint8_t, 8> tag{};
    file.read(at, tag.data(), tag.size());
    const std::uint64_t start = at + tag.size();
    at = start + load_number(&tag[4], 4, order);
    if (at > file.size()) throw_cut_off();
    if (check == MatCheck::checksums && load_number(tag.data(), 4, order) == kCompressed)
      check_stream(file, start, at);
  }
}

}  // namespace pipeline
