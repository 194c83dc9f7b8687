#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

struct Finished {
  bool succeeded = false;
  std::string output;
  std::string errors;
};

// Runs a program from PATH, without a shell, and without the environment variables that start with
// `unset_prefix` if that is given. Throws std::system_error when it cannot be started.
Finished run_process(const std::vector<std::string>& words, std::string_view unset_prefix = {});

}  // namespace pipeline
