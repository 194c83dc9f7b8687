#include "runner/formats/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace pipeline {
namespace {

[[noreturn]] void throw_errno(const char* action) {
  throw IoError(std::string(action) + ": " + std::generic_category().message(errno));
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw_errno("cannot open");
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw IoError("not a regular file");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(std::uint64_t offset, void* data, std::size_t bytes) const {
  if (offset > size_ || bytes > size_ - offset) throw_cut_off();
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (count == 0) throw_cut_off();
    if (count < 0 && errno != EINTR) throw_errno("cannot read");
    done += std::max<ssize_t>(count, 0);
  }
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

OutputFile::OutputFile(const std::filesystem::path& path)
    : path_(path), descriptor_(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_errno("cannot create");
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::write_at(std::uint64_t offset, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("cannot write");
    bytes = bytes.subspan(count);
    offset += count;
  }
  size_ = std::max(size_, offset);
}

void OutputFile::close() {
  // Network file systems report a full disk here.
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_errno("cannot write");
}

}  // namespace pipeline
