// `run --watch`: one batch after the other, each of the files that have become complete since the last.

#include <fmt/format.h>

#include <mutex>
#include <thread>
#include <utility>

#include "runner/app/cli/console.h"
#include "runner/app/cli/supervisor.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/arrivals.h"
#include "runner/batch/devices.h"

namespace pipeline {
namespace {

constexpr std::chrono::milliseconds kShortestPause(250);
// A writer may only be pausing, so a file that fails is tried once more after this long, and only then named.
constexpr std::chrono::seconds kPatience(10);

void refuse_what_cannot_be_watched(const CommandLine& line, const Config& config) {
  if (line.resume.in_place)
    throw UsageError(
        "--watch cannot be used with --in-place, since it could replace a file that is still being written");
  if (line.resume.shard.count > 1 || !line.resume.expected_digest.empty())
    throw UsageError(
        "--watch cannot be used with --shard or --expect, since each new file would change the split");
  if (std::ranges::any_of(config.inputs, &WrittenPath::is_standard_stream) ||
      std::ranges::any_of(config.outputs, &WrittenPath::is_standard_stream, &Output::path))
    throw UsageError("--watch takes files and writes files, not a pipe");
}

// Changes with anything that the item's outputs are made from.
std::uint64_t state_of(const WorkItem& item) {
  std::uint64_t hash = hash_numbers({item.source_hash(), item.clip_hash});
  for (const Target& target : item.targets) hash = hash_numbers({hash, hash_text(target.path)});
  for (const WorkItem& sidecar : item.sidecars) hash = hash_numbers({hash, sidecar.own_hash()});
  return hash;
}

class Watcher final : public BatchObserver {
 public:
  Watcher(const CommandLine& line, const Config& config)
      : line_(line),
        config_(config),
        options_(schedule_options_for(config)),
        pool_(options_.budget_bytes),
        console_(line) {
    configure_io(options_.threads);
    list_files();
    const Devices devices = find_devices(config.device);
    backend_ = make_backend(pool_, config, devices);
    console_.note(fmt::format("watching, on {}{}; Ctrl-C ends it", backend_->description(),
                              devices.note.empty() ? "" : "; CUDA: " + devices.note));
  }

  void run() {
    while (!stop_flag()) {
      const Clock::time_point start = Clock::now();
      const bool is_listed = try_to_list_files();
      // A large folder is looked at less often.
      const auto pause = std::max<Clock::duration>(kShortestPause, 4 * (Clock::now() - start));
      if (is_listed) run_what_is_due();
      for (const auto end = Clock::now() + pause; !stop_flag() && Clock::now() < end;)
        std::this_thread::sleep_for(kShortestPause / 5);
    }
  }

  void add(std::size_t index, FileResult result) override {
    const std::scoped_lock lock(mutex_);
    const WorkItem& item = work_->items()[index];
    Attempt& attempt = attempts_[item.input.path];
    attempt.is_provisional = result.failure && result.failure->kind != JobFailure::Kind::device_fault &&
                             arrivals_.unchanged_for(item) < kPatience;
    if (!attempt.is_provisional) console_.tell(item, result);
    if (!result.failure && !line_.verbose) console_.note("done: " + display_path(item.input.path));
    if (result.failure && !attempt.is_provisional && line_.fail_fast) stop_flag() = true;
    time_.add(result.spans);
    if (line_.trace.empty() && line_.report.empty()) result.spans = {};
    attempt.result = std::move(result);
  }

  int finish() {
    const std::scoped_lock lock(mutex_);
    RunRecord record(*work_, true);
    record.config = line_.config();
    record.settings = &config_;
    record.device = backend_->description();
    record.options = options_;
    record.start = start_;
    record.end = Clock::now();
    for (std::size_t i = 0; i < work_->items().size(); ++i) {
      const auto found = attempts_.find(work_->items()[i].input.path);
      if (found == attempts_.end() || !found->second.result) continue;
      const Attempt& attempt = found->second;
      if (attempt.is_provisional) console_.tell(work_->items()[i], *attempt.result);
      record.add(i, *attempt.result);
    }
    record.time = time_;
    console_.announce(*work_);
    console_.finish();
    if (arrivals_.waiting() > 0)
      console_.note("note: " + counted(arrivals_.waiting(), "file") + " not complete yet");
    if (!line_.quiet) print_result(summary_text(record));
    write_run_files(line_, record, console_);
    return caught_signal() != 0 ? kSignalBase + caught_signal() : kFailure;
  }

