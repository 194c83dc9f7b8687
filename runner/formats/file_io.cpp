#include "runner/formats/file_io.h"

#include <fcntl.h>

#include <algorithm>
#include <string>
#include <system_error>

namespace pipeline {
namespace {

template <typename Call>
auto with_io_error(const char* action, const Call& call) {
  try {
    return call();
  } catch (const std::system_error& error) {
    throw IoError(std::string(action) + ": " + error.code().message());
  }
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    : path_(path), file_(with_io_error("cannot open", [&] { return File(path, O_RDONLY | O_NONBLOCK); })) {
  const auto size = file_.size();
  if (!size) throw IoError("not a regular file");
  size_ = *size;
}

void InputFile::read(std::uint64_t offset, void* data, std::size_t bytes) const {
  if (offset > size_ || bytes > size_ - offset) throw_cut_off();
  if (with_io_error("cannot read", [&] { return file_.read_at(offset, data, bytes); }) < bytes)
    throw_cut_off();
}

Bytes InputFile::read_some(std::uint64_t offset, std::size_t bytes) const {
  if (offset >= size_) return {};
  Bytes result(std::min<std::uint64_t>(bytes, size_ - offset));
  read(offset, result.data(), result.size());
  return result;
}

HostBuffer InputFile::read_all(HostPool& pool) const {
  HostBuffer buffer = pool.allocate(size_);
  read(0, buffer.data(), size_);
  return buffer;
}

bool is_padding(ByteView bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) {
    return byte == 0 || byte == 0xff || byte == ' ' || byte == '\n' || byte == '\r';
  });
}

OutputFile::OutputFile(const std::filesystem::path& path)
    : path_(path),
      file_(with_io_error("cannot create", [&] { return File(path, O_WRONLY | O_CREAT | O_TRUNC); })) {}

void OutputFile::write_at(std::uint64_t offset, ByteView bytes) {
  with_io_error("cannot write", [&] { file_.write_at(offset, bytes.data(), bytes.size()); });
  size_ = std::max(size_, offset + bytes.size());
}

void OutputFile::close() {
  with_io_error("cannot write", [&] { file_.close(); });
}

}  // namespace pipeline
