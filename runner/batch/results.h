#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/batch/context.h"
#include "runner/batch/host_output.h"
#include "runner/batch/input_frame.h"
#include "runner/batch/stored_units.h"
#include "runner/batch/work_list.h"

namespace pipeline {

// What the config's outputs get of one picture, one frame of a video, or all the volumes of an array. It
// picks the form in which each output stores that, for `run`, `check` and `plan` alike.
class Results {
 public:
  // `origin` is that of the first frame. Throws IoError when an output cannot hold its image, and StageError.
  // `earlier` has the outputs before those of `origin`, and is complete before these are.
  // With `streams_stacks`, a hyperstack's TIFF outputs are not gathered; see streamed_frame().
  Results(const BatchContext& context, WorkItem item, const FrameDescription& input, FrameOrigin origin,
          std::shared_ptr<Results> earlier = nullptr, bool streams_stacks = false);

  const std::vector<OutputForm>& forms() const { return forms_; }
  // Throws IoError for more than the machine has.
  MemoryNeed memory(const FrameBytes& bytes) const;

  // Takes the outputs of each frame in turn. It may run beside forms() and memory().
  void add(Outputs outputs, const FrameOrigin& origin);
  // The outputs that the sink writes frame by frame.
  const std::vector<std::size_t>& streamed() const { return streamed_; }
  // One frame of such an output, as it is stored. It may run beside anything; add_losses() may not.
  Array streamed_frame(std::size_t output, const Outputs& outputs, const FramePlace& place,
                       Losses& losses) const;
  void add_losses(std::size_t output, const Losses& losses) { host_outputs_.at(output).add_losses(losses); }
  bool is_complete() const { return frames_left_ == 0 && outputs_.is_last(); }
  // Of complete results: what reading and storing arrays has lost.
  void add_warnings(Warnings& warnings) const;

  // By the index of a config's output. Each is an array, or else a picture.
  const Array* array(std::size_t output) const;
  Picture& picture(std::size_t output) {
    return is_earlier(output) ? earlier_->picture(output) : pictures_[output];
  }
  const Picture& picture(std::size_t output) const {
    return is_earlier(output) ? earlier_->picture(output) : pictures_[output];
  }
  std::vector<std::string> table_rows(std::size_t output) const;
  const Metadata* metadata(std::size_t output) const;  // May be null.
  WriteOptions write_options(std::size_t output) const;
  // `plan` is the frame's last.
  std::string describe_output(std::size_t output, const Plan& plan) const;
  // For the outputs that are videos.
  const std::map<std::size_t, VideoStorage>& video_storages() const { return video_storages_; }

  const WorkItem& item() const { return item_; }
  const FrameOrigin& origin() const { return origin_; }

 private:
  bool is_earlier(std::size_t output) const { return output < outputs_.first; }
  std::size_t end_output() const { return std::min(outputs_.end, context_.config.outputs.size()); }
  const FrameDescription& image_of(std::size_t output) const { return images_[output - outputs_.first]; }
  std::span<const NamedStage> stages_before(std::size_t output) const;
  bool is_streamed(std::size_t output) const { return std::ranges::count(streamed_, output) > 0; }
  FrameValues frame_values(std::size_t output, const Outputs& outputs, const FramePlace& place) const;
  void add_array_output(std::size_t index, const FrameDescription& input, bool streams_stacks);
  void add_rows(std::size_t output, const Picture& statistics, const FramePlace& place);
  void check_scale(const FrameDescription& input);
  StoredLevels input_levels(const FrameDescription& input) const;
  bool narrow_to_main_layer(std::size_t output);
  OutputForm choose_form(std::size_t index, const FrameDescription& input);
  // `values` is the file's array, and `input` the plan's input.
  const HostOutput& add_host_output(std::size_t index, ArrayFormat values, const FrameDescription& input);
  void refuse_if_too_large(std::size_t bytes) const;

  const BatchContext& context_;
  WorkItem item_;
  FrameOrigin origin_;
  std::vector<FrameDescription> images_;  // Of each of `outputs_`.
  Warnings warnings_;
  OutputRange outputs_;
  std::shared_ptr<Results> earlier_;
  ImageFormat largest_;           // Of the input and what the stages make of it.
  std::size_t padded_bytes_ = 0;  // Of the largest display window that a writer fills.
  std::vector<OutputForm> forms_;
  std::map<std::size_t, HostOutput> host_outputs_;
  std::map<std::size_t, VideoStorage> video_storages_;
  std::vector<Picture> pictures_;
  std::vector<std::size_t> streamed_;
  std::map<std::size_t, std::map<FramePlace, std::vector<std::string>>> rows_;  // By output.
  std::size_t frames_left_ = 1;
};

}  // namespace pipeline
