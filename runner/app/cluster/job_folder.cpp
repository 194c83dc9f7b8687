#include "runner/app/cluster/job_folder.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <random>

#include "runner/base/file.h"
#include "runner/base/usage_error.h"

namespace pipeline {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) {
    word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    // sbatch refuses a script in which a line feed follows a carriage return.
    if (c == '\r') word += "''";
  }
  return word + "'";
}

JobFolder::JobFolder(const std::string& parent) {
  if (real_path(parent).find('\\') != std::string::npos)
    throw UsageError({"--logs"}, "Slurm cannot write logs to a path with a backslash; name another folder");
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  path_ = join_path(parent, fmt::format("{:%Y%m%d-%H%M%S}-{:08x}", local, std::random_device()()));
}

std::string JobFolder::script_path() const { return join_path(path_, "job.sh"); }
std::string JobFolder::log_path(int shard) const { return fmt::format("{}/{}.log", path_, shard); }
std::string JobFolder::report_path(int shard) const { return fmt::format("{}/{}.json", path_, shard); }

std::string JobFolder::log_pattern() const {
  std::string pattern;
  // Absolute, or Slurm would take a % in the working folder's name for a field.
  for (const char c : real_path(path_)) pattern.append(c == '%' ? 2 : 1, c);
  return pattern + "/%a.log";
}

std::string JobFolder::script(const std::vector<std::string>& command, int shard_count) const {
  // With exec, Slurm's signals reach the program.
  std::string text = fmt::format("#!/bin/sh\ncd {} || exit\nexec", shell_word(real_path(".")));
  for (const std::string& word : command) text += " " + shell_word(word);
  return text +
         fmt::format(" --shard=\"$SLURM_ARRAY_TASK_ID/{}\" --report={}/\"$SLURM_ARRAY_TASK_ID.json\"\n",
                     shard_count, shell_word(path_));
}

}  // namespace pipeline
