#include "runner/engine/admission.h"

#include <algorithm>
#include <utility>

namespace pipeline {

Admission::Admission(std::size_t sequences, const Limits& limits, std::function<bool(std::size_t)> is_long)
    : sequences_(sequences), limits_(limits), is_long_(std::move(is_long)), running_limit_(limits.frames) {}

void Admission::allow(std::size_t frames) {
  if (frames <= limits_.frames) return;
  if (running_limit_ == limits_.frames) running_limit_ = frames;
  limits_.frames = frames;
}

std::size_t Admission::start_pull(const std::deque<std::size_t>::iterator& ready) {
  const std::size_t sequence = *ready;
  ready_.erase(ready);
  if (open_.at(sequence).frames++ > 0) ++extra_frames_;
  return sequence;
}

std::optional<std::size_t> Admission::next_to_pull() {
  const auto idle = std::ranges::find(ready_, 0U, [this](std::size_t each) { return open_.at(each).frames; });
  if (idle != ready_.end()) return start_pull(idle);
  if (open_.size() + extra_frames_ >= limits_.frames) return std::nullopt;

  // A new sequence comes before a further frame of an open one, since only sequences overlap their serial
  // work.
  if (next_sequence_ < sequences_) {
    const bool is_long = is_long_(next_sequence_);
    if (!is_long || long_open_ < limits_.long_sequences) {
      long_open_ += is_long ? 1 : 0;
      open_.emplace(next_sequence_, Open{.frames = 1, .is_long = is_long});
      return next_sequence_++;
    }
  }
  const auto ready =
      std::ranges::find_if(ready_, [this](std::size_t each) { return !open_.at(each).runs_alone(); });
  return ready != ready_.end() ? std::optional(start_pull(ready)) : std::nullopt;
}

void Admission::pulled(std::size_t sequence, const MemoryNeed& need, bool is_last) {
  Open& open = open_.at(sequence);
  open.waiting = {need.frame, open.has_started ? 0 : need.sequence};
  open.is_exhausted = is_last;
  (open.has_started ? continuing_ : starting_).push_back(sequence);
}

bool Admission::drop_frame(Open& open) {
  if (--open.frames > 0) --extra_frames_;
  return open.is_exhausted && open.frames == 0;
}

bool Admission::pulled_nothing(std::size_t sequence) {
  Open& open = open_.at(sequence);
  open.is_exhausted = true;
  return drop_frame(open);
}

bool Admission::has_room_for(std::size_t bytes) const {
  return running_frames_ < running_limit_ && used_bytes_ <= limits_.budget_bytes &&
         bytes <= limits_.budget_bytes - used_bytes_;
}

std::optional<std::size_t> Admission::next_to_run() {
  std::deque<std::size_t>& queue = continuing_.empty() ? starting_ : continuing_;
  if (queue.empty()) return std::nullopt;
  const std::size_t sequence = queue.front();
  Open& open = open_.at(sequence);
  const std::size_t bytes = open.waiting.frame + open.waiting.sequence;
  const bool is_only_one = open.has_started ? running_frames_ == 0 : started_ == 0;
  if (!is_only_one && (open.runs_alone() || one_runs_alone_ || !has_room_for(bytes))) return std::nullopt;

  queue.pop_front();
  if (!std::exchange(open.has_started, true)) ++started_;
  one_runs_alone_ = open.runs_alone();
  open.running.push_back(open.waiting.frame);
  open.held_bytes += open.waiting.sequence;
  used_bytes_ += bytes;
  ++running_frames_;
  if (!open.is_exhausted) ready_.push_back(sequence);
  return sequence;
}

bool Admission::frame_ended(std::size_t sequence) {
  Open& open = open_.at(sequence);
  used_bytes_ -= open.running.front();
  open.running.erase(open.running.begin());
  --running_frames_;
  // A shortage may have been another program's, so the limit creeps back.
  constexpr std::size_t kFramesPerStep = 64;
  if (++ended_since_limit_changed_ >= kFramesPerStep && running_limit_ < limits_.frames) {
    ++running_limit_;
    ended_since_limit_changed_ = 0;
  }
  return drop_frame(open);
}

Admission::Open Admission::remove(std::size_t sequence) {
  Open open = std::move(open_.extract(sequence).mapped());
  used_bytes_ -= open.held_bytes;
  long_open_ -= open.is_long ? 1 : 0;
  if (open.has_started) {
    --started_;
    one_runs_alone_ = false;
  }
  return open;
}

void Admission::ended(std::size_t sequence) { remove(sequence); }

bool Admission::retry_after_out_of_memory(std::size_t sequence) {
  const Open open = remove(sequence);
  if (open.runs_alone()) {
    // It was too large, so the others were not too many.
    running_limit_ = std::max(running_limit_, open.limit_before_retry);
    return false;
  }
  open_.emplace(sequence, Open{.is_long = open.is_long, .limit_before_retry = running_limit_});
  long_open_ += open.is_long ? 1 : 0;
  ready_.push_back(sequence);
  running_limit_ = std::max<std::size_t>(1, std::min(running_limit_, running_frames_ + 1) / 2);
  ended_since_limit_changed_ = 0;
  return true;
}

}  // namespace pipeline
