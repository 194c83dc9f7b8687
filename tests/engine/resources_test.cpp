#include "runner/base/resources.h"

#include "runner/base/file.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

TEST_CASE("cgroup version 2: the tightest limit of the group and its parents counts") {
  const ScratchFolder root;
  write_file(root / "self", "0::/jobs/42\n");
  write_file(root / "fs/jobs/memory.max", "1073741824\n");
  write_file(root / "fs/jobs/cpu.max", "max 100000\n");
  write_file(root / "fs/jobs/42/memory.max", "max\n");
  write_file(root / "fs/jobs/42/cpu.max", "50000 100000\n");
  const CgroupLimits limits = read_cgroup_limits(root / "self", root / "fs");
  CHECK(limits.memory_bytes == std::size_t{1} << 30);
  CHECK(limits.cores == 0.5);
  CHECK(default_threads(limits) == 1);
  CHECK(default_memory_budget({.memory_bytes = 64 << 20}) == 32 << 20);
}

TEST_CASE("cgroup version 1, in a container that has its own group as the root") {
  const ScratchFolder root;
  write_file(root / "self", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n");
  write_file(root / "fs/memory/memory.limit_in_bytes", "536870912\n");
  write_file(root / "fs/cpu,cpuacct/cpu.cfs_quota_us", "250000\n");
  write_file(root / "fs/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CgroupLimits limits = read_cgroup_limits(root / "self", root / "fs");
  CHECK(limits.memory_bytes == std::size_t{1} << 29);
  CHECK(limits.cores == 2.5);

  write_file(root / "fs/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  limits = read_cgroup_limits(root / "self", root / "fs");
  CHECK_FALSE(limits.cores);
}

}  // namespace
}  // namespace pipeline
