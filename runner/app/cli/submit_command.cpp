#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <thread>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cluster/merged_report.h"
#include "runner/app/cluster/slurm.h"
#include "runner/app/plugin/load_stages.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

std::vector<std::string> shard_command(const CommandLine& line, const WorkList& work) {
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"), "run"};
  words.insert(words.end(), line.operands.begin(), line.operands.end());
  words.insert(words.end(), line.submit.run_flags.begin(), line.submit.run_flags.end());
  words.push_back("--expect=" + digest_of(work));
  return words;
}

SlurmJob submit(const std::vector<std::string>& sbatch, const JobFolder& folder, const std::string& script) {
  try {
    write_file(folder.script_path(), script);
  } catch (const std::system_error& error) {
    throw UsageError({"--logs"}, error.what());
  }
  try {
    return submit_job(sbatch);
  } catch (const UsageError&) {
    std::error_code ignored;
    std::filesystem::remove(folder.script_path(), ignored);
    std::filesystem::remove(folder.path(), ignored);
    throw;
  }
}

// "1 completed, 3 running"
std::string describe_states(const std::map<int, std::string>& states) {
  std::map<std::string, int> counts;
  for (const auto& [task, state] : states) ++counts[to_lower(state)];
  std::vector<std::string> parts;
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
  return join(parts, ", ");
}

// Returns each task's last state, once none is queued or running.
std::map<int, std::string> follow(const SlurmJob& job, const std::set<int>& tasks, Console& console) {
  const Clock::time_point start = Clock::now();
  std::map<int, std::string> states;
  for (std::string shown;;) {
    std::string news;
    bool is_over = false;
    try {
      const std::map<int, std::string> known = task_states(job);
      for (const int task : tasks) {
        if (known.contains(task)) {
          states[task] = known.at(task);
        } else if (!has_ended(states[task])) {
          states[task] = "UNKNOWN";  // Slurm forgets a task some minutes after its end.
        }
      }
      is_over = std::ranges::all_of(known, [](const auto& task) { return has_ended(task.second); });
      news = describe_states(states);
    } catch (const std::system_error&) {
      throw;
    } catch (const std::runtime_error& error) {
      news = std::string(error.what()) + "; still waiting";
    }
    if (news != shown) console.note(fmt::format("job {}: {}", job.id, shown = news));
    if (is_over) return states;
    // Ever rarer, since each question loads the cluster's controller.
    const double pause = std::clamp(seconds_between(start, Clock::now()) / 10, 1.0, 30.0);
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
  }
}

int report(const CommandLine& line, const Submission& submission, Console& console) {
  const MergedReport merged = merge_reports(submission);
  for (const auto& [file, text] : merged.warnings) console.warning(file, text);
  for (const auto& [file, text] : merged.errors) console.error(file, text);
  console.finish();
  if (!line.quiet) print_result(merged.summary);
  if (!line.report.empty()) write_file(line.report, merged.json);
  return merged.is_complete ? kSuccess : kFailure;
}

}  // namespace

int submit_command(const CommandLine& line) {
  const Clock::time_point start = Clock::now();
  // The device is left for the nodes to find: a login node has none.
  const Config config = load_config(line.config(), line.overrides, load_stages(line.plugins));
  configure_io(1);
  WorkList work(config, line.resume);
  if (std::ranges::any_of(work.items(), &WorkItem::uses_pipe))
    throw UsageError("a job on another machine cannot use this pipe; name a file in place of -");
  claim_reports(line, work.claims());
  work.resume(config);
  RunRecord record(work, true);
  record.config = line.config();
  record.settings = &config;
  record.options = {.threads = 0};
  record.start = start;

  const JobFolder folder(line.submit.logs);
  Submission submission{record, assign_shards(work, line.submit.jobs), folder};
  ArrayRequest array{.max_running = line.submit.max_running, .sbatch_options = line.submit.sbatch_options};
  for (std::size_t i = 0; i < work.items().size(); ++i) {
    if (!work.items()[i].is_up_to_date()) array.tasks.insert(submission.shard_of[i]);
  }
  const std::vector<std::string> sbatch = sbatch_command(array, folder);
  const std::string script = folder.script(shard_command(line, work), line.submit.jobs);
  Console console(line);
  console.announce(work);
  const int status = work.missing_count() + work.unreadable().size() > 0 ? kFailure : kSuccess;
  if (array.tasks.empty()) console.note("every output is up to date, so there is nothing to submit");

  if (line.submit.dry_run) {
    std::vector<std::string> words;
    std::ranges::transform(sbatch, std::back_inserter(words), shell_word);
    if (!array.tasks.empty()) print_result(join(words, " ") + "\n\n" + script);
    return status;
  }
  work.tidy_folders();
  if (!array.tasks.empty()) {
    const SlurmJob job = submit(sbatch, folder, script);
    print_error_stream(job.warnings);
    console.note(fmt::format("job {}: {} in shard{} {} of {}; logs in {}; 'scancel {}' stops it", job.id,
                             counted(record.count(FileStatus::left), "file"),
                             array.tasks.size() > 1 ? "s" : "", describe_tasks(array.tasks), line.submit.jobs,
                             folder.path(), job.id));
    print_result(job.id + "\n");
    submission.job = job.id;
    if (line.submit.wait) submission.ends = follow(job, array.tasks, console);
  }
  record.end = Clock::now();
  return line.submit.wait ? report(line, submission, console) : status;
}

}  // namespace pipeline
