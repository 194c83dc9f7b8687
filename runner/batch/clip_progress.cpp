#include "runner/batch/clip_progress.h"

#include <algorithm>

namespace pipeline {

ClipProgress::Share::Share(ClipProgress& whole, std::optional<std::size_t> video_frames)
    : whole_(whole), is_video_(video_frames.has_value()) {
  if (!video_frames) return;
  const std::scoped_lock lock(whole.mutex_);
  if (whole.open_videos_++ == 0) whole.videos_ = {.video_start = Clock::now()};
  whole.videos_.total += *video_frames;
}

ClipProgress::Share::~Share() {
  const std::scoped_lock lock(whole_.mutex_);
  if (is_video_) {
    --whole_.open_videos_;
  } else {
    whole_.pictures_ -= frames_;
  }
}

void ClipProgress::Share::add_frame() {
  const std::scoped_lock lock(whole_.mutex_);
  ++frames_;
  ++(is_video_ ? whole_.videos_.finished : whole_.pictures_);
}

ClipProgress::Count ClipProgress::count(std::size_t finished, std::size_t total) const {
  const std::scoped_lock lock(mutex_);
  if (open_videos_ == 0) return {std::min(finished + pictures_, total), total};
  return {videos_.finished, std::max(videos_.finished, videos_.total), videos_.video_start};
}

}  // namespace pipeline
