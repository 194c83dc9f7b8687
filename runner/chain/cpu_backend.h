#pragma once

#include <memory>

#include "runner/chain/backend.h"

namespace pipeline {

enum class CpuCode : std::uint8_t {
  fast,
  plain,  // Each stage's defining arithmetic, pixel by pixel: what the tests hold the fast paths to.
};

// Runs a job inside submit(), spread over the caller's TBB arena.
std::unique_ptr<Backend> make_cpu_backend(HostPool& pool, CpuCode code = CpuCode::fast);

}  // namespace pipeline
