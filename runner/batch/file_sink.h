#pragma once

#include <map>
#include <memory>

#include "runner/batch/result_sink.h"
#include "runner/batch/run_batch.h"

namespace pipeline {

// Writes a group's outputs that are not up to date: each picture or array as soon as it is there, and the
// videos frame by frame. The group's files count as done only once its videos are whole.
class FileSink final : public ResultSink {
 public:
  FileSink(const BatchContext& context, const WorkList& work, const ItemGroup& items,
           Temporaries& temporaries, BatchObserver& observer);

  void record(std::size_t frame, const FrameRecord& record) override;
  void commit() override;
  void finish(const std::optional<SequenceFailure>& failure) override;

 private:
  struct OpenVideo {
    std::unique_ptr<StagedFile> file;  // Null for a pipe.
    std::unique_ptr<VideoWriter> writer;
  };

  struct OpenStack {
    std::unique_ptr<StagedFile> file;
    std::unique_ptr<HyperstackWriter> writer;
  };

  bool streams_stacks() const override { return true; }
  std::function<void()> encode(const Results& results, std::size_t output, const FramePlace& place,
                               const ArrayView& frame) override;
  bool wants(WorkItem& item, const InputFrame& frame) override;
  void take(std::span<Results> results, Warnings& warnings) override;
  bool needs_order() const override { return first().is_in_clip(); }
  void append(const Results& results, Warnings& warnings) override;

  const WorkItem& first() const { return *items_.front(); }
  void write_files(const Results& results, Warnings& warnings);
  void log_rows(const WorkItem& item, std::size_t output, std::vector<std::string> rows) const;
  void update_sidecars() const;
  void commit_file(const StagedFile& file, const WorkItem& item, std::size_t output, bool is_final);
  bool is_done_elsewhere() const;
  void prepare_for_encoders(Results& results) const;

  Temporaries& temporaries_;
  BatchObserver& observer_;
  std::atomic<bool> input_has_changed_ = false;
  std::optional<ClipProgress::Share> progress_;
  std::map<std::size_t, OpenVideo> videos_;  // By output.
  std::mutex mutex_;                         // For the next two.
  std::map<std::size_t, OpenStack> stacks_;
  std::map<std::size_t, std::map<FrameNumber, std::vector<std::string>>> video_rows_;
  std::shared_ptr<ArrayInput> array_;
  std::vector<FileResult> file_results_;  // One for each item.
};

}  // namespace pipeline
