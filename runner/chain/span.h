#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace pipeline {

using Clock = std::chrono::steady_clock;

enum class Phase : std::uint8_t { read, upload, filter, download, write };

const char* name_of(Phase phase);

// A stretch of one file's time, for the summary, the report and the trace.
struct Span {
  Phase phase = Phase::read;
  Clock::time_point start;
  Clock::time_point end;
  std::string track;  // The thread or stream: "cuda:0 stream 2".
};

// Marks its lifetime as an NVTX range in builds with CUDA.
class ProfilerRange {
 public:
  explicit ProfilerRange(Phase phase);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

// Appends its lifetime to `spans`, on the calling thread's track.
class ScopedSpan {
 public:
  ScopedSpan(std::vector<Span>& spans, Phase phase);
  ScopedSpan(const ScopedSpan&) = delete;
  ScopedSpan& operator=(const ScopedSpan&) = delete;
  ~ScopedSpan();

 private:
  ProfilerRange range_;
  std::vector<Span>& spans_;
  std::size_t index_;
};

}  // namespace pipeline
