#include <fmt/format.h>

#include <iterator>
#include <map>
#include <mutex>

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
    check_report_paths(line);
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

  int finish() const {
    if (line_.json) print_result(suites_json(suites_));
    if (!line_.junit.empty()) write_file(line_.junit, suites_junit(suites_));
    if (!line_.html.empty()) write_file(line_.html, suites_html(suites_));
    if (caught_signal() != 0) return kSignalBase + caught_signal();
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
};

struct Check {
  Config config;
  Devices devices;
  std::optional<WorkList> work;  // None when there is no input.
};

// Every config is validated before any is run.
std::vector<Check> prepare_checks(const CommandLine& line) {
  const Registry registry = load_stages(line.plugins);
  std::vector<Check> checks;
  std::map<std::string, std::string> golden_owners;
  for (const std::string& path : line.operands) {
    Check& check = checks.emplace_back(Check{load_config(path, line.overrides, registry)});
    const Config& config = check.config;
    if (line.against.empty()) {
      if (config.golden.empty()) {
        throw UsageError(
            {path}, "no goldens: add 'check: {golden: FOLDER}' to the config, or pass --golden or --against");
      }
      const auto [owner, is_new] = golden_owners.emplace(real_path(config.golden), path);
      if (!is_new) throw UsageError({path}, "its golden folder is also that of " + in_quotes(owner->second));
    }
    check.devices = find_devices(config.device);
    if (checks.size() == 1) configure_io(schedule_options_for(config).threads);
    try {
      check.work.emplace(config);
      if (line.update) refuse_update_over_real_files(config, *check.work);
    } catch (const NoInputError& error) {
      print_error_stream(fmt::format("{}\n", error.what()));
    }
  }
  return checks;
}

void run_check(const CommandLine& line, const Check& check, const std::optional<Devices>& against,
               SuiteRunner& runner) {
  const Config& config = check.config;
  Suite suite{config.path, "golden", "result"};
  if (!check.work) return runner.add(suite);
  const WorkList& work = *check.work;
  for (const MissingFrames& missing : work.missing())
    suite.cases.push_back({missing.input, Verdict::failed, missing.describe()});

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
  std::optional<Devices> against;
  if (!line.against.empty())
    against = find_devices(parse_at({"--against"}, [&] { return parse_device(line.against); }));
  for (const Check& check : prepare_checks(line)) {
    if (!stop_flag()) run_check(line, check, against, runner);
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
