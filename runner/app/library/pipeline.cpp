#include "pipeline/pipeline.h"

#include <algorithm>

#include "runner/app/library/errors.h"
#include "runner/app/library/runs.h"
#include "runner/app/library/stage_call.h"
#include "runner/app/plugin/load_stages.h"
#include "runner/base/text.h"
#include "runner/batch/stamp.h"

namespace pipeline {
namespace {

Overrides overrides_for(const LoadOptions& options, const NamedImages& images = {}) {
  Overrides overrides{.images = images};
  const auto set = [&overrides](const char* key, const std::string& value) {
    overrides.settings.push_back({key, "run", key, value});
  };
  if (!options.device.empty()) set("device", options.device);
  if (options.threads != 0) set("threads", std::to_string(options.threads));
  if (options.memory != 0) set("memory", std::to_string(options.memory));
  for (const auto& [name, value] : options.variables) overrides.variables.push_back(name + "=" + value);
  for (const auto& [name, value] : options.limits) overrides.limits.push_back(name + "=" + value);
  return overrides;
}

Overrides with_files(Overrides overrides, const BatchOptions& options) {
  overrides.inputs = options.inputs;
  if (!options.output.empty()) overrides.settings.push_back({"output", "output", "path", options.output});
  if (!options.frames.empty()) overrides.settings.push_back({"frames", "input", "frames", options.frames});
  if (options.recursive) overrides.settings.push_back({"recursive", "input", "recursive", "true"});
  return overrides;
}

std::uint64_t version_of(const std::string& path) { return stamp_of(path).value_or(Stamp()).strict_version; }

}  // namespace

struct Pipeline::State {
  State(ConfigSource config_source, const LoadOptions& options, const NamedImages& images)
      : source(std::move(config_source)),
        overrides(overrides_for(options, images)),
        registry(load_stages(options.plugins)),
        config(load_config(source, overrides, registry)),
        devices(SharedDevices::of(config)) {
    for (const std::string& path : config.files_read) versions[path] = version_of(path);
    versions[config.path] = version_of(config.path);
  }

  // Kept, since each run on files lays its own paths over them.
  ConfigSource source;
  Overrides overrides;
  Registry registry;

  Config config;
  std::shared_ptr<SharedDevices> devices;
  std::map<std::string, std::uint64_t> versions;  // Of the files that it has loaded.
};

std::string v1::version() { return PIPELINE_VERSION; }

Pipeline Pipeline::from_file(const std::string& path, const LoadOptions& options) {
  return from_file(path, options, {});
}

Pipeline Pipeline::from_text(const std::string& yaml, const LoadOptions& options) {
  return from_text(yaml, options, {});
}

Pipeline Pipeline::from_stage(const std::string& name, const std::vector<Argument>& arguments,
                              const LoadOptions& options) {
  return from_stage(name, arguments, options, {});
}

Pipeline Pipeline::from_file(const std::string& path, const LoadOptions& options, const NamedImages& images) {
  return with_public_errors([&] {
    return Pipeline(std::make_shared<State>(read_config(path, overrides_for(options)), options, images));
  });
}

Pipeline Pipeline::from_text(const std::string& yaml, const LoadOptions& options, const NamedImages& images) {
  return with_public_errors(
      [&] { return Pipeline(std::make_shared<State>(SourceText{"<text>", yaml}, options, images)); });
}

Pipeline Pipeline::from_stage(const std::string& name, const std::vector<Argument>& arguments,
                              const LoadOptions& options, const NamedImages& images) {
  return with_public_errors(
      [&] { return Pipeline(std::make_shared<State>(stage_entry(name, arguments), options, images)); });
}

std::string Pipeline::device() const { return state_->devices->backend(state_->config).description(); }

bool Pipeline::files_have_changed() const {
  return std::ranges::any_of(state_->versions,
                             [](const auto& each) { return version_of(each.first) != each.second; });
}

std::vector<std::string> Pipeline::side_outputs() const {
  std::vector<std::string> names;
  for (const NamedStage& stage : state_->config.stages) {
    for (const std::string& name : stage.side_outputs) {
      std::erase(names, name);
      names.push_back(name);
    }
  }
  return names;
}

bool Pipeline::only_observes() const {
  const std::vector<NamedStage>& stages = state_->config.stages;
  return !stages.empty() && stages.back().stage->only_observes();
}

ImageResult Pipeline::run(const ImageLayout& layout, std::span<const std::byte> samples,
                          const ImageOptions& options, const RunControl& control) const {
  return run_on_image(state_->config, *state_->devices, layout, samples, options, control);
}

ArrayResult Pipeline::run_array(const InputArray& input, const ArrayOptions& options,
                                const RunControl& control) const {
  return run_on_array(state_->config, *state_->devices, input, options, control);
}

BatchReport Pipeline::run_files(const BatchOptions& options, const RunControl& control) const {
  const Config config = with_public_errors(
      [&] { return load_config(state_->source, with_files(state_->overrides, options), state_->registry); });
  if (!config.given_images.empty()) {
    throw Error(Error::Kind::usage,
                "a run on files needs a path for the image " + in_quotes(config.given_images.front()));
  }
  return run_on_files({config, state_->devices->pool(), state_->devices->backend(config)}, options, control);
}

std::size_t BatchReport::count(FileReport::Status status) const {
  return std::ranges::count(files, status, &FileReport::status);
}

bool BatchReport::is_complete() const {
  return missing.empty() && count(FileReport::Status::failed) + count(FileReport::Status::left) == 0;
}

}  // namespace pipeline
