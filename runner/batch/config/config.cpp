#include "runner/batch/config/config.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/config/expand.h"
#include "runner/batch/config/plugin_stage.h"
#include "runner/batch/config/values.h"
#include "stages/core/lowering.h"

namespace pipeline {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw UsageError({flag}, "write NAME=VALUE, not " + in_quotes(text));
  }
  return {std::string(trim(text.substr(0, equals))), text.substr(equals + 1)};
}

class Loader {
 public:
  explicit Loader(Overrides overrides) : overrides_(std::move(overrides)) { read_limit_flags(); }

  SourceText read_file(const std::string& path) const { return {path, read_text(path)}; }

  void read_document(const NodePtr& lone_stage) {
    config_.path = "<stage>";
    sections_["stages"] = std::make_shared<Node>(Node{.kind = Node::Kind::list, .items = {lone_stage}});
  }

  void read_document(const SourceText& source) {
    config_.path = source.name;
    const NodePtr root = parse_document(source, document_limits_);
    if (root->kind == Node::Kind::null) root->reject("the config is empty");
    if (root->kind != Node::Kind::map)
      root->reject("a config is a map with the keys input, output and stages");

    std::map<std::string, NodePtr> given;
    for (const std::string& assignment : overrides_.variables) {
      const auto [name, text] = split_assignment("--set", assignment);
      given[name] = text.starts_with('[') && text.ends_with(']')
                        ? parse_document({"--set " + name, text}, document_limits_)
                        : flag_value("--set", text);
    }
    const std::vector<std::string> names{"input", "output", "stages", "vars", "run", "check", "limits"};
    const NodePtr expanded = expand(*root, given, document_limits_);
    for (const auto& [key, value] : expanded->entries) sections_[match_name(*key, names, "key")] = value;
  }

  void read_settings() {
    read_input();
    read_run();
    CheckSettings check;
    const Arguments arguments = read_section("check", check);
    config_.tolerances = check.tolerances;
    if (!check.golden.empty()) config_.golden = openable(*arguments.at("golden"));
  }

  void read_chain(const Registry& registry) {
    const NodePtr stages = sections_["stages"];
    if (!stages) {
      throw UsageError({config_.path}, "the config has no stages; to convert files, write 'stages: []'");
    }
    if (stages->kind != Node::Kind::list && stages->kind != Node::Kind::null) {
      stages->reject("stages takes a list: start each stage with '- '");
    }
    for (const NodePtr& item : stages->items) read_stage(*item, registry);

    OutputSettings output;
    const Arguments arguments = read_section("output", output);
    if (!output.path.empty() || !ends_with_result()) add_output(output, arguments);
  }

  Config take() { return std::move(config_); }

 private:
  // With a `save`, or with a stage whose side outputs are its whole result.
  bool ends_with_result() const {
    if (config_.outputs.empty() || config_.outputs.back().after_stages != config_.stages.size()) return false;
    return config_.outputs.back().side.empty() || config_.stages.back().stage->only_observes();
  }

  void read_limit_flags() {
    Limits limits;
    Parameters parameters;
    document_limits_.declare(parameters);
    Parameters in_config;
    limits.declare(in_config);
    limits.declare(parameters);
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters.all()) names.push_back(parameter.name);

