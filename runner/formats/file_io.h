#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "runner/base/io_error.h"
#include "runner/frame/buffers.h"

namespace pipeline {

// Every failure throws IoError, a read past the end too.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, void* data, std::size_t bytes) const;
  // Up to `bytes`, fewer at the end of the file.
  Bytes read_some(std::uint64_t offset, std::size_t bytes) const;
  HostBuffer read_all(HostPool& pool) const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

// Every failure throws IoError. The file is whole only once close() has returned.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  void append(ByteView bytes) { write_at(size_, bytes); }
  void write_at(std::uint64_t offset, ByteView bytes);
  void close();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace pipeline
