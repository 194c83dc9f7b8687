#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "runner/base/file.h"
#include "runner/base/io_error.h"
#include "runner/frame/buffers.h"

// A File as formats use it: every failure is an IoError, which leaves the file's name to the caller.
namespace pipeline {

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  // A read past the end throws.
  void read(std::uint64_t offset, void* data, std::size_t bytes) const;
  // Up to `bytes`, fewer at the end of the file.
  Bytes read_some(std::uint64_t offset, std::size_t bytes) const;
  HostBuffer read_all(HostPool& pool) const;

 private:
  std::filesystem::path path_;
  File file_;
  std::uint64_t size_ = 0;
};

// Whether these bytes only fill a block or end a line.
bool is_padding(ByteView bytes);

// The file is whole only once close() has returned.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  void append(ByteView bytes) { write_at(size_, bytes); }
  void write_at(std::uint64_t offset, ByteView bytes);
  void close();

 private:
  std::filesystem::path path_;
  File file_;
  std::uint64_t size_ = 0;
};

}  // namespace pipeline
