#include <fmt/format.h>
#include <unistd.h>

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
#include "stages/noise/report.h"

namespace pipeline {
namespace {

bool writes_to_pipe(const WorkList& work) {
  return std::ranges::any_of(work.destinations(), &Destination::is_standard_output);
}

// Nothing but the video may go there.
void check_standard_output(const CommandLine& line) {
  if (isatty(STDOUT_FILENO) != 0)
    throw UsageError("standard output is a terminal; pipe the Y4M stream into a program, or name a file");
  const auto output = stamp_of("/dev/stdout");
  for (const std::string& path : {line.report, line.trace}) {
    const auto report = path.empty() ? std::nullopt : stamp_of(path);
    if (report && output && report->identity == output->identity)
      throw UsageError(in_quotes(path) + " carries the video, so no report is written to it");
  }
}

// Keeps the record of a run and tells the user about it. Thread-safe.
class RunMonitor final : public BatchObserver {
 public:
  RunMonitor(const CommandLine& line, const Config& config, const WorkList& work,
             const ScheduleOptions& options, Clock::time_point start)
      : line_(line), console_(line), record_(work, !line.report.empty() || !line.trace.empty()) {
    record_.config = line.config();
    record_.settings = &config;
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
    console_.tell(record_.work.items()[index], result);
    device_failed_ |= result.failure && result.failure->kind == JobFailure::Kind::device_fault;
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
    if (!line_.quiet || record_.count(FileStatus::left) > 0)
      (writes_to_pipe(record_.work) ? print_error_stream : print_result)(summary_text(record_));

    bool failed = record_.count(FileStatus::failed) + record_.work.missing_count() > 0;
    failed |= !write_run_files(line_, record_, console_);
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

bool write_run_files(const CommandLine& line, const RunRecord& record, Console& console) {
  const auto attempt = [&](const auto& write) {
    try {
      write();
      return true;
    } catch (const std::runtime_error& error) {
      console.error(error.what());
      return false;
    }
  };
  const bool has_tables = attempt([&] { record.work.write_tables(*record.settings); });
  return attempt([&] {
           if (!line.report.empty()) write_file(line.report, report_json(record));
           if (!line.trace.empty()) write_file(line.trace, trace_json(record));
         }) &&
         has_tables;
}

int run_command(const CommandLine& line) {
  const Clock::time_point start = Clock::now();
  Config config = load_config(line.config(), line.overrides, load_stages(line.plugins));
  if (line.verbose || !line.report.empty()) report_noise_of_denoise(config.stages);
  if (line.watch) return watch_inputs(line, config);
  // The driver loads while the folders are listed.
  auto finding_devices = std::async(std::launch::async, find_devices, config.device);
  ScheduleOptions options = schedule_options_for(config);
  options.fail_fast = line.fail_fast;
  configure_io(options.threads);
  WorkList work(config, line.resume);
  if (writes_to_pipe(work)) check_standard_output(line);
  claim_reports(line, work.claims());
  work.resume(config);
  const Devices devices = finding_devices.get();

  work.tidy_folders();
  RunMonitor monitor(line, config, work, options, start);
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
