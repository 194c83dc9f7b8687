#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

// Each file in flight is open, and several cards keep more in flight than the usual limit of 1024.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Otherwise a file that is opened later would get the number of a closed stream, and the messages meant for
// it.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

int dispatch(int count, const char* const* arguments) {
  occupy_closed_streams();
  const auto parsed = parse_arguments(count, arguments);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  allow_many_open_files();
  const auto& line = std::get<CommandLine>(parsed);
  // A command that only prints may end with its reader. One that does work must not.
  if (line.command == run_command || line.command == submit_command || line.command == check_command ||
      line.command == compare_command)
    std::signal(SIGPIPE, SIG_IGN);
  const int status = line.command(line);
  if (status != kSuccess || std::ferror(stdout) == 0) return status;
  print_error_stream("error: cannot write to standard output\n");
  return kFailure;
}

}  // namespace

void claim_reports(const CommandLine& line, Claims& claims) {
  for (const std::string& path : line.operands)
    claims.protect(path, line.command == compare_command ? "input" : "config");
  for (const std::string& path : line.plugins) claims.protect(path, "plugin");
  for (const std::string& path : {line.report, line.trace, line.junit, line.html}) {
    if (path.empty()) continue;
    if (file_name_of(real_path(path)) == kGoldenListName)
      throw UsageError(in_quotes(path) + " is the name of a list of goldens, so no report is written to it");
    claims.claim_report(path);
  }
}

}  // namespace pipeline

int main(int argc, char** argv) {
  using namespace pipeline;
  try {
    return dispatch(argc, argv);
  } catch (const UsageError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return kFailure;
  }
}
