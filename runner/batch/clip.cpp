#include "runner/batch/clip.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "runner/base/file.h"
#include "runner/base/text.h"
#include "runner/batch/video_frames.h"
#include "runner/chain/failure.h"
#include "runner/engine/in_order.h"
#include "runner/formats/device_forms.h"

namespace pipeline {
namespace {

// Owns the item, and is a base so that it is there before the task that refers to it.
struct OwnItem {
  WorkItem own_item;
};

class FrameTask : private OwnItem, public ImageTask, public OrderedTask {
 public:
  FrameTask(const ClipRun& run, WorkItem item, Timing timing)
      : OwnItem{std::move(item)}, ImageTask(run.context, own_item), run_(run), timing_(timing) {
    job_.cancelled = &run.stop;
  }

  void finish() final { run_.sink.in_order(*this, job_, timing_); }
  using ImageTask::finish;

 protected:
  bool uses_device_codecs() const final { return run_.sink.uses_device_codecs; }

  void filter() {
    if (job_.plan.is_identity()) {
      job_.outputs.push_back(std::move(job_.frames.empty() ? job_.input : job_.frames[0]->picture));
    } else {
      run_now(context().backend, job_);
      if (job_.failure) throw JobError(job_.failure->kind, job_.failure->message);
    }
    collect(job_);  // A frame is one volume.
    run_.sink.in_parallel(*this, job_);
    job_.input = {};
    job_.frames.clear();
  }

  const ClipRun& run_;
  Timing timing_;
  Job job_;
};

class ImageFrameTask final : public FrameTask {
 public:
  ImageFrameTask(const ClipRun& run, const WorkItem& item, std::size_t index,
                 std::atomic<std::size_t>& at_fault)
      : FrameTask(run, item, {static_cast<std::int64_t>(index), 1}), at_fault_(at_fault) {}

  void work() override try {
    open(job_);
    read(job_);
    filter();
  } catch (const IoError&) {
    at_fault_ = timing_.start;
    throw;
  }

 private:
  std::atomic<std::size_t>& at_fault_;
};

struct DecodedFrame {
  FrameNumber number;
  ImageFormat format;
  Timing timing;
  std::shared_ptr<FrameBuffer> shared;
};

class VideoFrameTask final : public FrameTask {
 public:
  VideoFrameTask(const ClipRun& run, const VideoSource& source, WorkItem item, const DecodedFrame& own,
                 const std::deque<DecodedFrame>& window)
      : FrameTask(run, std::move(item), own.timing), format_(own.format) {
    set_video_source(source);
    job_.frames = {own.shared};
    for (const DecodedFrame& other : window) {
      if (other.number == own.number || other.format != own.format) continue;
      job_.frames.push_back(other.shared);
      neighbours_.push_back(
          {static_cast<int>(other.number - own.number), this->item().frame_key(other.number)});
    }
  }

  void add_span(const Span& span) { job_.spans.push_back(span); }

  void work() override {
    plan(job_, format_, nullptr, neighbours_);
    const std::vector<Encoding> accepted =
        uses_device_codecs() ? context().backend.input_encodings() : std::vector<Encoding>();
    const bool on_host =
        job_.plan.is_identity() ? !passes_unconverted() : std::ranges::count(accepted, Encoding::yuv) == 0;
    for (std::size_t i = 0; i < job_.frames.size() && on_host; ++i) {
      const ScopedSpan span(job_.spans, Phase::read);
      const std::scoped_lock lock(job_.frames[i]->mutex);
      decode_on_host(job_.frames[i]->picture, context().pool);
    }
    filter();
  }

 private:
  // With no stages, planes that the output stores in the same way keep every level.
  bool passes_unconverted() const {
    const Picture& picture = job_.frames[0]->picture;
    return uses_device_codecs() && job_.encode_requests[0].encoding == picture.encoding &&
           job_.encode_requests[0].yuv == picture.yuv;
  }

  ImageFormat format_;
  std::vector<Neighbour> neighbours_;
};

std::unique_ptr<VideoReader> open_for(const BatchContext& context, const WorkItem& video, int threads,
                                      bool uses_device) {
  if (!video.problem.empty()) throw IoError(video.problem);
  const Config& config = context.config;
  // A rotation stays a tag where every output can hold one and no stage cares which way is up.
  const auto keeps_rotation = [](const Target& target) {
    const std::string extension = to_lower(extension_of(target.path));
    return target.is_video && extension != "mkv" && extension != "webm";
  };
  // NVDEC outruns the CPU's decoder unless that has many cores, and the CPU's also finds damage.
  constexpr int kFewThreads = 8;
  const bool wants_nvdec = config.decoder == VideoDecoder::nvdec ||
                           (config.decoder == VideoDecoder::automatic && threads <= kFewThreads);
  return open_video(
      video.input.path,
      {.max_pixels = config.max_pixels,
       .threads = threads,
       .upright = config.outputs.back().options.geometry_changed ||
                  !std::ranges::all_of(video.targets, keeps_rotation),
       .nvdec_device = uses_device && wants_nvdec ? context.backend.first_cuda_device() : std::nullopt});
}

// Decodes ahead of the frame being filtered by as far as the stages reach.
class VideoFeed {
 public:
  VideoFeed(const ClipRun& run, const WorkList& work, const WorkItem& video)
      : run_(run),
        asked_(run.context.config.frames),
        reach_(frames_needed(run.context.config.stages)),
        reader_(open_for(run.context, video, run.options.threads, run.sink.uses_device_codecs)),
        items_(work, video) {
    if (!asked_.empty() && asked_.front() < 1) throw IoError("a video's frames count from 1");
    run.sink.on_length(asked_.empty() ? reader_->contents().frames : asked_.size());
  }

