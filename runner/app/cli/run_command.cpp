#include <fmt/format.h>

#include <future>
#include <mutex>
#include <system_error>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cli/supervisor.h"
#include "runner/app/plugin/load_stages.h"
#include "runner/app/report/json_report.h"
#include "runner/base/text.h"
#include "runner/batch/devices.h"

namespace pipeline {
namespace {

// Keeps the record of a run and tells the user about it. Thread-safe.
class RunMonitor final : public BatchObserver {
 public:
  RunMonitor(const CommandLine& line, const WorkList& work, const ScheduleOptions& options,
             Clock::time_point start)
      : line_(line), console_(line), record_(work, !line.report.empty() || !line.trace.empty()) {
    record_.config = line.operands.front();
    record_.options = options;
    record_.start = start;
    due_ = record_.count(FileStatus::left);
    console_.announce(work);
  }

  bool has_work() const { return due_ > 0; }

  void begin(const std::string& device, const std::string& note) {
    record_.device = device;
    console_.note(
        fmt::format("{} on {}{}", counted(due_, "file"), device, note.empty() ? "" : "; CUDA: " + note));
  }

  void add(std::size_t index, FileResult result) override {
    const std::scoped_lock lock(mutex_);
    const WorkItem& item = record_.work.items()[index];
    for (const std::string& warning : result.findings.warnings) console_.warning(item.input.path, warning);
    if (result.failure) {
      device_failed_ |= result.failure->kind == JobFailure::Kind::device_fault;
      console_.error(item.input.path, result.failure->message);
    } else if (line_.verbose) {
      for (const Target& target : item.targets) {
        if (!target.up_to_date)
          console_.detail(display_path(item.input.path) + " -> " + display_path(target.path));
      }
      for (const Measurement& measurement : result.findings.measured)
        console_.detail(display_path(item.input.path) + ": " + describe(measurement));
    }
    record_.add(index, std::move(result));
  }

  void tick() {
    const std::scoped_lock lock(mutex_);
    const auto [finished, total, video_start] = clips.count(due_ - record_.count(FileStatus::left), due_);
    console_.show({finished, total, seconds_between(video_start.value_or(record_.start), Clock::now()),
                   video_start ? "frames" : "files"});
  }

  int finish() {
    const std::scoped_lock lock(mutex_);
    record_.end = Clock::now();
    console_.finish();
    if (device_failed_) {
      console_.error(
          "the device failed, which ended the run; finished files are kept, and a rerun makes the rest");
    }
    if (caught_signal() != 0) console_.note("interrupted");
    if (!line_.quiet || record_.count(FileStatus::left) > 0) print_result(summary_text(record_));

    bool failed = record_.count(FileStatus::failed) + record_.work.missing_count() > 0;
    try {
      if (!line_.report.empty()) write_file(line_.report, report_json(record_));
      if (!line_.trace.empty()) write_file(line_.trace, trace_json(record_));
    } catch (const std::system_error& error) {
      console_.error(error.what());
      failed = true;
    }
    if (caught_signal() != 0) return kSignalBase + caught_signal();
    return failed || record_.count(FileStatus::left) > 0 ? kFailure : kSuccess;
  }

 private:
  const CommandLine& line_;
  std::mutex mutex_;
  Console console_;
  RunRecord record_;
  std::size_t due_ = 0;
  bool device_failed_ = false;
};

}  // namespace

int run_command(const CommandLine& line) {
  const Clock::time_point start = Clock::now();
  const Config config = load_config(line.operands.front(), line.overrides, load_stages(line.plugins));
  check_report_paths(line);
  // The driver loads while the folders are listed.
  auto finding_devices = std::async(std::launch::async, find_devices, config.device);
  ScheduleOptions options = schedule_options_for(config);
  options.fail_fast = line.fail_fast;
  configure_io(options.threads);
  WorkList work(config, line.resume);
  work.resume(config);
  const Devices devices = finding_devices.get();

  work.tidy_folders();
  RunMonitor monitor(line, work, options, start);
  if (!monitor.has_work()) return monitor.finish();

  HostPool pool(options.budget_bytes);
  const auto backend = make_backend(pool, config, devices);
  monitor.begin(backend->description(), devices.note);
  Temporaries temporaries;
  supervise(
      [&] {
        run_batch({config, pool, *backend, !line.no_fuse}, work, options, temporaries, stop_flag(), monitor);
      },
      [&] { monitor.tick(); },
      [&] {
        temporaries.abandon();
        monitor.finish();
      });
  return monitor.finish();
}

}  // namespace pipeline
