#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace pipeline {

// Throws std::system_error for errno: "cannot <action> '<path>': <cause>".
[[noreturn]] void throw_errno(std::string_view action, const std::string& path);

// An open file descriptor. Every failure throws std::system_error and names the path.
class File {
 public:
  File(std::string path, int open_flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  // Up to the end of the file, or `at_most` bytes.
  std::string read(std::size_t at_most = std::numeric_limits<std::size_t>::max()) const;
  void write(std::string_view bytes) const;
  // Returns how many bytes were there: fewer than asked only at the end of the file.
  std::size_t read_at(std::uint64_t offset, void* data, std::size_t bytes) const;
  void write_at(std::uint64_t offset, const void* data, std::size_t bytes) const;
  // Empty for anything but a regular file.
  std::optional<std::uint64_t> size() const;
  // Unlike the destructor, it reports an error: network file systems tell of a full disk only here.
  void close();
  // Returns once the content, or a folder's list of names, is on the disk.
  void sync() const;

 private:
  std::string path_;
  int descriptor_;
};

std::string read_file(const std::string& path);
// Makes the folders on the way.
void write_file(const std::string& path, std::string_view bytes);

// Paths as plain strings: a batch holds several for each of its files, and std::filesystem::path is heavy.
std::string join_path(std::string_view folder, std::string_view name);
std::string_view folder_of(std::string_view path);  // Empty for a bare name.
std::string_view file_name_of(std::string_view path);
std::string_view extension_of(std::string_view path);  // Without the dot: "png", "nii.gz".
std::string_view without_extension(std::string_view path);

// Absolute, with links resolved as far as the path exists, and no slash at the end.
std::string real_path(std::string_view path);
// Short, for messages: "configs/../out/a.png" is "out/a.png".
std::string display_path(std::string_view path);
// The same, printable and between single quotes.
std::string quoted_path(std::string_view path);

}  // namespace pipeline
