#include <sys/resource.h>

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

int dispatch(int count, const char* const* arguments) {
  const auto parsed = parse_arguments(count, arguments);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  allow_many_open_files();
  const auto& line = std::get<CommandLine>(parsed);
  const int status = line.command(line);
  if (status != kSuccess || std::ferror(stdout) == 0) return status;
  print_error_stream("error: cannot write to standard output\n");
  return kFailure;
}

}  // namespace

void check_report_paths(const CommandLine& line) {
  for (const std::string& path : {line.report, line.trace, line.junit, line.html}) {
    if (path.empty()) continue;
    const std::string real = real_path(path);
    const auto is_same = [&real](const std::string& operand) { return real_path(operand) == real; };
    if (is_image_extension(extension_of(real)) || is_video_extension(extension_of(real)) ||
        (is_array_extension(extension_of(real)) && !is_text_extension(extension_of(real))) ||
        std::ranges::any_of(line.operands, is_same)) {
      throw UsageError(in_quotes(path) +
                       " is the name of an image or a config, so no report is written to it");
    }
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
