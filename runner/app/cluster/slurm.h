#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runner/app/cluster/job_folder.h"

namespace pipeline {

struct ArrayRequest {
  std::set<int> tasks;
  int max_running = 0;  // 0 for no limit.
  std::vector<std::string> sbatch_options;
};

// "0-3,7"
std::string describe_tasks(const std::set<int>& tasks);

// Throws UsageError at an option that would change which tasks run.
std::vector<std::string> sbatch_command(const ArrayRequest& request, const JobFolder& folder);

struct SlurmJob {
  std::string id;
  std::string cluster;   // Empty for the local one.
  std::string warnings;  // What sbatch said on the way.
};

// Throws UsageError with sbatch's own words.
SlurmJob submit_job(const std::vector<std::string>& command);

// The state of each task that Slurm still remembers, such as "RUNNING". Throws std::runtime_error when Slurm
// does not answer.
std::map<int, std::string> task_states(const SlurmJob& job);
bool has_ended(const std::string& state);

}  // namespace pipeline
