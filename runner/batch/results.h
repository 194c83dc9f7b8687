#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/batch/context.h"
#include "runner/batch/host_output.h"
#include "runner/batch/input_frame.h"
#include "runner/batch/work_list.h"

namespace pipeline {

// What the config's outputs get of one picture, one frame of a video, or all the volumes of an array. It
// picks the form in which each output stores that, for `run`, `check` and `plan` alike.
class Results {
 public:
  // `origin` is that of the first frame. Throws IoError when an output cannot hold its image, and StageError.
  Results(const BatchContext& context, WorkItem item, const ImageFormat& input, FrameOrigin origin);

  const std::vector<OutputForm>& forms() const { return forms_; }
  // Throws IoError for more than the machine has.
  MemoryNeed memory(const FrameBytes& bytes) const;

  // Takes the outputs of each frame in turn. It may run beside forms() and memory().
  void add(Outputs outputs, const FrameOrigin& origin);
  bool is_complete() const { return frames_left_ == 0; }
  // Of complete results: what reading and storing arrays has lost.
  void add_warnings(Warnings& warnings) const;

  // By the index of a config's output. Each is an array, or else a picture.
  const Array* array(std::size_t output) const;
  Picture& picture(std::size_t output) { return pictures_[output]; }
  const Picture& picture(std::size_t output) const { return pictures_[output]; }
  WriteOptions write_options(std::size_t output) const;
  // `plan` is the frame's last.
  std::string describe_output(std::size_t output, const Plan& plan) const;
  // For the outputs that are videos.
  const std::map<std::size_t, VideoStorage>& video_storages() const { return video_storages_; }

  const WorkItem& item() const { return item_; }
  const FrameOrigin& origin() const { return origin_; }

 private:
  OutputForm choose_form(std::size_t index, const ImageFormat& input);
  // `values` is the file's array, and `input` the plan's input.
  const HostOutput& add_host_output(std::size_t index, ArrayFormat values, const ImageFormat& input);
  void refuse_if_too_large(std::size_t bytes) const;

  const BatchContext& context_;
  WorkItem item_;
  FrameOrigin origin_;
  std::vector<OutputForm> forms_;
  std::map<std::size_t, HostOutput> host_outputs_;
  std::map<std::size_t, VideoStorage> video_storages_;
  std::vector<Picture> pictures_;
  std::size_t frames_left_ = 1;
};

}  // namespace pipeline
