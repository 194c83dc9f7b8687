#include "cuda/backend/short_turns.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace pipeline {

void ask_for_short_turns() {
  // Linux's sched_attr, which glibc declares only since 2.41.
  struct {
    std::uint32_t size;
    std::uint32_t policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_nanoseconds;
    std::uint64_t deadline;
    std::uint64_t period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime_nanoseconds = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace pipeline
