#include "runner/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "runner/base/regular_file.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

// errno has no value for this.
class NotRegular final : public std::error_category {
 public:
  const char* name() const noexcept override { return "file"; }
  std::string message(int /*code*/) const override { return "not a regular file"; }
};

}  // namespace

void throw_errno(std::string_view action, const std::string& path) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          std::string("cannot ").append(action) + " " + quoted_path(path));
}

File::File(std::string path, int open_flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), open_flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_errno("open", path_);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::string File::read(std::size_t at_most) const {
  constexpr std::size_t kPiece = std::size_t{64} << 10;
  std::string bytes;
  while (bytes.size() < at_most) {
    const std::size_t size = bytes.size();
    bytes.resize(size + std::min(kPiece, at_most - size));
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, &bytes[size], bytes.size() - size));
    if (count < 0) throw_errno("read", path_);
    bytes.resize(size + count);
    if (count == 0) break;
  }
  return bytes;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw_errno("write", path_);
    bytes.remove_prefix(count);
  }
}

std::size_t File::read_at(std::uint64_t offset, void* data, std::size_t bytes) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, static_cast<char*>(data) + done, bytes - done, static_cast<off_t>(offset + done)));
    if (count < 0) throw_errno("read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write_at(std::uint64_t offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_, static_cast<const char*>(data) + done,
                                                    bytes - done, static_cast<off_t>(offset + done)));
    if (count < 0) throw_errno("write", path_);
    done += count;
  }
}

std::optional<std::uint64_t> File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_errno("write", path_);
}

void File::sync() const {
  // EINVAL: this file system has nothing to flush for a folder.
  if (fsync(descriptor_) != 0 && errno != EINVAL) throw_errno("flush", path_);
}

std::unique_ptr<File> open_regular_file(const std::string& path) {
  static const NotRegular not_regular;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  auto file = std::make_unique<File>(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file->size()) throw std::system_error(1, not_regular, "cannot read " + quoted_path(path));
  return file;
}

std::string read_file(const std::string& path) { return open_regular_file(path)->read(); }

void write_file(const std::string& path, std::string_view bytes) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(folder_of(path), reported_by_open);
  File(path, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  std::string path(folder);
  if (!path.ends_with('/') && !name.empty()) path += '/';
  return path.append(name);
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view extension_of(std::string_view path) {
  const std::string_view name = file_name_of(path);
  constexpr std::string_view kDouble = ".nii.gz";
  const std::size_t start = name.size() - std::min(name.size(), kDouble.size());
  const std::size_t dot = start > 0 && to_lower(name.substr(start)) == kDouble ? start : name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? "" : name.substr(dot + 1);
}

std::string_view without_extension(std::string_view path) {
  const std::size_t size = extension_of(path).size();
  return size == 0 ? path : path.substr(0, path.size() - size - 1);
}

std::string real_path(std::string_view path) {
  // One part at a time: in "new/../link", the link counts although "new" does not exist yet.
  std::filesystem::path real;
  for (const auto& part : std::filesystem::absolute(path.empty() ? "." : path)) {
    if (part == "..") {
      real = real.parent_path();
    } else if (!part.empty() && part != ".") {
      real /= part;
      std::error_code error;
      if (!std::filesystem::is_symlink(real, error)) continue;
      const auto target = std::filesystem::canonical(real, error);
      if (!error) real = target;
    }
  }
  return real;
}

std::string display_path(std::string_view path) {
  return path.empty() ? "." : std::filesystem::path(path).lexically_normal();
}

std::string quoted_path(std::string_view path) { return in_quotes(display_path(path)); }

}  // namespace pipeline
