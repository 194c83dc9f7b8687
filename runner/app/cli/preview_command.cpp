#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cli/supervisor.h"
#include "runner/app/plugin/load_stages.h"
#include "runner/app/preview/preview_page.h"
#include "runner/base/text.h"
#include "runner/batch/devices.h"

namespace pipeline {
namespace {

constexpr std::size_t kMostValues = 8;

// At the commas that no bracket encloses.
std::vector<std::string> split_values(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '[' ? 1 : 0;
    depth -= c == ']' ? 1 : 0;
    if (c == ',' && depth == 0) {
      values.emplace_back();
    } else {
      values.back() += c;
    }
  }
  for (std::string& value : values) value = std::string(trim(value));
  return values;
}

// NAME=VALUE for each value.
std::vector<std::string> assignments_of(const std::string& sweep) {
  const std::size_t equals = sweep.find('=');
  std::vector<std::string> values = split_values(std::string_view(sweep).substr(equals + 1));
  if (equals == 0 || equals == std::string::npos || std::ranges::count(values, "") > 0)
    throw UsageError({"--sweep"}, "write NAME=A,B,C, not " + in_quotes(sweep));
  if (values.size() > kMostValues)
    throw UsageError({"--sweep"},
                     fmt::format("it takes at most {} values, not {}", kMostValues, values.size()));
  for (std::string& value : values) value = fmt::format("{}={}", trim(sweep.substr(0, equals)), value);
  return values;
}

struct Trial {
  std::string label;
  Config config;
};

std::vector<Trial> load_trials(const CommandLine& line) {
  const Registry registry = load_stages(line.plugins);
  const SourceText source = read_config(line.config(), line.overrides);
  std::vector<Trial> trials;
  if (line.preview.sweep.empty()) trials.push_back({"after", load_config(source, line.overrides, registry)});
  for (const std::string& assignment :
       line.preview.sweep.empty() ? std::vector<std::string>() : assignments_of(line.preview.sweep)) {
    Overrides overrides = line.overrides;
    overrides.swept = assignment;
    trials.push_back({assignment, load_config(source, overrides, registry)});
  }
  for (Trial& trial : trials) {
    Config& config = trial.config;
    if (config.stages.empty()) throw UsageError("there is no stage to preview; add one, as in -s denoise");
    if (std::ranges::any_of(config.inputs, &WrittenPath::is_standard_stream))
      throw UsageError("a preview takes no pipe; pass -i with a file");
    // The sources read a file as its last output needs it.
    if (config.outputs.back().after_stages < config.stages.size())
      config.outputs.push_back({.after_stages = config.stages.size()});
  }
  return trials;
}

// Keeps the page small enough to open.
int longest_side_for(std::size_t frames, std::size_t trials) {
  constexpr double kMostPixels = 40e6;
  constexpr double kLongest = 2048;
  return static_cast<int>(
      std::min(kLongest, std::sqrt(kMostPixels / static_cast<double>(frames * (1 + 2 * trials)))));
}

std::string title_of(const Config& config) {
  std::vector<std::string> names;
  for (const NamedStage& stage : config.stages) names.push_back(stage.name);
  return "Preview of " + join(names, ", ");
}

int write_preview(const CommandLine& line) {
  if (const std::string extension = to_lower(extension_of(line.html));
      extension != "html" && extension != "htm")
    throw UsageError({"--output"},
                     "a preview is one page, so its name ends in .html, unlike " + in_quotes(line.html));
  const std::vector<Trial> trials = load_trials(line);
  const Config& first = trials.front().config;
  const auto frames = static_cast<std::size_t>(line.preview.frames);
  const SampleOptions options{schedule_options_for(first), frames, longest_side_for(frames, trials.size())};
  configure_io(options.schedule.threads);
  std::vector<WorkList> work;
  work.reserve(trials.size());
  for (const Trial& trial : trials) claim_reports(line, work.emplace_back(trial.config).claims());

  Console console(line);
  console.announce(work.front());
  HostPool pool(options.schedule.budget_bytes);
  const auto backend = make_backend(pool, first, find_devices(first.device));
  console.note("previewing on " + backend->description());
  std::vector<PreviewVariant> variants;
  const auto take_all = [&] {
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const BatchContext context{trials[i].config, pool, *backend, !line.no_fuse};
      variants.push_back({trials[i].label, take_samples(context, work[i], options, stop_flag())});
    }
  };
  supervise(take_all, [] {}, [] {});
  if (caught_signal() != 0) return kSignalBase + caught_signal();

  bool has_failed = false;
  for (const PreviewVariant& variant : variants) {
    for (const PreviewSample& sample : variant.samples) {
      if (sample.error.empty()) continue;
      has_failed = true;
      console.error(sample.name, (variants.size() > 1 ? variant.label + ": " : "") + sample.error);
    }
  }
  write_file(line.html, preview_html(title_of(first), variants));
  if (!line.quiet) print_result(fmt::format("wrote {}; open it in a browser\n", printable(line.html)));
  return has_failed ? kFailure : kSuccess;
}

}  // namespace

int preview_command(const CommandLine& line) {
  CommandLine named = line;
  if (named.html.empty()) named.html = "preview.html";
  return write_preview(named);
}

}  // namespace pipeline
