#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

namespace pipeline {

struct MemoryNeed {
  std::size_t frame = 0;     // Until this frame ends.
  std::size_t sequence = 0;  // Until its sequence ends. Only the first frame's counts.
};

// Decides which sequence gives a frame next, and when that frame may start. A frame is pulled, waits for its
// bytes, runs, and ends. This is policy alone: the caller brings the threads and the lock.
class Admission {
 public:
  struct Limits {
    std::size_t budget_bytes = 0;
    std::size_t frames = 1;  // In flight. An open sequence counts as at least one.
    std::size_t long_sequences = 1;
  };

  Admission(std::size_t sequences, const Limits& limits, std::function<bool(std::size_t)> is_long);

  // Raises the number of frames that may be in flight; a smaller number changes nothing.
  void allow(std::size_t frames);

  // A sequence is pulled again only once its last frame is running, so its frames start in order.
  std::optional<std::size_t> next_to_pull();
  void pulled(std::size_t sequence, const MemoryNeed& need, bool is_last);
  // In place of pulled(), at the sequence's end or after a failure. Returns whether it has no frames left.
  bool pulled_nothing(std::size_t sequence);

  // The sequence whose waiting frame may run. Sequences start in the order of pulled(), so that small ones
  // cannot starve a large one. A frame larger than the whole budget runs when nothing else does.
  std::optional<std::size_t> next_to_run();
  // For the sequence's oldest frame. Returns whether it has no frames left.
  bool frame_ended(std::size_t sequence);

  // For a sequence that has no frames left.
  void ended(std::size_t sequence);
  // In place of ended(). True if the sequence will start again and run alone, a frame at a time; fewer frames
  // run at once from then on. False if it has had that chance.
  bool retry_after_out_of_memory(std::size_t sequence);

  // No more sequences are opened. Open ones are still handed out, so that the caller can end them.
  void stop() { next_sequence_ = sequences_; }

 private:
  struct Open {
    std::size_t frames = 0;  // Being pulled, waiting or running.
    MemoryNeed waiting;
    std::vector<std::size_t> running;  // Their bytes.
    std::size_t held_bytes = 0;
    bool has_started = false;
    bool is_exhausted = false;
    bool is_long = false;
    std::size_t limit_before_retry = 0;  // Not 0 for one that must run alone.

    bool runs_alone() const { return limit_before_retry != 0; }
  };

  std::size_t start_pull(const std::deque<std::size_t>::iterator& ready);
  bool drop_frame(Open& open);
  bool has_room_for(std::size_t bytes) const;
  Open remove(std::size_t sequence);

  std::size_t sequences_;
  Limits limits_;
  std::function<bool(std::size_t)> is_long_;
  std::size_t running_limit_;

  std::size_t next_sequence_ = 0;
  std::unordered_map<std::size_t, Open> open_;
  std::size_t extra_frames_ = 0;  // Beyond the one that each open sequence counts as.
  std::size_t long_open_ = 0;
  std::deque<std::size_t> ready_;  // To be pulled again.
  // Those with a waiting frame. Started ones go first, since they free their memory only by ending.
  std::deque<std::size_t> continuing_;
  std::deque<std::size_t> starting_;
  std::size_t started_ = 0;
  std::size_t running_frames_ = 0;
  std::size_t used_bytes_ = 0;
  bool one_runs_alone_ = false;
  std::size_t ended_since_limit_changed_ = 0;
};

}  // namespace pipeline
