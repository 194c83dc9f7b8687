#include "runner/formats/deflate/input_stream.h"

#include <zlib.h>

#include <algorithm>
#include <new>

namespace pipeline {
namespace {

constexpr std::size_t kBlockBytes = 1 << 16;
constexpr std::size_t kMostAtOnce = 1 << 30;  // zlib counts in 32 bits.
constexpr std::uint64_t kBestDeflateRatio = 1032;
constexpr int kEitherHeader = 32;

}  // namespace

InputStream::InputStream(const InputFile& file, std::uint64_t start, std::uint64_t end, bool is_compressed)
    : file_(file),
      position_(start),
      end_(end),
      most_bytes_((end - start) * (is_compressed ? kBestDeflateRatio : 1)) {
  if (!is_compressed) return;
  stream_.reset(new z_stream{});
  if (inflateInit2(stream_.get(), MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
}

void InputStream::EndInflating::operator()(z_stream_s* stream) const {
  inflateEnd(stream);
  delete stream;
}

void InputStream::read(std::span<std::uint8_t> data) {
  while (!data.empty()) {
    const std::size_t count = read_some(data.first(std::min(data.size(), kMostAtOnce)));
    if (count == 0) throw_cut_off();
    data = data.subspan(count);
  }
}

bool InputStream::finish() {
  bool has_data = false;
  Bytes rest(kBlockBytes);
  while (const std::size_t count = read_some(rest))
    has_data = has_data || std::ranges::any_of(std::span(rest).first(count), std::identity());
  return has_data;
}

std::size_t InputStream::read_some(std::span<std::uint8_t> data) {
  if (stream_) return inflate_some(data);
  const std::size_t count = std::min<std::uint64_t>(data.size(), end_ - position_);
  file_.read(position_, data.data(), count);
  position_ += count;
  return count;
}

std::size_t InputStream::inflate_some(std::span<std::uint8_t> data) {
  z_stream& stream = *stream_;
  stream.next_out = data.data();
  stream.avail_out = data.size();
  while (stream.avail_out == data.size()) {
    if (stream.avail_in == 0) {
      compressed_ = file_.read_some(position_, std::min<std::uint64_t>(kBlockBytes, end_ - position_));
      position_ += compressed_.size();
      stream.next_in = compressed_.data();
      stream.avail_in = compressed_.size();
    }
    if (is_between_streams_ && (stream.avail_in == 0 || *stream.next_in == 0)) break;  // Zeros are padding.
    const int status = ::inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw_cut_off();
    if (status != Z_OK && status != Z_STREAM_END) throw IoError("its compressed data is damaged");
    is_between_streams_ = status == Z_STREAM_END;
    if (is_between_streams_) inflateReset(&stream);
  }
  return data.size() - stream.avail_out;
}

}  // namespace pipeline
