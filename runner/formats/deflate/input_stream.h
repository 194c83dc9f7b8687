#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runner/formats/file_io.h"

struct z_stream_s;

namespace pipeline {

// A part of a file, read from start to end. Every failure throws IoError.
class InputStream {
 public:
  // A compressed part is in zlib's or gzip's format, and may be several streams in a row.
  InputStream(const InputFile& file, std::uint64_t start, std::uint64_t end, bool is_compressed);

  // The most that a part of its size can hold.
  std::uint64_t most_bytes() const { return most_bytes_; }

  void read(std::span<std::uint8_t> data);
  // Reads what is left, since the checksum comes last. Returns whether any of it is not zero.
  bool finish();

 private:
  struct EndInflating {
    void operator()(z_stream_s* stream) const;
  };

  // Gives 0 only at the end.
  std::size_t read_some(std::span<std::uint8_t> data);
  std::size_t inflate_some(std::span<std::uint8_t> data);

  const InputFile& file_;
  std::uint64_t position_;
  std::uint64_t end_;
  std::uint64_t most_bytes_;
  std::unique_ptr<z_stream_s, EndInflating> stream_;
  Bytes compressed_;
  bool is_between_streams_ = false;
};

}  // namespace pipeline
