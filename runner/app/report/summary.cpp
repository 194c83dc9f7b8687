#include "runner/app/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runner/base/text.h"

namespace pipeline {
namespace {

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string rate(std::size_t files, double seconds) {
  const double per_second = static_cast<double>(files) / seconds;
  return fmt::format("{:.{}f} frames/s", per_second, per_second < 10 ? 2 : 1);
}

std::string counts_line(const RunRecord& record) {
  std::string line = fmt::format("{} done", record.count(FileStatus::done));
  const auto add = [&line](std::size_t count, std::string_view label) {
    if (count > 0) line += fmt::format(", {} {}", count, label);
  };
  add(record.count(FileStatus::up_to_date), "up to date");
  add(record.count(FileStatus::failed), "failed");
  add(record.work.missing_count(), "missing");
  add(record.count(FileStatus::left), "left");
  add(record.work.passed_over(), "passed over (hidden, or not images)");
  return line;
}

std::string time_line(const TimeSplit& time) {
  const double total = time.read + time.transfer + time.filter + time.write;
  const auto part = [total](double seconds) {
    return fmt::format("{:.2f} s ({:.0f}%)", seconds, 100 * seconds / total);
  };
  return fmt::format("read {}, transfer {}, filter {}, write {}", part(time.read), part(time.transfer),
                     part(time.filter), part(time.write));
}

// The folders, since a config's paths start from its own folder and are easy to lose.
std::string output_line(const WorkList& work) {
  std::vector<std::string> folders;
  for (const Destination& destination : work.destinations()) {
    std::string folder = destination.is_unset() ? "in place" : printable(display_path(destination.folder()));
    if (destination.is_standard_output()) folder = "standard output";
    if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return join(folders, ", ");
}

std::string left_line(const RunRecord& record) {
  constexpr std::size_t kNamed = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < record.statuses.size() && names.size() < kNamed; ++i) {
    if (record.statuses[i] != FileStatus::left) continue;
    names.push_back(printable(display_path(record.work.items()[i].input.path)));
  }
  const std::size_t others = record.count(FileStatus::left) - names.size();
  return join(names, ", ") + (others > 0 ? fmt::format(" and {} more", others) : "");
}

}  // namespace

std::string progress_line(const Progress& progress) {
  // A pipe does not tell its length.
  if (progress.unit == std::string_view("frames") && progress.finished == progress.total &&
      progress.finished > 0)
    return fmt::format("{} frames, {}", progress.finished, rate(progress.finished, progress.seconds));
  std::string line = fmt::format("{}/{} {}", progress.finished, progress.total, progress.unit);
  if (progress.finished == 0) return line;
  const double each = progress.seconds / static_cast<double>(progress.finished);
  return fmt::format("{}, {}, {} left", line, rate(progress.finished, progress.seconds),
                     clock_time(each * static_cast<double>(progress.total - progress.finished)));
}

std::string progress_bar(const Progress& progress, int columns) {
  const std::string line = progress_line(progress);
  constexpr int kRoomForText = 56;
  const std::size_t width = std::clamp(columns - kRoomForText, 0, 40);
  const std::size_t filled = width * progress.finished / std::max<std::size_t>(progress.total, 1);
  const std::string bar = fmt::format("[{:<{}}] ", std::string(filled, '='), width);
  return ((width > 0 ? bar : "") + line).substr(0, std::max(columns - 1, 1));
}

std::string summary_text(const RunRecord& record) {
  const double seconds = seconds_between(record.start, record.end);
  const std::size_t done = record.count(FileStatus::done);
  std::string text = fmt::format("{} in {:.2f} s", counts_line(record), seconds);
  if (done > 0) {
    text += fmt::format(": {}\ndevice: {}, {}\ntime:   {}", rate(record.frames, seconds), record.device,
                        counted(record.options.threads, "thread"), time_line(record.time));
    text += "\noutput: " + output_line(record.work);
  }
  if (record.count(FileStatus::left) > 0) {
    text += fmt::format("\nleft:   {}\nRun the same command again to finish.", left_line(record));
  }
  return text + "\n";
}

}  // namespace pipeline
