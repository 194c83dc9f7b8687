#pragma once

#include <map>
#include <memory>

#include "runner/batch/image_task.h"
#include "runner/batch/staged_file.h"

namespace pipeline {

// Writes and commits the task's image outputs that are not up to date.
void write_images(ImageTask& task, const Job& job, Temporaries& temporaries);

// The videos that one clip makes. Those that are not finished leave nothing behind.
class VideoOutputs {
 public:
  // `item` is the video, or the first of the images.
  VideoOutputs(const WorkItem& item, Temporaries& temporaries) : item_(item), temporaries_(temporaries) {}

  // The part of the work that needs no order: gives each picture the form that its encoder takes.
  static void prepare(ImageTask& task, Job& job);
  void write(ImageTask& task, const Job& job, Timing timing);
  void finish();

 private:
  struct Open {
    std::unique_ptr<StagedFile> file;
    std::unique_ptr<VideoWriter> writer;
  };

  const WorkItem& item_;
  Temporaries& temporaries_;
  std::map<std::size_t, Open> open_;  // By output.
};

}  // namespace pipeline
