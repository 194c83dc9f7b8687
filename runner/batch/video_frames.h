#pragma once

#include "runner/batch/work_list.h"

// A video's frames are not known until it is decoded, so their items are made as they come.
namespace pipeline {

// The video's item, with each image target named for this frame.
WorkItem frame_item(const WorkList& work, const WorkItem& video, FrameNumber number);

// Does for those targets what WorkList has done for all others: it claims them, finds what is up to date, and
// tidies their folders. Throws IoError.
void resume_frame(const WorkList& work, const WorkItem& video, WorkItem& frame);

}  // namespace pipeline
