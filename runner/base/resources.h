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

// Those, and what Slurm has granted the job, which not every cluster enforces.
CgroupLimits read_process_limits();

// One for each core that the affinity mask and the limits allow.
int default_threads(const CgroupLimits& limits);
// What the machine has available, or the limit if that is less.
std::size_t usable_memory(const CgroupLimits& limits);
// Half of that.
std::size_t default_memory_budget(const CgroupLimits& limits);

}  // namespace pipeline
