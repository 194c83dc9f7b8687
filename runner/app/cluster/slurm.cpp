#include "runner/app/cluster/slurm.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <system_error>

#include "runner/app/cluster/process.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {

std::string describe_tasks(const std::set<int>& tasks) {
  std::string text;
  for (const int task : tasks) {
    if (!tasks.contains(task - 1)) {
      text += (text.empty() ? "" : ",") + std::to_string(task);
    } else if (!tasks.contains(task + 1)) {
      text += "-" + std::to_string(task);
    }
  }
  return text;
}

std::vector<std::string> sbatch_command(const ArrayRequest& request, const JobFolder& folder) {
  // Of two options, sbatch takes the later: the user's beat these, and yield to those below.
  std::vector<std::string> words{"sbatch", "--job-name=pipeline", "--output=" + folder.log_pattern(),
                                 "--open-mode=append"};
  for (const std::string& option : request.sbatch_options) {
    if (option.starts_with("-a") || option.starts_with("--arr"))
      throw UsageError("submit sets sbatch's --array itself; use --jobs and --max-running");
    words.push_back(option);
  }
  const std::string limit = request.max_running > 0 ? "%" + std::to_string(request.max_running) : "";
  words.insert(words.end(), {"--parsable", "--array=" + describe_tasks(request.tasks) + limit, "--",
                             folder.script_path()});
  return words;
}

SlurmJob submit_job(const std::vector<std::string>& command) {
  Finished sbatch;
  try {
    sbatch = run_process(command);
  } catch (const std::system_error& error) {
    throw UsageError(std::string(error.what()) + "; submit needs Slurm, and 'run --shard' works without");
  }
  // "ID" or "ID;CLUSTER", after whatever a site's wrapper prints.
  const std::string_view output = trim(sbatch.output);
  const std::string_view answer = output.substr(output.rfind('\n') + 1);
  const std::string_view id = answer.substr(0, answer.find(';'));
  if (!sbatch.succeeded || !parse_number<std::uint64_t>(id))
    throw UsageError("sbatch made no job:\n" + std::string(trim(sbatch.errors + sbatch.output)));
  return {std::string(id), std::string(answer.substr(std::min(id.size() + 1, answer.size()))), sbatch.errors};
}

std::map<int, std::string> task_states(const SlurmJob& job) {
  std::vector<std::string> words{"squeue",       "--noheader",       "--array",
                                 "--states=all", "--jobs=" + job.id, "--format=%K %T"};
  if (!job.cluster.empty()) words.push_back("--clusters=" + job.cluster);
  // A filter among the user's defaults would hide tasks, which then seem to have ended.
  const Finished squeue = run_process(words, "SQUEUE_");
  if (!squeue.succeeded && squeue.errors.find("Invalid job id") == std::string::npos)
    throw std::runtime_error("squeue failed: " + std::string(trim(squeue.errors)));
  std::map<int, std::string> states;
  for (const std::string_view line : split(squeue.output, '\n')) {
    const std::vector<std::string_view> fields = split(trim(line), ' ');
    const auto task = fields.size() == 2 ? parse_number<int>(fields[0]) : std::nullopt;
    if (task) states[*task] = fields[1];
  }
  return states;
}

bool has_ended(const std::string& state) {
  constexpr std::array kEnds{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                             "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::find(kEnds, state) != kEnds.end();
}

}  // namespace pipeline
