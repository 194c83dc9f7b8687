#include "runner/batch/config/config.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "runner/batch/config/expand.h"
#include "runner/batch/config/lengths.h"
#include "runner/batch/config/plugin_stage.h"
#include "runner/batch/config/stage_flags.h"
#include "runner/batch/config/values.h"
#include "runner/batch/destination.h"
#include "runner/batch/stamp.h"
#include "runner/formats/format_table.h"
#include "stages/core/managed_stage.h"
#include "stages/core/measuring_stage.h"
#include "stages/core/placed_stage.h"

namespace pipeline {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw UsageError({flag}, "write NAME=VALUE, not " + in_quotes(text));
  }
  return {std::string(trim(text.substr(0, equals))), text.substr(equals + 1)};
}

// A config may come through a pipe or from a terminal, but a named pipe may never get a writer.
std::string read_config_text(const std::string& path, std::size_t at_most) {
  const File file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  fstat(file.descriptor(), &status);
  if ((S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) && isatty(file.descriptor()) == 0)
    throw UsageError({path}, "this is a device, not a regular file");
  constexpr int kWaitMilliseconds = 1000;
  pollfd written{.fd = file.descriptor(), .events = POLLIN};
  if (S_ISFIFO(status.st_mode)) poll(&written, 1, kWaitMilliseconds);
  fcntl(file.descriptor(), F_SETFL, 0);
  std::string text = file.read(at_most);
  if (text.empty() && S_ISFIFO(status.st_mode))
    throw UsageError({path}, "this is a pipe, not a regular file, and nothing was written to it");
  return text;
}

constexpr const char* kImageNameRule = "an image's name starts with a letter, and has no comma";

// So that `add: 1` is never in doubt.
bool is_image_name(const std::string& name) {
  return !name.empty() && !is_digit(name.front()) && !parse_ratio(name) &&
         name.find(',') == std::string::npos;
}

// FFmpeg's command line spells the same option "-profile:v".
std::string plain_option(std::string_view name) {
  if (name.starts_with('-')) name.remove_prefix(1);
  if (name.ends_with(":v")) name.remove_suffix(2);
  return name == "qscale" ? "q" : std::string(name);
}

