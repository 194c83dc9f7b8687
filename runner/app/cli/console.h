#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "runner/app/cli/commands.h"
#include "runner/app/report/summary.h"

namespace pipeline {

// Neither throws: a closed pipe must not end a run.
void print_result(std::string_view text);
void print_error_stream(std::string_view text);

// Messages and progress on stderr: a bar on a terminal, plain lines elsewhere. Not thread-safe.
class Console {
 public:
  explicit Console(const CommandLine& line);

  void note(const std::string& text);
  void detail(const std::string& text);  // Only with -v.
  void error(const std::string& text);
  void error(const std::string& file, const std::string& text);
  // Without -v, the same warning is printed for the first file alone, and counted for the others.
  void warning(const std::string& file, const std::string& text);
  void announce(const WorkList& work);

  // The warnings and the error of one file, and with -v its outputs and measurements.
  void tell(const WorkItem& item, const FileResult& result);
  void show(const Progress& progress);
  // Takes the bar down and prints the counts of repeated warnings.
  void finish();

 private:
  void print_line(const std::string& text);

  bool quiet_;
  bool verbose_;
  bool is_terminal_;
  bool bar_is_up_ = false;
  double next_plain_line_ = 2;
  std::map<std::string, std::size_t> repeats_;
};

// The tables, the report and the trace. Returns false after an error, which it prints.
bool write_run_files(const CommandLine& line, const RunRecord& record, Console& console);

}  // namespace pipeline
