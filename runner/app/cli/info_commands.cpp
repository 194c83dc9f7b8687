#include <fmt/format.h>

#include <algorithm>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/plugin/load_stages.h"
#include "runner/base/text.h"
#include "runner/batch/config/describe.h"
#include "runner/batch/devices.h"
#include "runner/batch/preview.h"

namespace pipeline {
namespace {

std::string describe_card(const CudaDevice& card) {
  return fmt::format("cuda:{} ({})", card.index, card.name);
}

std::string plan_files(const WorkList& work, bool verbose) {
  const std::vector<WorkItem>& items = work.items();
  const std::size_t up_to_date = std::ranges::count_if(items, &WorkItem::is_up_to_date);
  std::string text = fmt::format("inputs: {}, {} up to date, {} passed over\n", counted(items.size(), "file"),
                                 up_to_date, work.passed_over());
  const std::size_t listed = verbose ? items.size() : std::min<std::size_t>(items.size(), 5);
  for (const WorkItem& item : std::span(items).first(listed)) {
    for (const Target& target : item.targets) {
      text += fmt::format("  {} -> {}{}\n", printable(display_path(item.input.path)),
                          printable(display_path(target.path)), target.up_to_date ? " (up to date)" : "");
    }
  }
  if (listed < items.size()) text += fmt::format("  and {} more; -v lists them\n", items.size() - listed);
  return text;
}

std::string plan_passes(const BatchContext& context, const WorkItem& item) {
  const ItemPreview preview = preview_item(context, item);
  std::string text = fmt::format("passes for {} ({}), which takes {} in flight:\n  file: {}\n  frame: {}\n",
                                 printable(item.input.name), preview.input,
                                 describe_size(preview.bytes_in_flight), preview.contents, preview.frame);
  int number = 0;
  for (const Plan& plan : preview.plans) {
    if (plan.is_identity()) text += "  none: the pixels are written as they are read\n";
    for (const std::string& pass : describe_passes(plan)) text += fmt::format("  {}. {}\n", ++number, pass);
    if (&plan != &preview.plans.back()) text += "  cached: neighbouring frames share that result\n";
    for (const std::string& note : plan.notes) text += fmt::format("  note: {}\n", printable(note));
  }
  for (std::size_t i = 0; i < item.targets.size(); ++i)
    text +=
        fmt::format("  result: {} ({})\n", printable(display_path(item.targets[i].path)), preview.outputs[i]);
  return text;
}

}  // namespace

int plan_command(const CommandLine& line) {
  const Config config = load_config(line.config(), line.overrides, load_stages(line.plugins));
  const ScheduleOptions options = schedule_options_for(config);
  configure_io(options.threads);
  WorkList work(config, line.resume);
  work.resume(config);
  const Devices devices = find_devices(config.device);
  HostPool pool(options.budget_bytes);
  const auto backend = make_backend(pool, config, devices);

  Console console(line);
  console.announce(work);
  bool failed = work.missing_count() + work.unreadable().size() > 0;
  std::string text = plan_files(work, line.verbose);
  for (const WorkItem& item : work.items()) {
    try {
      text += plan_passes({config, pool, *backend, !line.no_fuse}, item);
      break;
    } catch (const std::runtime_error& error) {
      console.error(item.input.path, error.what());
      failed = true;
    }
  }
  text += fmt::format("device: {}, {}{}\n", backend->description(), counted(options.threads, "thread"),
                      devices.note.empty() ? "" : "; CUDA: " + devices.note);
  text += fmt::format("memory: at most {} of images in flight\n", describe_size(options.budget_bytes));
  if (line.resume.shard.count == 1) text += fmt::format("digest: {}\n", digest_of(work));
  if (!line.quiet) print_result(text);
  return failed ? kFailure : kSuccess;
}

int stages_command(const CommandLine& line) {
  const std::string name = line.operands.empty() ? "" : line.operands.front();
  const Registry registry = load_stages(line.plugins);
  print_result(line.json ? stages_json(registry, name) : stages_text(registry, name));
  return kSuccess;
}

int schema_command(const CommandLine& line) {
  print_result(config_schema(load_stages(line.plugins)));
  return kSuccess;
}

int devices_command(const CommandLine& /*line*/) {
  const Config defaults = config_from_flags({});
  const ScheduleOptions options = schedule_options_for(defaults);
  const Devices devices = find_devices(defaults.device);
  std::string text;
  for (const CudaDevice& card : devices.cards) {
    text += fmt::format("{}: compute capability {}.{}, {}\n", describe_card(card), card.compute_major,
                        card.compute_minor, describe_size(card.memory_bytes));
  }
  HostPool pool(0);
  text += fmt::format("{}: {}, memory budget {}\n", make_backend(pool, defaults, {})->description(),
                      counted(options.threads, "thread"), describe_size(options.budget_bytes));
  if (!devices.note.empty()) {
    text += fmt::format("{}: {}\n", devices.cards.empty() ? "CUDA is not usable" : "note", devices.note);
  }
  print_result(text);
  return kSuccess;
}

}  // namespace pipeline
