#include "runner/batch/run_batch.h"

#include <algorithm>
#include <map>

#include "runner/batch/clip.h"
#include "runner/batch/outputs.h"

namespace pipeline {
namespace {

FileResult result_of(ImageTask& task, Job& job) {
  Findings findings{.warnings = std::move(task.warnings())};
  findings.add(std::move(task.findings()));
  return {std::move(job.failure), std::move(findings), std::move(job.device), std::move(job.spans)};
}

class WritingTask final : public ImageTask {
 public:
  WritingTask(const BatchContext& context, const WorkItem& item, Temporaries& temporaries,
              std::function<void(FileResult)> on_result)
      : ImageTask(context, item), temporaries_(temporaries), on_result_(std::move(on_result)) {}

  void write(Job& job) override {
    const ScopedSpan span(job.spans, Phase::write);
    write_images(*this, job, temporaries_);
  }

  void finish(Job& job) override { on_result_(result_of(*this, job)); }

 private:
  bool uses_device_codecs() const override { return true; }

  Temporaries& temporaries_;
  std::function<void(FileResult)> on_result_;
};

class Batch {
 public:
  Batch(const BatchContext& context, const WorkList& work, const ScheduleOptions& options,
        Temporaries& temporaries, std::atomic<bool>& stop, BatchObserver& observer)
      : context_(context),
        work_(work),
        items_(work.items()),
        options_(options),
        temporaries_(temporaries),
        stop_(stop),
        observer_(observer) {}

  void run() {
    std::vector<std::size_t> singles;
    for (std::size_t i = 0; i < items_.size(); ++i) {
      if (!items_[i].is_in_clip() && !items_[i].is_up_to_date()) singles.push_back(i);
    }
    run_singles(singles);
    for (const std::vector<std::size_t>& clip : work_.clips()) {
      if (!stop_ && !std::ranges::all_of(clip, [&](std::size_t i) { return items_[i].is_up_to_date(); }))
        run_clip(clip);
    }
  }

 private:
  void run_singles(const std::vector<std::size_t>& due) {
    FrameStore frames;
    for (const std::size_t item : due) frames.expect(items_[item]);
    BatchContext sharing = context_;
    sharing.frames = &frames;
    const auto make_task = [&](std::size_t file) {
      const std::size_t item = due[file];
      return std::make_unique<WritingTask>(
          sharing, items_[item], temporaries_,
          [this, item](FileResult result) { observer_.add(item, std::move(result)); });
    };
    run_tasks(due.size(), make_task, context_.backend, options_, stop_);
  }

  // Its files count as done only once its videos are whole.
  void run_clip(const std::vector<std::size_t>& clip) {
    const WorkItem& first = items_[clip.front()];
    VideoOutputs videos(first, temporaries_);
    std::vector<FileResult> results(clip.size(), FileResult{.frames = 0});
    std::size_t made = 0;
    const ClipSink sink{.uses_device_codecs = true,
                        .in_parallel =
                            [&](ImageTask& task, Job& job) {
                              const ScopedSpan span(job.spans, Phase::write);
                              write_images(task, job, temporaries_);
                              VideoOutputs::prepare(task, job);
                            },
                        .in_order =
                            [&](ImageTask& task, Job& job, Timing timing) {
                              {
                                const ScopedSpan span(job.spans, Phase::write);
                                videos.write(task, job, timing);
                              }
                              results[first.is_video ? 0 : made++].add_frame(result_of(task, job));
                              observer_.add_clip_frame();
                            },
                        .at_end = [&] { videos.finish(); },
                        .on_length = [&](std::size_t frames) { observer_.expect_video_frames(frames); }};

    std::vector<const WorkItem*> images;
    for (const std::size_t item : clip) images.push_back(&items_[item]);
    const ClipRun run{context_, options_, stop_, sink};
    const std::optional<ClipFailure> failed =
        first.is_video ? run_video(run, work_, first) : run_images(run, images);
    observer_.end_clip();
    if (!failed) {
      for (std::size_t i = 0; i < clip.size(); ++i) observer_.add(clip[i], std::move(results[i]));
    } else if (failed->failure.kind != JobFailure::Kind::cancelled) {
      if (options_.fail_fast || failed->failure.kind == JobFailure::Kind::device_fault) stop_ = true;
      observer_.add(clip[failed->image], {failed->failure});
    }
  }

  const BatchContext& context_;
  const WorkList& work_;
  const std::vector<WorkItem>& items_;
  const ScheduleOptions& options_;
  Temporaries& temporaries_;
  std::atomic<bool>& stop_;
  BatchObserver& observer_;
};

}  // namespace

void FileResult::add_frame(FileResult frame) {
  ++frames;
  device = std::move(frame.device);
  spans.insert(spans.end(), frame.spans.begin(), frame.spans.end());
  findings.add(std::move(frame.findings));
}

void run_batch(const BatchContext& context, const WorkList& work, const ScheduleOptions& options,
               Temporaries& temporaries, std::atomic<bool>& stop, BatchObserver& observer) {
  Batch(context, work, options, temporaries, stop, observer).run();
}

}  // namespace pipeline
