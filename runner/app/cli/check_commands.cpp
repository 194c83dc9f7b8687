#include <fmt/format.h>

#include <iterator>
#include <mutex>
#include <utility>

#include "runner/app/check/suite_reports.h"
#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cli/supervisor.h"
#include "runner/app/plugin/load_stages.h"
#include "runner/base/text.h"
#include "runner/batch/devices.h"
#include "runner/chain/cpu_backend.h"

namespace pipeline {
namespace {

// Runs suites one after another, and prints and writes what they found.
class SuiteRunner {
 public:
  SuiteRunner(const CommandLine& line, bool lists_passes)
      : line_(line), lists_passes_(lists_passes), console_(line) {
    Claims claims;
    claim_reports(line, claims);
  }

  Console& console() { return console_; }

  void expect(std::size_t files) {
    const std::scoped_lock lock(mutex_);
    progress_.total = files;
  }

  void run(Suite suite, const BatchContext& context, ScheduleOptions options,
           const std::function<void(const Session&)>& work) {
    const Clock::time_point start = Clock::now();
    options.fail_fast = line_.fail_fast;
    progress_ = {};
    const Session session{context, options, stop_flag(), line_.html.empty() ? nullptr : &view_maker_,
                          [&](std::vector<Case> cases) {
                            const std::scoped_lock lock(mutex_);
                            progress_.finished = std::min(progress_.finished + 1, progress_.total);
                            std::ranges::move(cases, std::back_inserter(suite.cases));
                          }};
    const auto tick = [&] {
      const std::scoped_lock lock(mutex_);
      progress_.seconds = seconds_between(start, Clock::now());
      console_.show(progress_);
    };
    supervise([&] { work(session); }, tick, [] {});
    console_.finish();
    suite.seconds = seconds_between(start, Clock::now());
    if (stop_flag())
      suite.cases.push_back({suite.name, Verdict::failed, "stopped before every file was compared"});
    add(std::move(suite));
  }

  void add(Suite suite) {
    if (suite.cases.empty()) suite.cases.push_back({suite.name, Verdict::failed, "nothing was compared"});
    sort_cases(suite);
    if (!line_.json) print(suite);
    suites_.push_back(std::move(suite));
  }

  // A config with a mistake fails in the reports too, so that CI is not left with none, or with an old one.
  void refuse(const std::string& config, const UsageError& error) {
    const std::string message = error.what();
    if (message != std::exchange(last_refusal_, message)) print_error_stream(message + "\n");
    suites_.push_back(
        {.name = config, .cases = {{config, Verdict::failed, message.substr(0, message.find('\n'))}}});
  }

  bool has_refused() const { return !last_refusal_.empty(); }

  int finish() const {
    if (line_.json) print_result(suites_json(suites_));
    if (!line_.junit.empty()) write_file(line_.junit, suites_junit(suites_));
    if (!line_.html.empty()) write_file(line_.html, suites_html(suites_));
    if (caught_signal() != 0) return kSignalBase + caught_signal();
    if (has_refused()) return kBadUsage;
    const auto has_failed = [](const Suite& suite) { return count_cases(suite, Verdict::failed) > 0; };
    return std::ranges::any_of(suites_, has_failed) ? kFailure : kSuccess;
  }

 private:
  void print(const Suite& suite) const {
    std::string text;
    for (const Case& result : suite.cases) {
      const bool is_listed = result.verdict == Verdict::failed ||
                             (!line_.quiet && (result.verdict != Verdict::passed || lists_passes_));
      if (!is_listed) continue;
      const std::string details = describe(result);
      text += printable(fmt::format("{:<7} {}{}{}", name_of(result.verdict), result.name,
                                    details.empty() ? "" : ": ", details)) +
              "\n";
    }
    if (!line_.quiet || !text.empty()) print_result(text + suite_summary(suite) + "\n");
  }

