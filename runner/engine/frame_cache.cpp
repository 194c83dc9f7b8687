#include "runner/engine/frame_cache.h"

#include <utility>

namespace pipeline {

const FrameDescription& CachedFrame::description() {
  const std::scoped_lock lock(describing_);
  if (!description_) description_ = source_->describe();
  return *description_;
}

std::shared_ptr<FrameBuffer> CachedFrame::samples(std::span<const Encoding> accepted, Warnings& warnings) {
  description();
  const std::scoped_lock lock(reading_);
  if (!samples_) {
    auto buffer = std::make_shared<FrameBuffer>();
    warnings_.clear();
    buffer->picture = source_->read(accepted, warnings_);
    samples_ = std::move(buffer);
  }
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  return samples_;
}

CachedFrame::Claim CachedFrame::claim(Slot slot) {
  const std::scoped_lock lock(claiming_);
  const auto [entry, is_new] = entries_.try_emplace(slot);
  if (is_new) return Claim::granted;
  return entry->second.result ? Claim::done : Claim::taken;
}

void CachedFrame::settle(Slot slot, std::optional<SegmentResult> result) {
  std::vector<std::function<void()>> waiting;
  {
    const std::scoped_lock lock(claiming_);
    Entry& entry = entries_.at(slot);
    waiting = std::exchange(entry.waiting, {});
    entry.result = std::move(result);
    if (!entry.result) entries_.erase(slot);
  }
  for (const auto& resume : waiting) resume();
}

void CachedFrame::when_settled(Slot slot, std::function<void()> resume) {
  {
    const std::scoped_lock lock(claiming_);
    const auto found = entries_.find(slot);
    if (found != entries_.end() && !found->second.result)
      return found->second.waiting.push_back(std::move(resume));
  }
  resume();
}

const CachedFrame::SegmentResult& CachedFrame::result(Slot slot) {
  const std::scoped_lock lock(claiming_);
  return entries_.at(slot).result.value();
}

void FrameCache::expect(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  ++entries_[name].readers_left;
}

std::shared_ptr<CachedFrame> FrameCache::take(const std::string& name,
                                              const std::function<std::unique_ptr<SourceFrame>()>& make) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[name];
  if (!entry.frame) entry.frame = std::make_shared<CachedFrame>(make());
  std::shared_ptr<CachedFrame> frame = entry.frame;
  if (--entry.readers_left <= 0) entries_.erase(name);
  return frame;
}

}  // namespace pipeline
