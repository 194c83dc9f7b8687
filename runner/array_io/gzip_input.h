#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

struct gzFile_s;

namespace pipeline {

// A file that is read from start to end, and inflated if it is gzipped. Every failure throws IoError.
class GzipInput {
 public:
  explicit GzipInput(const std::filesystem::path& path);
  GzipInput(const GzipInput&) = delete;
  GzipInput& operator=(const GzipInput&) = delete;
  ~GzipInput();

  // The most that a file of its size can hold.
  std::uint64_t most_bytes() const { return most_bytes_; }

  // Fewer bytes at the end.
  std::size_t read_some(std::span<std::uint8_t> data);
  void read(std::span<std::uint8_t> data);
  // Reads what is left, since the checksum comes last. Returns whether any of it is not zero.
  bool finish();

 private:
  gzFile_s* file_ = nullptr;
  std::uint64_t most_bytes_;
};

}  // namespace pipeline
