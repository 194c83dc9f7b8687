#include <mutex>

#include "runner/app/library/errors.h"
#include "runner/app/library/runs.h"
#include "runner/app/library/watch.h"
#include "runner/app/report/run_record.h"
#include "runner/batch/devices.h"

namespace pipeline {
namespace {

static_assert(static_cast<int>(FileStatus::failed) == static_cast<int>(FileReport::Status::failed));

class Recorder final : public BatchObserver {
 public:
  explicit Recorder(const WorkList& work) : record_(work, true), due_(record_.count(FileStatus::left)) {}

  void add(std::size_t item, FileResult result) override {
    result.spans = {};
    const std::scoped_lock lock(mutex_);
    record_.add(item, std::move(result));
  }

  RunProgress progress() {
    const std::scoped_lock lock(mutex_);
    const auto [finished, total, video_start] = clips.count(due_ - record_.count(FileStatus::left), due_);
    return {finished, total, video_start.has_value()};
  }

  BatchReport report() const {
    const WorkList& work = record_.work;
    BatchReport report{.notes = work.notes()};
    for (const MissingFrames& missing : work.missing())
      report.missing.push_back(missing.input + ": " + missing.describe());
    for (std::size_t i = 0; i < work.items().size(); ++i) {
      const WorkItem& item = work.items()[i];
      const FileResult& result = record_.details[i];
      FileReport& file = report.files.emplace_back();
      file.input = display_path(item.input.path);
      for (const Target& target : item.targets) file.outputs.push_back(display_path(target.path));
      file.status = static_cast<FileReport::Status>(record_.statuses[i]);
      if (result.failure) file.error = result.failure->message;
      file.warnings = result.findings.warnings;
    }
    for (const auto& [path, error] : work.unreadable()) {
      FileReport& file = report.files.emplace_back();
      file.input = display_path(path);
      file.status = FileReport::Status::failed;
      file.error = error;
    }
    return report;
  }

 private:
  std::mutex mutex_;
  RunRecord record_;
  std::size_t due_;
};

}  // namespace

BatchReport run_on_files(const BatchContext& context, const BatchOptions& options,
                         const RunControl& control) {
  ScheduleOptions schedule = schedule_options_for(context.config);
  schedule.fail_fast = options.fail_fast;
  const WorkList work = with_public_errors([&] {
    static std::once_flag configured;
    std::call_once(configured, configure_io, schedule.threads);
    WorkList list(context.config, {.force = options.force,
                                   .in_place = options.in_place,
                                   .shard = {options.shard_index, options.shard_count}});
    list.resume(context.config);
    list.tidy_folders();
    return list;
  });
  Recorder recorder(work);
  Temporaries temporaries;
  watch(
      control,
      [&](std::atomic<bool>& stop) { run_batch(context, work, schedule, temporaries, stop, recorder); },
      [&] { return recorder.progress(); });
  with_public_errors([&] { work.write_tables(context.config); });
  return recorder.report();
}

}  // namespace pipeline
