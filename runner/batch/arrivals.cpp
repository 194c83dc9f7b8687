#include "runner/batch/arrivals.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

namespace pipeline {
namespace {

constexpr std::chrono::seconds kTimeToSettle(1);

// The kernel grants no read lease on such a file. It tells only the file's owner, and a network file system
// also refuses for reasons of its own.
bool is_open_for_writing(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  constexpr std::array<std::uint32_t, 4> kRemote{NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, 0xff534d42, 0xfe534d42};
  struct statfs system{};
  const bool is_local = fstatfs(file, &system) == 0 &&
                        std::ranges::count(kRemote, static_cast<std::uint32_t>(system.f_type)) == 0;
  // A writer that comes during the lease sends a signal. This one is ignored.
  fcntl(file, F_SETSIG, SIGURG);
  const bool is_refused = is_local && fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  close(file);
  return is_refused;
}

}  // namespace

void Arrivals::start_look(Time now) {
  now_ = now;
  earlier_ = std::exchange(seen_, {});
  waiting_ = 0;
}

bool Arrivals::is_complete(const WorkItem& item) {
  const auto found = earlier_.find(item.input.path);
  const bool is_same = found != earlier_.end() && found->second.version == item.stamp.strict_version;
  // A long listing may reach this file well after the look began.
  Sighting sighting =
      is_same ? found->second : Sighting{item.stamp.strict_version, std::chrono::steady_clock::now()};
  if (!sighting.is_complete && now_ - sighting.since >= kTimeToSettle)
    sighting.is_complete = !item.stamp.is_regular() || !is_open_for_writing(item.input.path);
  seen_[item.input.path] = sighting;
  waiting_ += sighting.is_complete ? 0 : 1;
  return sighting.is_complete;
}

std::chrono::duration<double> Arrivals::unchanged_for(const WorkItem& item) const {
  return now_ - seen_.at(item.input.path).since;
}

}  // namespace pipeline
