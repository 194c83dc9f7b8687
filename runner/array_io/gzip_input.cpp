#include "runner/array_io/gzip_input.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "runner/io/file.h"

namespace pipeline {

GzipInput::GzipInput(const std::filesystem::path& path) : most_bytes_(InputFile(path).size()) {
  constexpr unsigned kBufferBytes = 1 << 16;
  constexpr std::uint64_t kBestDeflateRatio = 1032;
  file_ = gzopen(path.c_str(), "rbe");
  if (file_ == nullptr) throw IoError("cannot open: " + std::generic_category().message(errno));
  gzbuffer(file_, kBufferBytes);
  if (gzdirect(file_) == 0) most_bytes_ *= kBestDeflateRatio;
}

GzipInput::~GzipInput() { gzclose(file_); }

std::size_t GzipInput::read_some(std::span<std::uint8_t> data) {
  const std::size_t count = gzfread(data.data(), 1, data.size(), file_);
  int error = Z_OK;
  gzerror(file_, &error);
  if (error == Z_BUF_ERROR) throw_cut_off();
  if (error == Z_ERRNO) throw IoError("cannot read: " + std::generic_category().message(errno));
  if (error != Z_OK) throw IoError("damaged gzip data");
  return count;
}

void GzipInput::read(std::span<std::uint8_t> data) {
  if (read_some(data) < data.size()) throw_cut_off();
}

bool GzipInput::finish() {
  bool has_data = false;
  Bytes rest(1 << 12);
  while (const std::size_t count = read_some(rest)) {
    has_data |=
        std::ranges::any_of(std::span(rest).first(count), [](std::uint8_t byte) { return byte != 0; });
  }
  // zlib learns of a missing checksum only when asked for more after the end.
  gzclearerr(file_);
  read_some(rest);
  return has_data;
}

}  // namespace pipeline