  const CommandLine& line_;
  bool lists_passes_;
  std::mutex mutex_;
  Console console_;
  Progress progress_;
  ViewMaker view_maker_;
  std::vector<Suite> suites_;
  std::string last_refusal_;
};

struct Check {
  Config config;
  Devices devices;
  std::optional<Devices> against;
  std::optional<WorkList> work;  // None when there is no input.
};

Check prepare_check(const CommandLine& line, const std::string& path, const std::vector<Check>& earlier) {
  Check check{load_config(path, line.overrides, load_stages(line.plugins))};
  const Config& config = check.config;
  if (std::ranges::any_of(config.inputs, &WrittenPath::is_standard_stream))
    throw UsageError({path}, "a check may read its input twice, so it takes no pipe; pass -i with a file");
  if (line.against.empty()) {
    if (config.golden.empty()) {
      throw UsageError(
          {path}, "no goldens: add 'check: {golden: FOLDER}' to the config, or pass --golden or --against");
    }
    for (const Check& other : earlier) {
      if (real_path(other.config.golden) == real_path(config.golden))
        throw UsageError({path}, "its golden folder is also that of " + in_quotes(other.config.path));
    }
  } else {
    check.against = find_devices(parse_at({"--against"}, [&] { return parse_device(line.against); }));
  }
  check.devices = find_devices(config.device);
  static std::once_flag configured;
  std::call_once(configured, configure_io, schedule_options_for(config).threads);
  try {
    check.work.emplace(config);
  } catch (const NoInputError& error) {
    print_error_stream(fmt::format("{}\n", error.what()));
  }
  return check;
}

// Every config is validated before any is run.
std::vector<Check> prepare_checks(const CommandLine& line, SuiteRunner& runner) {
  std::vector<Check> checks;
  for (const std::string& path : line.operands) {
    try {
      checks.push_back(prepare_check(line, path, checks));
    } catch (const UsageError& error) {
      runner.refuse(path, error);
    }
  }
  for (const Check& check : checks) {
    if (check.work) claim_reports(line, check.work->claims());
  }
  for (const Check& check : checks) {
    try {
      for (const Check& other : checks) {
        if (line.update && other.work) refuse_update_over_real_files(check.config, *other.work);
      }
    } catch (const UsageError& error) {
      runner.refuse(check.config.path, error);
    }
  }
  return checks;
}

void run_check(const CommandLine& line, const Check& check, SuiteRunner& runner) {
  const std::optional<Devices>& against = check.against;
  const Config& config = check.config;
  Suite suite{config.path, "golden", "result"};
  if (!check.work) return runner.add(suite);
  const WorkList& work = *check.work;
  for (const MissingFrames& missing : work.missing())
    suite.cases.push_back({missing.input, Verdict::failed, missing.describe()});
  for (const auto& [path, error] : work.unreadable())
    suite.cases.push_back({display_path(path), Verdict::failed, error});

  const ScheduleOptions options = schedule_options_for(config);
  HostPool pool(options.budget_bytes);
  const auto backend = make_backend(pool, config, check.devices);
  std::unique_ptr<Backend> reference;
  if (against) {
    // The CPU against itself would prove nothing, so its fast code is held to its plain code.
    const bool both_cpu = against->cards.empty() && check.devices.cards.empty();
    reference = both_cpu ? make_cpu_backend(pool, CpuCode::plain) : make_backend(pool, config, *against);
    suite.expected_label = both_cpu ? "cpu (plain code)" : reference->description();
    suite.actual_label = backend->description();
  }
  runner.console().note(fmt::format("{}: {} on {}{}", config.path, counted(work.items().size(), "file"),
                                    backend->description(),
                                    against ? ", against " + suite.expected_label : ""));
  runner.run(std::move(suite), {config, pool, *backend, !line.no_fuse}, options, [&](const Session& session) {
    runner.expect(work.items().size());
    if (reference) {
      check_against(session, work, *reference);
    } else {
      check_goldens(session, work, line.update);
    }
  });
}

}  // namespace

int check_command(const CommandLine& line) {
  SuiteRunner runner(line, line.verbose);
  const std::vector<Check> checks = prepare_checks(line, runner);
  // After a mistake the other configs are still checked, but no golden is written.
  if (line.update && runner.has_refused()) return runner.finish();
  for (const Check& check : checks) {
    try {
      if (!stop_flag()) run_check(line, check, runner);
    } catch (const UsageError& error) {
      runner.refuse(check.config.path, error);
    }
  }
  return runner.finish();
}

int compare_command(const CommandLine& line) {
  SuiteRunner runner(line, true);
  const Config config = config_from_flags(line.overrides);
  const ScheduleOptions options = schedule_options_for(config);
  configure_io(options.threads);
  HostPool pool(options.budget_bytes);
  const auto backend = make_cpu_backend(pool);
  const std::string& expected = line.operands.at(0);
  const std::string& actual = line.operands.at(1);
  runner.run({expected + " and " + actual, expected, actual}, {config, pool, *backend}, options,
             [&](const Session& session) {
               compare_paths(session, expected, actual, [&](std::size_t pairs) { runner.expect(pairs); });
             });
  return runner.finish();
}

}  // namespace pipeline
