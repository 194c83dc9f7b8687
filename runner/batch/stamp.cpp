#include "runner/batch/stamp.h"

#include <sys/stat.h>

#include "runner/base/hash.h"

namespace pipeline {
namespace {

std::uint64_t nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

bool Stamp::is_folder() const { return S_ISDIR(mode); }
bool Stamp::is_regular() const { return S_ISREG(mode); }

std::optional<Stamp> stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.empty() ? "." : path.c_str(), &status) != 0) return std::nullopt;
  // The device's number is left out: it differs between the hosts that mount one file system.
  const std::uint64_t version =
      hash_numbers({status.st_ino, static_cast<std::uint64_t>(status.st_size), nanoseconds(status.st_mtim)});
  return Stamp{{status.st_dev, status.st_ino},
               status.st_mode,
               status.st_uid,
               status.st_gid,
               version,
               hash_numbers({version, nanoseconds(status.st_ctim)}),
               nanoseconds(status.st_mtim)};
}

}  // namespace pipeline
