#include "runner/app/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "runner/base/text.h"

namespace pipeline {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

bool stderr_is_terminal() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void print_result(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void print_error_stream(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

Console::Console(const CommandLine& line)
    : quiet_(line.quiet), verbose_(line.verbose), is_terminal_(stderr_is_terminal()) {}

void Console::print_line(const std::string& text) {
  print_error_stream(
      fmt::format("{}{}\n", std::exchange(bar_is_up_, false) ? kClearLine : "", printable(text)));
}

void Console::note(const std::string& text) {
  if (!quiet_) print_line(text);
}

void Console::detail(const std::string& text) {
  if (verbose_) print_line(text);
}

void Console::error(const std::string& text) { print_line("error: " + text); }

void Console::error(const std::string& file, const std::string& text) {
  error(display_path(file) + ": " + text);
}

void Console::warning(const std::string& file, const std::string& text) {
  if (verbose_ || repeats_[text]++ == 0) print_line(fmt::format("warning: {}: {}", display_path(file), text));
}

void Console::announce(const WorkList& work) {
  for (const std::string& text : work.notes()) note("note: " + text);
  for (const MissingFrames& missing : work.missing()) error(missing.input, missing.describe());
  for (const Unreadable& unreadable : work.unreadable()) error(unreadable.path, unreadable.error);
}

void Console::tell(const WorkItem& item, const FileResult& result) {
  for (const std::string& text : result.findings.warnings) warning(item.input.path, text);
  if (result.failure) return error(item.input.path, result.failure->message);
  if (!verbose_ || result.is_done_elsewhere) return;
  for (const Target& target : item.targets) {
    if (!target.up_to_date) detail(display_path(item.input.path) + " -> " + display_path(target.path));
  }
  for (const Measurement& measurement : result.findings.measured)
    detail(display_path(item.input.path) + ": " + describe(measurement));
}

void Console::show(const Progress& progress) {
  if (quiet_) return;
  if (is_terminal_) {
    print_error_stream(fmt::format("\r{}\x1b[K", progress_bar(progress, terminal_columns())));
    bar_is_up_ = true;
  } else if (progress.seconds >= next_plain_line_) {
    print_line(progress_line(progress));
    // Ever rarer, so that a night's run leaves a short log.
    next_plain_line_ = progress.seconds + std::clamp(progress.seconds / 4, 2.0, 60.0);
  }
}

void Console::finish() {
  if (std::exchange(bar_is_up_, false)) print_error_stream(kClearLine);
  for (const auto& [text, count] : std::exchange(repeats_, {})) {
    if (count > 1) print_line(fmt::format("warning: {} too: {}", counted(count - 1, "other file"), text));
  }
}

}  // namespace pipeline
