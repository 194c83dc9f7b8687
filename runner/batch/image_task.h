#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runner/batch/config/config.h"
#include "runner/batch/frame_store.h"
#include "runner/batch/host_output.h"
#include "runner/batch/work_list.h"
#include "runner/chain/findings.h"
#include "runner/engine/scheduler.h"
#include "runner/formats/image_io.h"

namespace pipeline {

// What the files of a batch have in common.
struct BatchContext {
  const Config& config;
  HostPool& pool;
  Backend& backend;
  bool fuse = true;
  FrameStore* frames = nullptr;  // Without one, each file decodes its neighbours for itself.
};

// Takes an input file as far as its filtered pictures and arrays. Every call from a batch into the codecs is
// here.
class ImageTask : public Task {
 public:
  ImageTask(const BatchContext& context, const WorkItem& item) : context_(context), item_(item) {}

  ImageTask(const ImageTask&) = delete;
  ImageTask& operator=(const ImageTask&) = delete;
  ~ImageTask() override;

  std::size_t open(Job& job) override;
  void read(Job& job) override;
  // Once it returns false, each output is array() or else job.outputs' picture.
  bool collect(Job& job) override;
  void write(Job& /*job*/) override {}
  void finish(Job& /*job*/) override {}

  // For a frame of a video, which comes decoded, these take the place of open() and read().
  void set_video_source(const VideoSource& source) { video_source_ = &source; }
  void plan(Job& job, const ImageFormat& input, const Metadata* metadata, std::vector<Neighbour> neighbours);
  std::size_t bytes_in_flight(const Plan& plan) const;

  std::string describe_input(const Plan& plan) const;
  std::string describe_output(const Plan& plan, std::size_t output) const;
  bool reads_array() const { return array_reader_ != nullptr; }
  // Null for an output that is a picture.
  const Array* array(std::size_t output) const;

  WriteOptions write_options(std::size_t output) const;
  // Writes the job's picture for one of the config's outputs.
  void encode(const Job& job, std::size_t output, const std::string& path);

  const BatchContext& context() const { return context_; }
  const WorkItem& item() const { return item_; }
  const Metadata* metadata() const { return metadata_.get(); }
  const VideoSource* video_source() const { return video_source_; }
  // By output, for those that are videos.
  const std::map<std::size_t, VideoStorage>& video_storages() const { return video_storages_; }
  Warnings& warnings() { return warnings_; }
  Findings& findings() { return findings_; }

 protected:
  // Whether the backend may use its own codecs. One that looks at the pixels, as `check` does, may not.
  virtual bool uses_device_codecs() const { return false; }

 private:
  ReadOptions read_options() const;
  void read_with_neighbours(Job& job);

  ArrayReadOptions array_read_options() const;
  // `values` is the file's array, and `input` the plan's input.
  void add_host_output(std::size_t index, ArrayFormat values, const ImageFormat& input);
  void plan_array(Job& job);
  void read_array(Job& job);
  bool has_more_volumes(const Job& job) const;
  std::size_t host_bytes() const;
  void refuse_if_too_large(std::size_t bytes) const;

  BatchContext context_;
  const WorkItem& item_;
  std::unique_ptr<ImageReader> reader_;
  std::shared_ptr<const Metadata> metadata_;
  Warnings warnings_;
  Findings findings_;
  const VideoSource* video_source_ = nullptr;
  std::map<std::size_t, VideoStorage> video_storages_;
  bool took_frames_ = false;

  std::unique_ptr<ArrayReader> array_reader_;
  Array input_array_;
  std::size_t volume_ = 0;  // The one in hand.
  Losses input_losses_;
  std::map<std::size_t, HostOutput> host_outputs_;  // By output.
};

}  // namespace pipeline
