#pragma once

#include <string>
#include <vector>

namespace pipeline {

// One word to a POSIX shell, whatever it holds.
std::string shell_word(const std::string& text);

// Where one submission keeps its script, and each shard its log and report. The nodes must see it.
class JobFolder {
 public:
  // A new name below `parent`; nothing is made yet. Throws UsageError.
  explicit JobFolder(const std::string& parent);

  const std::string& path() const { return path_; }
  std::string script_path() const;
  std::string log_path(int shard) const;
  std::string report_path(int shard) const;
  // The logs' paths in the notation of sbatch --output.
  std::string log_pattern() const;

  // Runs `command` in the present working folder, as the shard that the array's task stands for.
  std::string script(const std::vector<std::string>& command, int shard_count) const;

 private:
  std::string path_;
};

}  // namespace pipeline
