#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace pipeline {

struct CgroupLimits {
  std::optional<double> cores;
  std::optional<std::size_t> memory_bytes;
};

// The tightest limits on this process's control groups and their parents, version 1 or 2.
CgroupLimits read_cgroup_limits(const std::string& membership_file = "/proc/self/cgroup",
                                const std::string& mount = "/sys/fs/cgroup");

// One for each core that the affinity mask and the control group allow.
int default_threads(const CgroupLimits& limits);
// What the machine has available, or the control group's limit if that is less.
std::size_t usable_memory(const CgroupLimits& limits);
// Half of that.
std::size_t default_memory_budget(const CgroupLimits& limits);

}  // namespace pipeline
