#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runner/base/frame_range.h"
#include "runner/base/output_template.h"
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

  bool is_standard_stream() const { return text == kStandardStream; }
};

// The config's `output`, a `save`, or a stage's side output.
struct Output {
  WrittenPath path;  // The text is empty when the config names no output.
  std::size_t after_stages = 0;
  std::string side;       // The name of a side output of the last of those stages.
  bool is_table = false;  // It is that of `measure`: one file for all the inputs.
  Rounding rounding = Rounding::nearest;
  WriteOptions options;  // All but the extension, which each file's name gives.
  VideoOptions video;
  // A hash of what decides the content: the stages before it, their values and files, and its own keys.
  std::uint64_t recipe = 0;
  std::map<std::string, std::string> keys;  // Its own, with their values or defaults.
};

// One of the config's `images`.
struct ImageFile {
  std::string name;
  std::string path;  // Ready to open. With `names`, the folder that they start from.
  std::optional<OutputTemplate> names;
  bool is_mask = false;  // No stage reads it as anything else.

  std::string path_for(std::string_view input_name, FrameNumber frame) const;
};

// A parameter as the run uses it.
struct ResolvedValue {
  std::string name;
  std::optional<Value> value;  // Empty where it follows from the image or from other values.
  bool is_intensity = false;
  std::string file_hash;  // Of the file that it names.
};

struct ResolvedStage {
  std::string name;
  std::vector<ResolvedValue> values;
};

// In the golden folder.
inline constexpr std::string_view kGoldenListName = "goldens.json";

struct Config {
  std::string path;
  std::vector<std::string> files_read;  // Those that its stages name.

  std::vector<WrittenPath> inputs;
  FrameSelection frames;
  bool recursive = false;
  VideoDecoder decoder = VideoDecoder::automatic;
  std::uint64_t max_pixels = 0;
  std::optional<bool> volume;
  std::string variable;
  RawColor raw = RawColor::srgb;
  std::vector<std::string> excluded;  // Globs.
  bool counts_as_stored = false;

  std::vector<ImageFile> images;          // Those that a stage reads.
  std::vector<std::string> given_images;  // Those that come as arrays with each call of the library.
  std::vector<NamedStage> stages;
  std::vector<ResolvedStage> resolved_stages;  // One for each of those.
  std::vector<Output> outputs;                 // Ordered by after_stages.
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
  std::vector<std::string> stages;  // Each as it would stand after "- ". They follow the config's.
  std::string swept;                // NAME=VALUE, for a variable or else for PARAMETER or STAGE.PARAMETER.
  std::map<std::string, std::string> images;  // Paths by name. An empty one is for Config::given_images.
};

// A config's text, or the one entry of `stages` that is all of a config.
using ConfigSource = std::variant<SourceText, NodePtr>;

// These throw UsageError. Without a path, the config is the overrides alone.
SourceText read_config(const std::string& path, const Overrides& overrides);
Config load_config(const ConfigSource& source, const Overrides& overrides, const Registry& registry);
Config load_config(const std::string& path, const Overrides& overrides, const Registry& registry);

// For commands that take no config: the defaults and the flags.
Config config_from_flags(const Overrides& overrides);

}  // namespace pipeline