  std::unique_ptr<OrderedTask> next() {
    std::vector<Span> spans;
    while (asked_.empty() || number_ < asked_.back()) {
      ++number_;
      {
        const ScopedSpan span(spans, Phase::read);
        slide_window();
      }
      const auto own = std::ranges::find(window_, number_, &DecodedFrame::number);
      if (own == window_.end()) {
        if (decoded_ > 0 && asked_.empty()) break;
        throw IoError(fmt::format("frame {} is missing: the video has {}", asked_.empty() ? 1 : asked_.back(),
                                  counted(decoded_, "frame")));
      }
      if (!asked_.empty() && !std::ranges::binary_search(asked_, number_)) continue;
      WorkItem item = items_.item(number_);
      if (item.is_up_to_date()) continue;
      auto task = std::make_unique<VideoFrameTask>(run_, reader_->source(), std::move(item), *own, window_);
      for (const Span& span : spans) task->add_span(span);
      return task;
    }
    return {};
  }

 private:
  void slide_window() {
    if (run_.stop) throw JobError(JobFailure::Kind::cancelled, "cancelled");
    while (!window_.empty() && window_.front().number < number_ - reach_) window_.pop_front();
    while (decoded_ < number_ + reach_) {
      std::optional<VideoFrame> frame = reader_->next(run_.context.pool);
      if (!frame) return;
      window_.push_back({++decoded_, frame->picture.format, frame->timing, std::make_shared<FrameBuffer>()});
      window_.back().shared->picture = std::move(frame->picture);
    }
  }

  const ClipRun& run_;
  const std::vector<FrameNumber>& asked_;
  int reach_;
  std::unique_ptr<VideoReader> reader_;
  VideoFrames items_;
  std::deque<DecodedFrame> window_;
  FrameNumber decoded_ = 0;
  FrameNumber number_ = 0;
};

void run_stream(const ClipRun& run, std::size_t frame_bytes,
                const std::function<std::unique_ptr<OrderedTask>()>& next) {
  constexpr int kMostSleepers = 16;
  const int sleepers = std::min(run.context.backend.concurrent_jobs(), kMostSleepers);
  const std::size_t in_flight =
      std::clamp<std::size_t>(run.options.budget_bytes / frame_bytes, 1, run.options.threads + sleepers + 2);
  run_in_order(next, run.options.threads, sleepers, in_flight);
  if (run.stop) throw JobError(JobFailure::Kind::cancelled, "cancelled");
  run.sink.at_end();
}

std::optional<ClipFailure> failure_of(const std::function<void()>& work) {
  Job outcome;
  record_failure(outcome, work);
  return outcome.failure ? std::optional(ClipFailure{*outcome.failure}) : std::nullopt;
}

}  // namespace

std::size_t plan_video(ImageTask& task, Job& job) {
  const BatchContext& context = task.context();
  const std::unique_ptr<VideoReader> reader = open_for(context, task.item(), 1, false);
  const std::optional<VideoFrame> first = reader->next(context.pool);
  if (!first) throw IoError("the video has no frames");
  task.set_video_source(reader->source());
  task.plan(job, first->picture.format, nullptr, {});
  return task.bytes_in_flight(job.plan);
}

std::optional<ClipFailure> run_video(const ClipRun& run, const WorkList& work, const WorkItem& video) {
  return failure_of([&] {
    Job first;
    ImageTask task(run.context, video);
    const std::size_t bytes = plan_video(task, first);
    VideoFeed feed(run, work, video);
    run_stream(run, bytes, [&] { return feed.next(); });
  });
}

std::optional<ClipFailure> run_images(const ClipRun& run, std::span<const WorkItem* const> images) {
  std::atomic<std::size_t> at_fault = 0;
  std::optional<ClipFailure> failure = failure_of([&] {
    Job first;
    const std::size_t bytes = ImageTask(run.context, *images.front()).open(first);
    FrameStore frames;
    for (const WorkItem* image : images) frames.expect(*image);
    BatchContext sharing = run.context;
    sharing.frames = &frames;
    const ClipRun shared_run{sharing, run.options, run.stop, run.sink};
    std::size_t made = 0;
    run_stream(shared_run, bytes, [&]() -> std::unique_ptr<OrderedTask> {
      if (made == images.size() || run.stop) return {};
      const std::size_t index = made++;
      return std::make_unique<ImageFrameTask>(shared_run, *images[index], index, at_fault);
    });
  });
  if (failure) failure->image = at_fault;
  return failure;
}

}  // namespace pipeline
