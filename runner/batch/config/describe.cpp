#include "runner/batch/config/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "runner/base/text.h"
#include "runner/batch/config/values.h"

namespace pipeline {
namespace {

using Json = nlohmann::ordered_json;

// The parameters' `assign` must not be called: the object that they were bound to is gone.
struct StageEntry {
  StageType type;
  std::deque<Parameter> parameters;
};

template <typename Declarer>
std::deque<Parameter> parameters_of(Declarer&& declarer) {
  Parameters parameters;
  std::forward<Declarer>(declarer).declare(parameters);
  return parameters.all();
}

std::vector<StageEntry> stage_entries(const Registry& registry, const std::string& name) {
  std::vector<StageEntry> entries;
  for (const StageType& type : registry.all()) {
    const std::unique_ptr<Stage> stage = type.create();
    Parameters parameters;
    stage->declare(parameters);
    Scope scope;
    scope.declare(*stage, parameters);
    entries.push_back({type, parameters.all()});
  }
  entries.push_back({{"save",
                      "Also writes the image as it is at this point of the chain.",
                      "It takes the keys of `output`. The stages after it go on from the unrounded image.",
                      {{"path", std::string("full/{stem}.png")}}},
                     parameters_of(OutputSettings())});
  entries.back().parameters.front().required();
  if (name.empty()) return entries;

  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const StageEntry& entry : entries) names.push_back(entry.type.name);
  const auto found = std::ranges::find(names, match_name(*flag_value("stages", name), names, "stage"));
  return {entries[found - names.begin()]};
}

const char* name_of(ParameterKind kind) {
  constexpr std::array kNames{"flag", "integer", "number",   "intensity", "choice",      "text",
                              "file", "path",    "integers", "numbers",   "intensities", "matrix"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string example_of(const StageType& type) {
  std::vector<std::string> values;
  for (const auto& [key, value] : type.example) {
    const std::string text = describe_value(value);
    const bool needs_quotes =
        std::holds_alternative<std::string>(value) && text.find_first_of("{}[],:#*") != std::string::npos;
    values.push_back(key + ": " + (needs_quotes ? Json(text).dump() : text));
  }
  return values.empty() ? "- " + type.name : fmt::format("- {}: {{{}}}", type.name, join(values, ", "));
}

Json number_json(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p53;
  return whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

Json value_json(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* number = std::get_if<double>(&value)) return number_json(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  Json list = Json::array();
  if (const auto* numbers = std::get_if<Numbers>(&value)) {
    for (const double number : *numbers) list.push_back(number_json(number));
  } else {
    for (const Numbers& row : std::get<Matrix>(value)) list.push_back(value_json(row));
  }
  return list;
}

Json parameter_json(const Parameter& parameter) {
  Json json;
  json["name"] = parameter.name;
  json["kind"] = name_of(parameter.kind);
  json["required"] = parameter.is_required;
  json["default"] = parameter.default_value ? value_json(*parameter.default_value) : Json();
  json["minimum"] = has_minimum(parameter) ? number_json(parameter.minimum) : Json();
  json["maximum"] = has_maximum(parameter) ? number_json(parameter.maximum) : Json();
  json["max_items"] = takes_list(parameter) ? Json(parameter.max_items) : Json();
  json["words"] = parameter.words;
  json["help"] = parameter.help;
  return json;
}

std::string parameter_text(const Parameter& parameter) {
  std::vector<std::string> facts{name_of(parameter.kind)};
  if (parameter.kind == ParameterKind::choice) facts = {join(parameter.words, " | ")};
  if (const std::string range = describe_range(parameter); !range.empty()) facts.front() += " " + range;
  if (parameter.kind != ParameterKind::choice) {
    for (const std::string& word : parameter.words) facts.push_back("or " + word);
  }
  if (parameter.is_required) facts.emplace_back("required");
  if (parameter.default_value) facts.push_back("default " + describe_value(*parameter.default_value));
  return fmt::format("  {:<13} {}\n  {:<13} {}\n", parameter.name, parameter.help, "", join(facts, ", "));
}

Json with(const char* key, Json value) {
  Json json;
  json[key] = std::move(value);
  return json;
}

Json any_of(const std::vector<Json>& choices) { return with("anyOf", choices); }

Json reference(const std::string& name) { return with("$ref", "#/definitions/" + name); }

Json list_of(Json items) {
  Json json = with("type", "array");
  json["items"] = std::move(items);
  return json;
}

Json matching(const char* pattern) {
  Json json = with("type", "string");
  json["pattern"] = pattern;
  return json;
}

Json number_schema(const Parameter& parameter) {
  const bool whole = parameter.kind == ParameterKind::integer || parameter.kind == ParameterKind::integers;
  Json number = with("type", whole ? "integer" : "number");
  if (has_minimum(parameter)) number["minimum"] = number_json(parameter.minimum);
  if (has_maximum(parameter)) number["maximum"] = number_json(parameter.maximum);
  const bool is_length = parameter.name == "sigma" || parameter.name == "radius" || parameter.name == "size";
  return any_of({number, reference(whole ? "variable" : "ratio"),
                 reference(is_length ? "length" : "variable"), reference("variable")});
}

Json value_schema(const Parameter& parameter) {
  std::vector<Json> forms{reference("variable")};
  if (!parameter.words.empty()) forms.push_back(with("enum", parameter.words));
  Json numbers = list_of(number_schema(parameter));
  numbers["minItems"] = 1;
  if (takes_list(parameter)) numbers["maxItems"] = parameter.max_items;
  switch (parameter.kind) {
    case ParameterKind::choice:
      break;
    case ParameterKind::flag:
      forms.push_back(with("type", "boolean"));
      break;
    case ParameterKind::text:
    case ParameterKind::input_file:
    case ParameterKind::output_path:
      forms.push_back(with("type", Json::array({"string", "number"})));
      if (takes_list(parameter)) forms.push_back(list_of(forms.back()));
      // The config reads such a parameter itself, and also takes a map for it.
      if (!parameter.assign) forms.push_back(with("type", "object"));
      break;
    case ParameterKind::matrix:
      forms.push_back(list_of(any_of({numbers, list_of(numbers)})));
      break;
    case ParameterKind::integers:
    case ParameterKind::numbers:
    case ParameterKind::intensities:
      forms.push_back(numbers);
      [[fallthrough]];
    default:
      forms.push_back(number_schema(parameter));
  }
  Json schema = any_of(forms);
  schema["description"] = parameter.help;
  if (parameter.default_value) schema["default"] = value_json(*parameter.default_value);
  return schema;
}

Json object_of(Json properties) {
  Json json = with("type", "object");
  json["properties"] = std::move(properties);
  json["additionalProperties"] = false;
  return json;
}

bool needs_values(const std::deque<Parameter>& parameters) {
  return std::ranges::any_of(parameters, &Parameter::is_required);
}

// A map of the parameters, a lone value for the first, or nothing.
Json block_schema(const std::deque<Parameter>& parameters, const std::string& description,
                  bool first_is_list = false) {
  Json map = object_of(Json::object());
  for (const Parameter& parameter : parameters) {
    Json schema = value_schema(parameter);
    if (first_is_list && &parameter == &parameters.front())
      schema["anyOf"].push_back(list_of(with("type", "string")));
    map["properties"][parameter.name] = schema;
    if (parameter.is_required) map["required"].push_back(parameter.name);
  }
  std::vector<Json> forms{map};
  if (!parameters.empty() && !Scope::owns(parameters.front())) forms.push_back(map["properties"].front());
  if (!needs_values(parameters)) forms.push_back(with("type", "null"));
  Json schema = any_of(forms);
  schema["description"] = description;
  return schema;
}

}  // namespace

std::string stages_text(const Registry& registry, const std::string& name) {
  std::string text;
  for (const auto& [type, parameters] : stage_entries(registry, name)) {
    if (name.empty()) {
      text += fmt::format("{:<13} {}\n", type.name, type.summary);
      continue;
    }
    text += fmt::format("{}: {}\n", type.name, type.summary);
    if (!type.details.empty()) text += fmt::format("\n{}\n", trim(type.details));
    if (!parameters.empty()) text += "\nParameters (a lone value sets the first):\n";
    for (const Parameter& parameter : parameters) text += parameter_text(parameter);
    text += fmt::format("\nExample:\n  stages:\n    {}\n", example_of(type));
  }
  return text;
}

std::string stages_json(const Registry& registry, const std::string& name) {
  Json json = with("version", 1);
  for (const auto& [type, parameters] : stage_entries(registry, name)) {
    Json stage = with("name", type.name);
    stage["summary"] = type.summary;
    stage["details"] = type.details;
    stage["parameters"] = Json::array();
    for (const Parameter& parameter : parameters) stage["parameters"].push_back(parameter_json(parameter));
    stage["example"] = example_of(type);
    json["stages"].push_back(std::move(stage));
  }
  return json.dump(2) + "\n";
}

std::string config_schema(const Registry& registry) {
  Json bare_names = Json::array();
  Json named = object_of(Json::object());
  named["minProperties"] = 1;
  named["maxProperties"] = 1;
  for (const auto& [type, parameters] : stage_entries(registry, "")) {
    if (!needs_values(parameters)) bare_names.push_back(type.name);
    named["properties"][type.name] = block_schema(parameters, type.summary);
  }

  Json sections;
  sections["vars"] = with("type", Json::array({"object", "null"}));
  sections["vars"]["description"] = "Values for ${name} elsewhere in the config; --set replaces them.";
  sections["images"] = with("type", Json::array({"object", "null"}));
  sections["images"]["additionalProperties"] = with("type", "string");
  sections["images"]["description"] =
      "Files that stages read beside the input, by name. A template gives each input its own.";
  sections["input"] = block_schema(parameters_of(InputSettings()), "The images to read.", true);
  sections["output"] = block_schema(parameters_of(OutputSettings()), "Where and how results are written.");
  sections["stages"] = list_of(any_of({with("enum", bare_names), named, reference("variable")}));
  sections["stages"]["description"] = "The filters, in order. An empty list converts.";
  sections["run"] = block_schema(parameters_of(RunSettings()), "Devices, threads and memory.");
  sections["check"] =
      block_schema(parameters_of(CheckSettings()), "Goldens and tolerances for pipeline check.");
  sections["limits"] = block_schema(parameters_of(Limits()), "Sizes past which an input is refused.");

  Json schema = with("$schema", "http://json-schema.org/draft-07/schema#");
  schema["title"] = "pipeline config";
  schema.update(object_of(sections));
  schema["required"].push_back("stages");
  schema["definitions"]["variable"] = matching(R"(\$\{[^}]+\})");
  schema["definitions"]["length"] = matching(R"(^[0-9.eE+-]+ *([cmnuµμ]?m|microns?)$)");
  schema["definitions"]["ratio"] = matching(R"(^[-+0-9.eE]+ *(%|/ *[-+0-9.eE]+)?$)");
  return schema.dump(2) + "\n";
}

}  // namespace pipeline