  Temporaries temporaries;

 private:
  struct Attempt {
    std::uint64_t state = 0;
    std::optional<FileResult> result;  // None for a picture of a video that another picture failed.
    bool is_provisional = false;
  };

  void list_files() {
    ResumeOptions resume = line_.resume;
    resume.is_complete = [this](const WorkItem& item) {
      const std::scoped_lock lock(mutex_);
      return arrivals_.is_complete(item);
    };
    std::unique_lock lock(mutex_);
    arrivals_.start_look(Clock::now());
    lock.unlock();
    auto work = std::make_unique<WorkList>(config_, resume);
    claim_reports(line_, work->claims());
    work->resume(config_);
    lock.lock();
    work_ = std::move(work);
  }

  // A new file may clash with another, or a folder may go away for a while.
  bool try_to_list_files() {
    try {
      list_files();
      last_refusal_.clear();
      return true;
    } catch (const UsageError& error) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(last_refusal_, error.what()) != error.what())
        print_error_stream(fmt::format("{}\nNothing is taken until that is put right.\n", error.what()));
      return false;
    }
  }

  bool is_settled(const WorkItem& item) const {
    const auto found = attempts_.find(item.input.path);
    return found != attempts_.end() && found->second.state == state_of(item) &&
           !(found->second.is_provisional && arrivals_.unchanged_for(item) >= kPatience);
  }

  // Returns whether anything is left to do.
  bool pass_over_what_was_tried() {
    const std::scoped_lock lock(mutex_);
    const std::vector<WorkItem>& items = work_->items();
    std::vector<bool> is_due;
    for (const WorkItem& item : items) is_due.push_back(!item.is_up_to_date() && !is_settled(item));
    // A video needs all of its pictures.
    for (const std::vector<std::size_t>& clip : work_->clips()) {
      const bool is_any_due = std::ranges::any_of(clip, [&](std::size_t i) -> bool { return is_due[i]; });
      for (const std::size_t i : clip) is_due[i] = is_any_due;
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (is_due[i]) attempts_[items[i].input.path] = {state_of(items[i])};
      if (!is_due[i]) work_->pass_over(i);
    }
    return std::ranges::count(is_due, true) > 0;
  }

  void run_what_is_due() {
    if (!pass_over_what_was_tried()) return;
    work_->tidy_folders();
    run_batch({config_, pool_, *backend_, !line_.no_fuse}, *work_, options_, temporaries, stop_flag(), *this);
    try {
      work_->write_tables(config_);
    } catch (const std::runtime_error& error) {
      const std::scoped_lock lock(mutex_);
      console_.error(error.what());
    }
  }

  const CommandLine& line_;
  const Config& config_;
  const Clock::time_point start_ = Clock::now();
  ScheduleOptions options_;
  HostPool pool_;
  std::unique_ptr<Backend> backend_;
  std::string last_refusal_;

  std::mutex mutex_;
  Console console_;
  Arrivals arrivals_;
  TimeSplit time_;
  std::unique_ptr<WorkList> work_;
  std::map<std::string, Attempt> attempts_;  // The latest for each input.
};

}  // namespace

int watch_inputs(const CommandLine& line, const Config& config) {
  refuse_what_cannot_be_watched(line, config);
  Watcher watcher(line, config);
  supervise([&] { watcher.run(); }, [] {},
            [&] {
              watcher.temporaries.abandon();
              watcher.finish();
            });
  return watcher.finish();
}

}  // namespace pipeline
