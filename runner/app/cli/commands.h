#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "runner/batch/config/config.h"
#include "runner/batch/work_list.h"

namespace pipeline {

enum ExitStatus : std::uint8_t { kSuccess = 0, kFailure = 1, kBadUsage = 2, kSignalBase = 128 };

struct SubmitOptions {
  int jobs = 0;
  int max_running = 0;
  bool wait = false;
  bool dry_run = false;
  std::string logs = "pipeline-jobs";
  std::vector<std::string> run_flags;  // Those given that are meant for each shard's `run`.
  std::vector<std::string> sbatch_options;
};

struct PreviewOptions {
  int frames = 3;
  std::string sweep;  // NAME=A,B,C
};

struct CommandLine {
  int (*command)(const CommandLine&) = nullptr;
  std::vector<std::string> operands;  // Configs, the two paths to compare, or a stage's name.
  Overrides overrides;
  ResumeOptions resume;
  std::vector<std::string> plugins;
  SubmitOptions submit;
  PreviewOptions preview;

  bool fail_fast = false;
  bool watch = false;
  bool no_fuse = false;
  bool quiet = false;
  bool verbose = false;
  bool json = false;
  bool update = false;
  std::string against;
  std::string report;
  std::string trace;
  std::string junit;
  std::string html;

  // Of a command that takes one config. Empty where -s gives all the stages.
  std::string config() const { return operands.empty() ? "" : operands.front(); }
};

// An exit status when there is nothing more to do: help was printed, or a mistake.
std::variant<CommandLine, int> parse_arguments(int count, const char* const* arguments);

// Each returns the exit status, or throws UsageError.
int run_command(const CommandLine& line);
int plan_command(const CommandLine& line);
int preview_command(const CommandLine& line);
int submit_command(const CommandLine& line);
int check_command(const CommandLine& line);
int compare_command(const CommandLine& line);
int stages_command(const CommandLine& line);
int schema_command(const CommandLine& line);
int devices_command(const CommandLine& line);
int completion_command(const CommandLine& line);
int manual_command(const CommandLine& line);

// `run --watch`.
int watch_inputs(const CommandLine& line, const Config& config);

// Protects the files that the command line names, and claims its reports' paths. Throws UsageError.
void claim_reports(const CommandLine& line, Claims& claims);

}  // namespace pipeline
