#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runner/chain/findings.h"
#include "runner/engine/source.h"

namespace pipeline {

// A source's frame, and what has been made of it so far. It lasts while some window holds it. Thread-safe.
class CachedFrame {
 public:
  // One segment of the chain on one of the engine's backends.
  struct Slot {
    std::size_t backend = 0;
    std::size_t segment = 0;
    auto operator<=>(const Slot&) const = default;
  };

  struct SegmentResult {
    std::vector<std::shared_ptr<FrameBuffer>> kept;
    Findings findings;
  };

  enum class Claim : std::uint8_t { granted, taken, done };

  explicit CachedFrame(std::unique_ptr<SourceFrame> source) : source_(std::move(source)) {}

  SourceFrame& source() const { return *source_; }
  // The first call asks the source, and others wait for it.
  const FrameDescription& description();
  // Likewise. Each call adds the warnings of the reading to `warnings`.
  std::shared_ptr<FrameBuffer> samples(std::span<const Encoding> accepted, Warnings& warnings);

  // Whoever is granted a slot computes it, and must then call settle().
  Claim claim(Slot slot);
  // Without a result, the slot is free to be claimed again.
  void settle(Slot slot, std::optional<SegmentResult> result);
  // Calls `resume` once the slot is no longer taken, which may be at once.
  void when_settled(Slot slot, std::function<void()> resume);
  // Of a slot that is done.
  const SegmentResult& result(Slot slot);

 private:
  struct Entry {
    std::optional<SegmentResult> result;
    std::vector<std::function<void()>> waiting;
  };

  std::unique_ptr<SourceFrame> source_;
  // A mutex for each, so that a frame can be described while it is being read.
  std::mutex describing_;
  std::optional<FrameDescription> description_;
  std::mutex reading_;
  std::shared_ptr<FrameBuffer> samples_;
  Warnings warnings_;
  std::mutex claiming_;
  std::map<Slot, Entry> entries_;
};

// Lets different sources share frames by name. Each is kept until its last expected reader has it.
// Thread-safe.
class FrameCache {
 public:
  // Once for each later take(), and before the first.
  void expect(const std::string& name);
  // A frame that was not expected is made anew.
  std::shared_ptr<CachedFrame> take(const std::string& name,
                                    const std::function<std::unique_ptr<SourceFrame>()>& make);

 private:
  struct Entry {
    int readers_left = 0;
    std::shared_ptr<CachedFrame> frame;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace pipeline
