#pragma once

// A source and a sink for frames in memory.

#include <cstring>
#include <map>
#include <stdexcept>

#include "runner/engine/engine.h"
#include "runner/frame/buffers.h"

namespace pipeline::testing {

using Clip = std::map<int, const Picture*>;  // By frame number; there may be gaps.

class MemoryFrame final : public SourceFrame {
 public:
  MemoryFrame(const Picture& picture, int its_number, HostPool& pool)
      : number(its_number), picture_(picture), pool_(pool) {}

  std::uint64_t image_key() const override { return number; }
  FrameDescription describe() override { return description_of(picture_.format); }
  Picture read(std::span<const Encoding> /*accepted*/, Warnings& /*warnings*/) override {
    Picture copy = allocate_picture(picture_.format, pool_);
    std::memcpy(copy.bytes.data(), picture_.bytes.data(), copy.bytes.size());
    return copy;
  }

  int number;

 private:
  const Picture& picture_;
  HostPool& pool_;
};

class ClipSource final : public SequenceSource {
 public:
  ClipSource(const Clip& clip, HostPool& pool) {
    for (const auto& [number, picture] : clip)
      frames_[number] = std::make_shared<CachedFrame>(std::make_unique<MemoryFrame>(*picture, number, pool));
    next_ = frames_.begin();
  }

  std::optional<FrameWindow> next() override {
    if (next_ == frames_.end()) return std::nullopt;
    FrameWindow window{next_->second};
    for (const auto& [number, frame] : frames_) {
      if (number != next_->first) window.neighbours.push_back({number - next_->first, frame});
    }
    ++next_;
    return window;
  }

 private:
  std::map<int, std::shared_ptr<CachedFrame>> frames_;
  std::map<int, std::shared_ptr<CachedFrame>>::iterator next_;
};

// The outputs of the frames that it has an entry for.
struct ClipResults {
  std::vector<OutputRequest> requests;
  std::map<int, Outputs> frames;
  std::optional<SequenceFailure> failure;
};

class ClipSink final : public SequenceSink {
 public:
  explicit ClipSink(ClipResults& results) : results_(results) {}

  std::unique_ptr<FrameSink> open(SourceFrame& frame, const FrameDescription& /*description*/) override {
    const auto found = results_.frames.find(dynamic_cast<MemoryFrame&>(frame).number);
    return found == results_.frames.end() ? nullptr
                                          : std::make_unique<Part>(results_.requests, found->second);
  }
  void finish(const std::optional<SequenceFailure>& failure) override { results_.failure = failure; }

 private:
  class Part final : public FrameSink {
   public:
    Part(const std::vector<OutputRequest>& requests, Outputs& outputs)
        : requests_(requests), outputs_(outputs) {}

    std::vector<OutputForm> forms() const override {
      std::vector<OutputForm> forms;
      for (const OutputRequest& request : requests_) forms.push_back({request});
      return forms;
    }
    void write(std::vector<Outputs> outputs, Warnings& /*warnings*/) override {
      outputs_ = std::move(outputs.front());
    }

   private:
    const std::vector<OutputRequest>& requests_;
    Outputs& outputs_;
  };

  ClipResults& results_;
};

// The outputs of the `wanted` frames. Throws std::runtime_error when the sequence fails.
inline std::map<int, Outputs> run_clip(Backend& backend, HostPool& pool, const Clip& clip,
                                       const std::vector<int>& wanted, std::span<const NamedStage> stages,
                                       const std::vector<OutputRequest>& requests, bool fuse = true,
                                       int threads = 4) {
  std::vector<ImageName> names;
  for (const OutputRequest& request : requests) names.push_back({request.after_stages, request.side});
  const pipeline::Chain chain(stages, names, fuse);
  ClipResults results{requests};
  for (const int number : wanted) results.frames[number];
  const auto make = [&](std::size_t /*index*/) {
    return Sequence{std::make_unique<ClipSource>(clip, pool), std::make_unique<ClipSink>(results)};
  };
  std::atomic<bool> stop = false;
  run_sequences({chain, {&backend}, pool, {threads, SIZE_MAX}}, {1, make}, stop);
  if (results.failure) throw std::runtime_error(results.failure->failure.message);
  return std::move(results.frames);
}

}  // namespace pipeline::testing
