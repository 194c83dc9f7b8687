#include "runner/formats/video/timeline.h"

#include <algorithm>

namespace pipeline {
namespace {

constexpr std::int64_t kSecond = 90'000;  // In every stream of these formats.

bool is_jump(std::int64_t step) { return step < -kSecond / 10 || step > 10 * kSecond; }

[[noreturn]] void throw_lost() { throw IoError(std::string(kDamagedVideo) + ": packets are missing"); }

}  // namespace

void Timeline::push(AvPacket packet) {
  std::size_t part = last_part();
  if (packet->stream_index == video_index_) {
    follow_video(*packet);
    part = last_part();
  } else if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) {
    throw_lost();
  } else if (file_.streams[packet->stream_index]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
    part = part_of_sound(*packet);
  }
  packet->flags &= ~AV_PKT_FLAG_CORRUPT;
  waiting_.push_back({std::move(packet), part});
}

// Where the count of packets is off, FFmpeg's parser marks the frame before the one that ends there as
// corrupt. At a joint the clock jumps, or else a key frame comes next, on time or much later.
void Timeline::follow_video(const AVPacket& packet) {
  const bool has_step = packet.dts != AV_NOPTS_VALUE && last_decode_time_;
  const std::int64_t step = has_step ? packet.dts - *last_decode_time_ : 0;
  bool is_joint = is_jump(step);
  if (is_joint) offsets_.push_back(video_end_ - time_of(packet));
  if (since_break_ && !is_joint) {
    const bool lacks_frames = last_duration_ > 0 && step > last_duration_ * 3 / 2 && step < kSecond;
    is_joint = ++*since_break_ == 2;
    if (lacks_frames || (is_joint && (packet.flags & AV_PKT_FLAG_KEY) == 0)) throw_lost();
  }
  if (is_joint) {
    since_break_.reset();
    ++joints_;
  }
  if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0 && !since_break_) since_break_ = 0;

  if (packet.dts != AV_NOPTS_VALUE) last_decode_time_ = packet.dts;
  last_duration_ = packet.duration > 0 || is_jump(step) ? packet.duration : step;
  if (time_of(packet) != AV_NOPTS_VALUE)
    video_end_ = std::max(video_end_, time_of(packet) + offsets_.back() + last_duration_);
}

// Sound may cross a joint before the picture does, or after it.
std::size_t Timeline::part_of_sound(const AVPacket& packet) {
  const std::int64_t time = time_of(packet);
  if (time == AV_NOPTS_VALUE) return last_part();
  Sound& sound = sounds_.try_emplace(packet.stream_index, Sound{time, last_part()}).first->second;
  if (is_jump(time - sound.time)) sound.part = std::max(sound.part + 1, last_part());
  sound.time = time;
  return sound.part;
}

void Timeline::finish() {
  if (since_break_) throw_lost();
  has_ended_ = true;
}

AvPacket Timeline::pop() {
  if (waiting_.empty()) return {};
  if (waiting_.front().part > last_part()) {
    constexpr std::size_t kMostWaiting = 512;
    if (!has_ended_ && waiting_.size() < kMostWaiting) return {};
    // The sound has jumped alone.
    for (Waiting& each : waiting_) each.part = std::min(each.part, last_part());
    for (auto& [index, sound] : sounds_) sound.part = std::min(sound.part, last_part());
  }
  Waiting next = std::move(waiting_.front());
  waiting_.pop_front();
  for (std::int64_t* time : {&next.packet->pts, &next.packet->dts}) {
    if (*time != AV_NOPTS_VALUE) *time += offsets_[next.part];
  }
  return std::move(next.packet);
}

}  // namespace pipeline
