#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace pipeline {

// What stat() tells of a file, with links followed.
struct Stamp {
  using Identity = std::pair<dev_t, ino_t>;

  Identity identity;  // Equal for every spelling of a path, and for hard links.
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  // A hash of inode, size and modification time. A rename keeps it, so it can be recorded beforehand.
  std::uint64_t version = 0;
  // Also moves when a program rewrites the file and puts its modification time back.
  std::uint64_t strict_version = 0;
  std::uint64_t modified = 0;  // In nanoseconds.

  bool is_folder() const;
  bool is_regular() const;
};

// Empty, with errno set, when the file is not there.
std::optional<Stamp> stamp_of(const std::string& path);

}  // namespace pipeline
