#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runner/base/frame_range.h"
#include "runner/base/usage_error.h"
#include "runner/batch/config/document.h"
#include "runner/batch/config/settings.h"
#include "runner/formats/array_io.h"
#include "stages/core/registry.h"

namespace pipeline {

// A path as written. Its base is kept apart, because only the user's text may hold a pattern.
struct WrittenPath {
  std::string base;
  std::string text;
  Origin origin;
};

// The config's `output`, a `save`, or a stage's side output.
struct Output {
  WrittenPath path;  // The text is empty when the config names no output.
  std::size_t after_stages = 0;
  std::string side;  // The name of a side output of the last of those stages.
  Rounding rounding = Rounding::nearest;
  WriteOptions options;  // All but the extension, which each file's name gives.
  VideoOptions video;
  // A hash of what decides the content: the stages before it, their values and files, and its own keys.
  std::uint64_t recipe = 0;
};

struct Config {
  std::string path;

  std::vector<WrittenPath> inputs;
  std::vector<FrameNumber> frames;  // Ascending; empty for all.
  bool recursive = false;
  VideoDecoder decoder = VideoDecoder::automatic;
  std::uint64_t max_pixels = 0;
  std::optional<bool> volume;
  std::string variable;

  std::vector<NamedStage> stages;
  std::vector<Output> outputs;  // Ordered by after_stages.
  // A stage that only observes has none of its outputs named. A run in memory does not mind.
  std::optional<UsageError> idle_stage;

  DeviceChoice device;
  std::optional<int> threads;
  int streams = 0;
  std::optional<std::size_t> memory;
  std::optional<std::size_t> device_memory;

  std::string golden;  // Ready to open; empty when the config has none.
  Tolerances tolerances;

  ArrayReadOptions array_options() const { return {max_pixels, variable, volume}; }
};

// What the command line says; it beats the config.
struct Overrides {
  struct Setting {
    std::string flag;
    std::string section;
    std::string key;
    std::string value;
  };

  std::vector<std::string> inputs;
  std::vector<std::string> variables;  // NAME=VALUE
  std::vector<std::string> limits;     // NAME=VALUE
  std::vector<Setting> settings;
};

// A config's text, or the one entry of `stages` that is all of a config.
using ConfigSource = std::variant<SourceText, NodePtr>;

// These throw UsageError.
SourceText read_config(const std::string& path, const Overrides& overrides);
Config load_config(const ConfigSource& source, const Overrides& overrides, const Registry& registry);
Config load_config(const std::string& path, const Overrides& overrides, const Registry& registry);

// For commands that take no config: the defaults and the flags.
Config config_from_flags(const Overrides& overrides);

}  // namespace pipeline
