#include "runner/chain/span.h"

#include <array>
#include <atomic>

#ifdef PIPELINE_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace pipeline {
namespace {

const std::string& this_thread_track() {
  static std::atomic<int> threads{0};
  thread_local const std::string track = "thread " + std::to_string(threads++);
  return track;
}

}  // namespace

const char* name_of(Phase phase) {
  constexpr std::array kNames{"read", "upload", "filter", "download", "write"};
  return kNames.at(static_cast<std::size_t>(phase));
}

#ifdef PIPELINE_WITH_CUDA
ProfilerRange::ProfilerRange(Phase phase) { nvtxRangePushA(name_of(phase)); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }
#else
ProfilerRange::ProfilerRange(Phase /*phase*/) {}
ProfilerRange::~ProfilerRange() = default;
#endif

ScopedSpan::ScopedSpan(std::vector<Span>& spans, Phase phase)
    : range_(phase), spans_(spans), index_(spans.size()) {
  spans.push_back({phase, Clock::now(), {}, this_thread_track()});
}

ScopedSpan::~ScopedSpan() { spans_[index_].end = Clock::now(); }

}  // namespace pipeline
