#include "runner/batch/video_frames.h"

#include "runner/base/text.h"

namespace pipeline {

WorkItem VideoFrames::item(FrameNumber number) {
  WorkItem frame = video_;
  frame.input.frame = number;
  for (std::size_t i = 0; i < frame.targets.size(); ++i) {
    Target& target = frame.targets[i];
    if (target.is_video) continue;
    target.path = work_.destinations()[i].path_for(frame.input);
    const std::string folder = real_path(std::string(folder_of(target.path)));
    target.real_path = join_path(folder, file_name_of(target.path));
    const auto existing = work_.skips_what_is_current() ? stamp_of(target.real_path) : std::nullopt;
    target.up_to_date =
        existing && frame.made(target, journals_.try_emplace(folder, folder).first->second.find(*existing));
  }
  return frame;
}

}  // namespace pipeline