    for (const std::string& assignment : overrides_.limits) {
      const auto [word, text] = split_assignment("--limit", assignment);
      const std::string name = match_name(*flag_value("--limit", word), names, "limit");
      if (in_config.find(name) != nullptr) {
        overrides_.settings.push_back({"--limit", "limits", name, text});
      } else {
        const Parameter& parameter = *parameters.find(name);
        parameter.assign(read_value(*flag_value("--limit", text), parameter));
      }
    }
  }

  std::string read_text(const std::string& path) const {
    const std::size_t limit = document_limits_.config_bytes;
    try {
      std::string text = File(path, O_RDONLY).read(limit + 1);
      if (text.size() <= limit) return text;
    } catch (const std::system_error& error) {
      throw UsageError(error.what());
    }
    throw UsageError({path}, fmt::format("the config is larger than {}; raise it with --limit config_bytes=N",
                                         describe_size(limit)));
  }

  WrittenPath written_path(const Node& node) const {
    const char* const home = std::getenv("HOME");
    if (node.text.starts_with("~/") && home != nullptr) return {home, node.text.substr(2), node.origin()};
    return {std::string(node.is_from_flag ? "" : folder_of(config_.path)), node.text, node.origin()};
  }

  std::string openable(const Node& node) const {
    const WrittenPath path = written_path(node);
    return join_path(path.base, path.text);
  }

  Arguments section_arguments(const std::string& name, const Parameters& parameters) {
    Arguments arguments = match_arguments(sections_[name], parameters, name);
    for (const Overrides::Setting& setting : overrides_.settings) {
      if (setting.section == name) arguments[setting.key] = flag_value(setting.flag, setting.value);
    }
    return arguments;
  }

  template <typename Settings>
  Arguments read_section(const std::string& name, Settings& settings) {
    Parameters parameters;
    settings.declare(parameters);
    Arguments arguments = section_arguments(name, parameters);
    assign(parameters, arguments);
    return arguments;
  }

  // Returns the values as text, defaults too, with a referenced file's content in place of its name.
  std::string assign(const Parameters& parameters, const Arguments& arguments) const {
    std::string record;
    for (const Parameter& parameter : parameters.all()) {
      const auto found = arguments.find(parameter.name);
      std::optional<Value> value = parameter.default_value;
      if (found != arguments.end()) {
        const Node& node = *found->second;
        value = read_value(node, parameter);
        const bool is_file = parameter.kind == ParameterKind::input_file && !is_word(*value, parameter);
        try {
          parameter.assign(is_file ? Value(openable(node)) : *value);
        } catch (const ParameterError& error) {
          node.reject(error.what());
        }
        if (is_file) value = hash_referenced_file(node, parameter);
      }
      const bool is_as_before = parameter.is_added_later && value == parameter.default_value;
      if (value && !is_as_before && parameter.kind != ParameterKind::output_path)
        record += fmt::format(" {}={}", parameter.name, describe_value(*value));
    }
    return record;
  }

  static bool is_word(const Value& value, const Parameter& parameter) {
    return std::ranges::count(parameter.words, std::get<std::string>(value)) > 0;
  }

  std::string hash_referenced_file(const Node& node, const Parameter& parameter) const {
    try {
      return std::to_string(hash_file(openable(node)));
    } catch (const std::system_error& error) {
      if (parameter.words.empty()) node.reject(error.what());
      node.reject(fmt::format("{}; {} takes a file or {}", error.what(), parameter.name,
                              join(parameter.words, ", ")));
    }
  }

  void read_input() {
    Limits limits;
    read_section("limits", limits);
    config_.max_pixels = static_cast<std::uint64_t>(limits.pixels);

    InputSettings input;
    Parameters parameters;
    input.declare(parameters);
    Arguments arguments = section_arguments("input", parameters);
    std::vector<NodePtr> paths;
    if (const auto path = arguments.extract("path")) {
      const NodePtr& node = path.mapped();
      paths = node->kind == Node::Kind::list ? node->items : std::vector{node};
    }
    if (!overrides_.inputs.empty()) paths.clear();
    for (const std::string& path : overrides_.inputs) paths.push_back(flag_value("--input", path));
    for (const NodePtr& path : paths) {
      read_value(*path, *parameters.find("path"));
      config_.inputs.push_back(written_path(*path));
    }

    assign(parameters, arguments);
    config_.recursive = input.recursive;
    config_.decoder = input.decoder;
    config_.variable = input.variable;
    if (arguments.contains("volume")) config_.volume = input.volume;
    if (config_.volume || !input.variable.empty())
      chain_hash_ = hash_text(fmt::format("{} {}", config_.volume ? int{input.volume} : -1, input.variable));
    if (!input.frames.empty()) {
      config_.frames = parse_at(arguments.at("frames")->origin(),
                                [&] { return parse_frame_range(input.frames, limits.frames); });
    }
  }

  void read_run() {
    RunSettings run;
    const Arguments arguments = read_section("run", run);
    config_.threads = run.threads;
    config_.streams = run.streams;
    const auto parse = [&](const std::string& key, auto& member, auto parser) {
      const auto found = arguments.find(key);
      if (found == arguments.end() || to_lower(found->second->text) == "auto") return;
      member = parse_at(found->second->origin(), [&] { return parser(found->second->text); });
    };
    parse("device", config_.device, parse_device);
    parse("memory", config_.memory, parse_size);
    parse("device_memory", config_.device_memory, parse_size);
  }

  void read_stage(const Node& item, const Registry& registry) {
    const bool has_values = item.kind == Node::Kind::map && !item.entries.empty();
    if (!has_values && item.kind != Node::Kind::scalar) {
      item.reject("a stage is a name, or a name and its values, as in 'gaussian: 2'");
    }
    const Node& word = has_values ? *item.entries.front().key : item;
    const NodePtr values = has_values ? item.entries.front().value : nullptr;
    std::vector<std::string> names{"save"};
    for (const StageType& type : registry.all()) names.push_back(type.name);
    const std::string name = match_name(word, names, "stage");
    if (item.entries.size() > 1) {
      const Node& second = *item.entries[1].key;
      second.reject(
          fmt::format("{} stands beside {}: indent a parameter further, and start a new stage with '- '",
                      in_quotes(second.text), in_quotes(name)));
    }
    if (name == "save") {
      read_save(word, values);
    } else {
      read_filter(*registry.find(name), word, values);
    }
  }

  void read_filter(const StageType& type, const Node& word, const NodePtr& values) {
    std::unique_ptr<Stage> stage = type.create();
    Parameters parameters;
    stage->declare(parameters);
    const Arguments arguments = match_arguments(values, parameters, type.name);
    for (const Parameter& parameter : parameters.all()) {
      if (parameter.is_required && !arguments.contains(parameter.name)) {
        word.reject(fmt::format("{} needs {}: {}", type.name, in_quotes(parameter.name), parameter.help));
      }
    }
    chain_hash_ = hash_numbers({chain_hash_, hash_text(type.name + assign(parameters, arguments))});
    if (const auto* plugin = dynamic_cast<const PluginStage*>(stage.get()))
      chain_hash_ = hash_numbers({chain_hash_, plugin->code_hash()});
    try {
      stage->prepare();
    } catch (const ParameterError& error) {
      const auto found = arguments.find(error.parameter());
      (found == arguments.end() ? word : *found->second).reject(type.name + ": " + error.what());
    }
    config_.stages.push_back({type.name, std::move(stage), parameters.side_outputs()});
    add_side_outputs(word, arguments);
  }

  void add_side_outputs(const Node& word, const Arguments& arguments) {
    const NamedStage& named = config_.stages.back();
    const std::size_t before = config_.outputs.size();
    for (const std::string& name : named.side_outputs) {
      if (!arguments.contains(name)) continue;
      add_output({.path = arguments.at(name)->text}, {{"path", arguments.at(name)}});
      Output& output = config_.outputs.back();
      output.side = output.options.side = name;
      output.recipe = hash_numbers({output.recipe, hash_text(name)});
      if (is_video_extension(extension_of(output.path.text)))
        arguments.at(name)->reject(name + " cannot be a video");
    }
    if (named.stage->only_observes() && config_.outputs.size() == before && !config_.idle_stage) {
      config_.idle_stage.emplace(word.origin(), fmt::format("{} leaves the image as it is; give a path to {}",
                                                            named.name, join(named.side_outputs, " or ")));
    }
  }

  void read_save(const Node& word, const NodePtr& values) {
    OutputSettings settings;
    Parameters parameters;
    settings.declare(parameters);
    const Arguments arguments = match_arguments(values, parameters, "save");
    assign(parameters, arguments);
    if (settings.path.empty()) word.reject("save needs a path");
    add_output(settings, arguments);
  }

  void add_output(OutputSettings settings, const Arguments& arguments) {
    Output& output = config_.outputs.emplace_back();
    if (!settings.path.empty()) output.path = written_path(*arguments.at("path"));
    output.after_stages = config_.stages.size();
    output.rounding = settings.rounding;
    output.options = settings.write_options();
    output.video = settings.video;
    try {
      check_video_options(output.video);
    } catch (const ParameterError& error) {
      arguments.at(error.parameter())->reject(error.what());
    }
    output.options.only_trimmed = true;
    for (const NamedStage& named : config_.stages) {
      if (named.stage->changes_geometry() && dynamic_cast<const WindowStage*>(named.stage.get()) == nullptr)
        output.options.only_trimmed = false;
      output.options.geometry_changed |= named.stage->changes_geometry();
      output.options.color_space_changed |= named.stage->changes_color_space();
    }

    const std::string extension(extension_of(settings.path));
    if (const auto type = output.options.type;
        type &&
        (is_array_extension(extension) ? !can_store_numbers(extension, number_type(*type))
                                       : can_write_extension(extension) && !can_store(extension, *type))) {
      arguments.at("type")->reject(fmt::format("a .{} file cannot hold {}", extension, name_of(*type)));
    }

    settings.path.clear();
    Parameters content;
    settings.declare(content);
    output.recipe = hash_numbers({chain_hash_, hash_text(assign(content, {}))});
  }

  Overrides overrides_;
  DocumentLimits document_limits_;
  std::map<std::string, NodePtr> sections_;
  std::uint64_t chain_hash_ = 0;
  Config config_;
};

}  // namespace

SourceText read_config(const std::string& path, const Overrides& overrides) {
  return Loader(overrides).read_file(path);
}

Config load_config(const std::string& path, const Overrides& overrides, const Registry& registry) {
  return load_config(read_config(path, overrides), overrides, registry);
}

Config load_config(const ConfigSource& source, const Overrides& overrides, const Registry& registry) {
  Loader loader(overrides);
  std::visit([&loader](const auto& document) { loader.read_document(document); }, source);
  loader.read_settings();
  loader.read_chain(registry);
  return loader.take();
}

Config config_from_flags(const Overrides& overrides) {
  Loader loader(overrides);
  loader.read_settings();
  return loader.take();
}

}  // namespace pipeline
