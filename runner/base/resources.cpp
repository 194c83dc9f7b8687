#include "runner/base/resources.h"

#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "runner/base/file.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

// Empty for a missing file, and for "max" or -1, which mean no limit.
std::optional<std::size_t> read_number(const std::string& path, int position = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= position; ++i) file >> word;
  return file ? parse_number<std::size_t>(word) : std::nullopt;
}

template <typename T>
void tighten(std::optional<T>& limit, std::optional<T> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<double> share(std::optional<std::size_t> quota, std::optional<std::size_t> period) {
  if (!quota || !period || *period == 0) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

void read_group(const std::string& folder, CgroupLimits& limits) {
  for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    tighten(limits.memory_bytes, read_number(folder + name));
  }
  tighten(limits.cores, share(read_number(folder + "/cpu.max"), read_number(folder + "/cpu.max", 1)));
  tighten(limits.cores,
          share(read_number(folder + "/cpu.cfs_quota_us"), read_number(folder + "/cpu.cfs_period_us")));
}

std::size_t available_memory() {
  std::ifstream file("/proc/meminfo");
  for (std::string word; file >> word;) {
    if (std::size_t kibibytes = 0; word == "MemAvailable:" && file >> kibibytes) return kibibytes << 10;
  }
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

// Empty also for 0, by which Slurm means all that the node has.
std::optional<std::size_t> count_in(const char* variable) {
  const char* const text = std::getenv(variable);
  const auto count = parse_number<std::uint32_t>(trim(text == nullptr ? "" : text));
  return count.value_or(0) > 0 ? std::optional<std::size_t>(count) : std::nullopt;
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& membership_file, const std::string& mount) {
  CgroupLimits limits;
  std::ifstream file(membership_file);
  // "4:memory:/a/b" in version 1, where each set of controllers has its own mount; "0::/a/b" in version 2.
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    // A container may have its own group mounted as the root, so the walk goes all the way up.
    for (std::string_view path = group;; path = folder_of(path)) {
      read_group(join_path(mount, controllers).append(path), limits);
      if (path.size() <= 1) break;
    }
  }
  return limits;
}

CgroupLimits read_process_limits() {
  CgroupLimits limits = read_cgroup_limits();
  auto cores = count_in("SLURM_CPUS_PER_TASK");
  if (!cores) cores = count_in("SLURM_CPUS_ON_NODE");
  tighten(limits.cores, share(cores, 1));

  auto mebibytes = count_in("SLURM_MEM_PER_NODE");
  if (const auto each = count_in("SLURM_MEM_PER_CPU"); each && !mebibytes)
    mebibytes = *each * cores.value_or(1);
  if (mebibytes) tighten(limits.memory_bytes, std::optional(*mebibytes << 20));
  return limits;
}

int default_threads(const CgroupLimits& limits) {
  const double cores = tbb::info::default_concurrency();
  return static_cast<int>(std::clamp(std::ceil(limits.cores.value_or(cores)), 1.0, cores));
}

std::size_t usable_memory(const CgroupLimits& limits) {
  const std::size_t available = available_memory();
  return std::min(available, limits.memory_bytes.value_or(available));
}

std::size_t default_memory_budget(const CgroupLimits& limits) { return usable_memory(limits) / 2; }

}  // namespace pipeline
