#include "runner/app/cluster/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "runner/base/file.h"

namespace pipeline {
namespace {

// Unlike a pipe, it never fills up while we wait.
class Capture {
 public:
  Capture() : descriptor_(memfd_create("capture", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw_errno("make", "a file in memory");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string text() const { return read_file("/proc/self/fd/" + std::to_string(descriptor_)); }

 private:
  int descriptor_;
};

}  // namespace

Finished run_process(const std::vector<std::string>& words, std::string_view unset_prefix) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (unset_prefix.empty() || !std::string_view(*variable).starts_with(unset_prefix))
      variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  const Capture output;
  const Capture errors;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int refusal =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  errno = refusal;
  int status = 0;
  if (refusal != 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) throw_errno("run", words.front());
  return {WIFEXITED(status) && WEXITSTATUS(status) == 0, output.text(), errors.text()};
}

}  // namespace pipeline
