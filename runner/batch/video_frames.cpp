#include "runner/batch/video_frames.h"

#include "runner/base/text.h"

namespace pipeline {

WorkItem frame_item(const WorkList& work, const WorkItem& video, FrameNumber number) {
  WorkItem frame = video;
  frame.input.frame = number;
  for (std::size_t i = 0; i < frame.targets.size(); ++i) {
    Target& target = frame.targets[i];
    if (target.is_video || target.is_table) continue;
    target.path = work.destinations()[i].path_for(frame.input);
    target.real_path = join_path(real_path(folder_of(target.path)), file_name_of(target.path));
  }
  return frame;
}

void resume_frame(const WorkList& work, const WorkItem& video, WorkItem& frame) {
  for (std::size_t i = 0; i < frame.targets.size(); ++i) {
    Target& target = frame.targets[i];
    if (target.is_video || target.is_table) continue;
    const auto existing = stamp_of(target.real_path);
    auto refusal = existing ? work.refusal_to_replace(frame, i, *existing, video) : std::nullopt;
    if (!refusal) refusal = work.claims().claim(frame, i, video);
    if (refusal) throw IoError(*refusal);

    Journal& journal = work.journals().of(folder_of(target.real_path));
    if (!journal.problem().empty())
      throw IoError("cannot read " + in_quotes(journal.path()) + ": " + journal.problem());
    journal.tidy(false);
    target.up_to_date = existing && (target.holds_original ||
                                     (!work.is_forced() && frame.made(target, journal.find(*existing))));
  }
}

}  // namespace pipeline
