#pragma once

#include <map>
#include <string>

#include "runner/batch/work_list.h"

namespace pipeline {

// A video's frames are not known until it is decoded, so their items are made as they come. Not thread-safe.
class VideoFrames {
 public:
  VideoFrames(const WorkList& work, const WorkItem& video) : work_(work), video_(video) {}

  // The video's item, with each image target named for this frame and looked up in its journal.
  WorkItem item(FrameNumber number);

 private:
  const WorkList& work_;
  const WorkItem& video_;
  std::map<std::string, Journal> journals_;  // By real folder.
};

}  // namespace pipeline