// A map, or "name=value name=value".
std::map<std::string, std::string> read_encoder_options(const Node& node) {
  std::map<std::string, std::string> options;
  const auto add = [&](const Node& at, std::string_view name, std::string_view value) {
    if (!options.emplace(plain_option(name), value).second) at.reject("duplicate option " + in_quotes(name));
  };
  constexpr const char* kRule = "options takes the encoder's names and values, as in {profile: hq}";
  if (node.kind == Node::Kind::list) node.reject(kRule);
  for (const auto& [key, value] : node.entries)
    add(*key, key->text,
        std::get<std::string>(read_value(*value, {.name = key->text, .kind = ParameterKind::text})));
  for (const std::string_view pair :
       split(node.kind == Node::Kind::scalar ? std::string_view(node.text) : "", ' ')) {
    const std::size_t equals = pair.find('=');
    if (!pair.empty() && equals == std::string_view::npos) node.reject(kRule);
    if (!pair.empty()) add(node, pair.substr(0, equals), pair.substr(equals + 1));
  }
  return options;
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
      given[name] = value_from_flag("--set", name, text);
    }
    Node whole = *root;
    whole.entries.push_back({flag_value("-s", "-s"), stages_from_flags(overrides_.stages, document_limits_)});
    if (!overrides_.swept.empty()) {
      const auto [name, text] = split_assignment("--sweep", overrides_.swept);
      const NodePtr value = value_from_flag("--sweep", name, text);
      if (uses_variable(whole, name)) {
        given[name] = value;
      } else {
        swept_.emplace(name, value);
      }
    }
    const std::vector<std::string> names{"input", "output", "stages", "images",
                                         "vars",  "run",    "check",  "limits"};
    const NodePtr expanded = expand(whole, given, document_limits_);
    for (const auto& [key, value] : expanded->entries) {
      if (!key->is_from_flag) sections_[match_name(*key, names, "key")] = value;
      if (key->is_from_flag) added_stages_ = value->items;
    }
    if (!overrides_.stages.empty()) sections_.try_emplace("stages", std::make_shared<Node>());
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
    read_images();
    read_given_images();
    for (const NodePtr& item : stages->items) read_stage(*item, registry);
    for (const NodePtr& item : added_stages_) read_stage(*item, registry);
    if (swept_) swept_->check_found();

    OutputSettings output;
    const Arguments arguments = read_section("output", output);
    if (!output.path.empty() || !ends_with_result()) add_output(output, arguments);
    for (Output& each : config_.outputs) place_under_output(each.path, !output.path.empty());
  }

  Config take() { return std::move(config_); }

 private:
  NodePtr value_from_flag(const std::string& flag, const std::string& name, const std::string& text) const {
    return text.starts_with('[') && text.ends_with(']')
               ? parse_document({flag + " " + name, text}, document_limits_)
               : flag_value(flag, text);
  }

  // With a `save`, or with a stage whose side outputs are its whole result.
  bool ends_with_result() const {
    if (config_.outputs.empty() || config_.outputs.back().after_stages != config_.stages.size()) return false;
    return config_.outputs.back().side.empty() || config_.stages.back().stage->only_observes();
  }

  // A path that starts with {output} goes on from the output's folder, wherever -o has put that.
  void place_under_output(WrittenPath& path, bool has_output) const {
    constexpr std::string_view kField = "{output}/";
    if (!path.text.starts_with(kField)) return;
    if (!has_output || &path == &config_.outputs.back().path)
      throw UsageError(path.origin,
                       "{output} stands for the folder of `output` or -o, and is for the other outputs");
    path.base = Destination(config_.outputs.back()).folder();
    path.text.erase(0, kField.size());
    if (path.text.empty()) path.text = "./";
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
      std::string text = read_config_text(path, limit + 1);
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

  using Values = std::vector<std::pair<std::string, std::string>>;

  static std::string recipe_text(const Values& values) {
    std::string text;
    for (const auto& [name, value] : values) text += fmt::format(" {}={}", name, value);
    return text;
  }

  // Returns the values as text, defaults too, with a referenced file's content in place of its name.
  Values assign(const Parameters& parameters, const Arguments& arguments,
                std::vector<ResolvedValue>* resolved = nullptr) {
    Values record;
    for (const Parameter& parameter : parameters.all()) {
      const auto found = arguments.find(parameter.name);
      std::optional<Value> value = parameter.default_value;
      ResolvedValue used{
          parameter.name, value,
          parameter.kind == ParameterKind::intensity || parameter.kind == ParameterKind::intensities};
      if (found != arguments.end() && parameter.assign) {
        const Node& node = *found->second;
        value = read_value(node, parameter);
        const bool is_file = parameter.kind == ParameterKind::input_file && !is_word(*value, parameter);
        try {
          parameter.assign(is_file ? Value(openable(node)) : *value);
        } catch (const ParameterError& error) {
          node.reject(error.what());
        }
        used.value = is_file ? Value(display_path(openable(node))) : *value;
        if (is_file) value = used.file_hash = hash_referenced_file(node, parameter);
      }
      if (resolved != nullptr) resolved->push_back(std::move(used));
      const bool is_as_before = parameter.is_added_later && value == parameter.default_value;
      if (value && !is_as_before && parameter.kind != ParameterKind::output_path)
        record.emplace_back(parameter.name, describe_value(*value));
    }
    return record;
  }

  static bool is_word(const Value& value, const Parameter& parameter) {
    const auto& text = std::get<std::string>(value);
    return std::ranges::any_of(parameter.words, [&](const std::string& word) {
      return word.ends_with("://") ? text.starts_with(word) : text == word;
    });
  }

  std::string hash_referenced_file(const Node& node, const Parameter& parameter) {
    try {
      return std::to_string(hash_file(config_.files_read.emplace_back(openable(node))));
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
    if (const auto found = arguments.find("exclude"); found != arguments.end()) {
      const NodePtr& node = found->second;
      for (const NodePtr& glob : node->kind == Node::Kind::list ? node->items : std::vector{node})
        config_.excluded.push_back(glob->text);
    }
    config_.recursive = input.recursive;
    config_.decoder = input.decoder;
    config_.variable = input.variable;
    if (arguments.contains("volume")) config_.volume = input.volume;
    if (config_.volume || !input.variable.empty())
      chain_hash_ = hash_text(fmt::format("{} {}", config_.volume ? int{input.volume} : -1, input.variable));
    config_.raw = input.raw;
    if (input.raw != RawColor::srgb)
      chain_hash_ = hash_numbers({chain_hash_, static_cast<std::uint64_t>(input.raw)});
    config_.counts_as_stored = input.units == InputSettings::Units::stored;
    if (config_.counts_as_stored) chain_hash_ = hash_numbers({chain_hash_, hash_text("units=stored")});
    if (!input.frames.empty()) {
      config_.frames = parse_at(arguments.at("frames")->origin(),
                                [&] { return FrameSelection(input.frames, limits.frames); });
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
    Scope scope;
    scope.declare(*stage, parameters);
    Arguments arguments = match_arguments(values, parameters, type.name);
    if (swept_) swept_->apply(type.name, parameters, arguments);
    const PhysicalLengths lengths(type.name, parameters, arguments);
    for (const Parameter& parameter : parameters.all()) {
      if (parameter.is_required && !arguments.contains(parameter.name)) {
        word.reject(fmt::format("{} needs {}: {}", type.name, in_quotes(parameter.name), parameter.help));
      }
    }
    std::vector<ResolvedValue>& resolved =
        config_.resolved_stages.emplace_back(ResolvedStage{type.name}).values;
    const std::string recipe = type.name + recipe_text(assign(parameters, arguments, &resolved));
    chain_hash_ = hash_numbers({chain_hash_, hash_text(recipe + lengths.restore(resolved))});
    if (const auto* plugin = dynamic_cast<const PluginStage*>(stage.get()))
      chain_hash_ = hash_numbers({chain_hash_, plugin->code_hash()});
    try {
      stage->prepare();
    } catch (const ParameterError& error) {
      const auto found = arguments.find(error.parameter());
      (found == arguments.end() ? word : *found->second).reject(type.name + ": " + error.what());
    }
    if (const auto* managed = dynamic_cast<const ManagedColorStage*>(stage.get())) {
      if (scope.limits() && managed->makes_cmyk())
        word.reject(type.name + " to CMYK takes no mask or channels");
      chain_hash_ = hash_numbers({chain_hash_, hash_text(managed->fingerprint())});
      for (const std::string& file : managed->files_read()) config_.files_read.push_back(file);
    }
    if (scope.limits() && stage->changes_geometry())
      word.reject(type.name + " changes the size with `border: valid`, so it takes no mask or channels");
    if (!lengths.empty()) stage = lengths.calibrate(type, std::move(stage), resolved);
    config_.stages.push_back({type.name, std::move(stage), parameters.side_outputs(), scope});
    find_images(word);
    add_side_outputs(word, arguments);
  }

  void read_images() {
    const NodePtr images = sections_["images"];
    if (!images || images->kind == Node::Kind::null) return;
    if (images->kind != Node::Kind::map)
      images->reject("images takes names and paths, as in 'dark: dark.tif'");
    for (const auto& [key, value] : images->entries) {
      if (!is_image_name(key->text)) key->reject(kImageNameRule);
      read_value(*value, {.name = key->text, .kind = ParameterKind::text});
      image_paths_[key->text] = value;
    }
  }

  void read_given_images() {
    for (const auto& [name, path] : overrides_.images) {
      if (!is_image_name(name)) throw UsageError({name}, kImageNameRule);
      image_paths_[name] = flag_value(name, path);
      if (path.empty()) config_.given_images.push_back(name);
    }
  }

  // For the stage that was read last.
  void find_images(const Node& word) {
    const NamedStage& named = config_.stages.back();
    for (const std::string& name : named.images_read()) {
      if (std::ranges::count(kept_names_, name) + std::ranges::count(config_.given_images, name) > 0)
        continue;
      // The command line has no `images`, so there a path stands for itself.
      if (word.is_from_flag && name.find('.') != std::string::npos)
        image_paths_.try_emplace(name, flag_value(named.name, name));
      if (!image_paths_.contains(name)) {
        std::vector<std::string> names = kept_names_;
        for (const auto& [known, path] : image_paths_) names.push_back(known);
        word.reject(fmt::format("{}: no image is named {}{}", named.name, in_quotes(name),
                                names.empty()
                                    ? "; name its file under `images`, or add `keep` before this stage"
                                    : suggestion(name, names)));
      }
      auto image = std::ranges::find(config_.images, name, &ImageFile::name);
      if (image == config_.images.end()) image = config_.images.insert(image, image_file(name));
      image->is_mask &= std::ranges::count(named.stage->images_read(), name) == 0;
    }
    const std::string kept = named.stage->image_kept();
    if (kept.empty()) return;
    if (!is_image_name(kept)) word.reject(kImageNameRule);
    if (image_paths_.contains(kept)) word.reject(in_quotes(kept) + " is already the name of one of `images`");
    kept_names_.push_back(kept);
  }

  // A fixed file's content is part of the recipe. A template's files count with each input.
  ImageFile image_file(const std::string& name) {
    const Node& node = *image_paths_.at(name);
    ImageFile image{name, openable(node), std::nullopt, true};
    const WrittenPath written = written_path(node);
    if (!stamp_of(image.path))
      image.names = parse_at(node.origin(), [&] { return OutputTemplate(written.text); });
    if (image.names && image.names->has_fields()) {
      image.path = written.text.starts_with('/') ? "/" : written.base;
    } else {
      image.names.reset();
      chain_hash_ = hash_numbers({chain_hash_, hash_text(hash_referenced_file(node, {}))});
    }
    return image;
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
      output.is_table = as_measuring(named) != nullptr;
      if (output.is_table && to_lower(extension_of(output.path.text)) != "csv")
        arguments.at(name)->reject(named.name + " writes one CSV file for the run, such as statistics.csv");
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
    output.video.is_fps_given = arguments.contains("fps");
    if (arguments.contains("options")) output.video.options = read_encoder_options(*arguments.at("options"));
    try {
      check_video_options(output.video, extension_of(settings.path));
    } catch (const ParameterError& error) {
      arguments.at(error.parameter())->reject(error.what());
    }
    output.options.is_filtered = !config_.stages.empty();
    for (const NamedStage& named : config_.stages) {
      output.options.geometry_changed |=
          named.stage->changes_geometry() || dynamic_cast<const PlacedStage*>(named.stage.get()) != nullptr;
      output.options.color_space_changed |= named.stage->changes_color_space();
      output.options.channels_picked |= named.name == "channels";
    }

    const std::string extension(extension_of(settings.path));
    if (settings.bits && (settings.bits == 11 || output.options.type != PixelType::uint16))
      arguments.at("bits")->reject("bits takes 10 or 12, and goes with no `type` but uint16");
    if (settings.bits && (is_video_extension(extension) || is_array_extension(extension)))
      arguments.at("bits")->reject("bits is for DPX, AVIF and HEIC; a video takes `pixel_format`");
    const std::string& method = output.options.exr_compression;
    if (!method.empty() && method != "keep" && method != "zip" && can_write_extension(extension) &&
        picture_output_format(extension)->name != "openexr")
      arguments.at("compression")
          ->reject(fmt::format("{} is a method of OpenEXR, and this is a .{} file", method, extension));
    if (const auto type = output.options.type;
        !settings.bits && type &&
        (is_array_extension(extension) ? !can_store_numbers(extension, number_type(*type))
                                       : can_write_extension(extension) && !can_store(extension, *type))) {
      arguments.at("type")->reject(fmt::format("a .{} file cannot hold {}", extension, name_of(*type)));
    }

    settings.path.clear();
    Parameters content;
    settings.declare(content);
    Values values = assign(content, {});
    for (const auto& [name, value] : output.video.options) values.emplace_back("options." + name, value);
    output.recipe = hash_numbers({chain_hash_, hash_text(recipe_text(values))});
    output.keys = {values.begin(), values.end()};
  }

  Overrides overrides_;
  DocumentLimits document_limits_;
  std::map<std::string, NodePtr> sections_;
  std::map<std::string, NodePtr> image_paths_;
  std::vector<std::string> kept_names_;
  std::vector<NodePtr> added_stages_;
  std::optional<SweptParameter> swept_;
  std::uint64_t chain_hash_ = 0;
  Config config_;
};

}  // namespace

std::string ImageFile::path_for(std::string_view input_name, FrameNumber frame) const {
  return names ? join_path(path, names->expand(input_name, frame)) : path;
}

SourceText read_config(const std::string& path, const Overrides& overrides) {
  if (path.empty() && !overrides.stages.empty()) return {"-s", "stages: []"};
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
