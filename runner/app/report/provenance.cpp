#include "runner/app/report/provenance.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "runner/base/file.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(double number) {
  return number == std::rint(number) && std::abs(number) < 0x1p53 ? Json(static_cast<std::int64_t>(number))
                                                                  : Json(number);
}

Json json_of(const Numbers& numbers) {
  Json list = Json::array();
  for (const double number : numbers) list.push_back(json_of(number));
  return list;
}

// As a config would give it. An empty row parts the slices of a 3-D kernel.
Json json_of(const Matrix& matrix) {
  Json slices = Json::array({Json::array()});
  for (const Numbers& row : matrix) {
    if (row.empty()) slices.push_back(Json::array());
    if (!row.empty()) slices.back().push_back(json_of(row));
  }
  return slices.size() == 1 ? slices.front() : slices;
}

Json value_json(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* number = std::get_if<double>(&value)) return json_of(*number);
  if (const auto* numbers = std::get_if<Numbers>(&value))
    return numbers->size() == 1 ? json_of(numbers->front()) : json_of(*numbers);
  return json_of(std::get<Matrix>(value));
}

Json stage_json(const ResolvedStage& stage) {
  Json json{{"stage", stage.name}, {"values", Json::object()}, {"file_hashes", Json::object()}};
  for (const ResolvedValue& resolved : stage.values) {
    json["values"][resolved.name] = resolved.value ? value_json(*resolved.value) : Json();
    if (const auto hash = parse_number<std::uint64_t>(resolved.file_hash))
      json["file_hashes"][resolved.name] = fmt::format("{:016x}", *hash);
  }
  return json;
}

}  // namespace

Json provenance_of(const Config& config) {
  Json json{{"program_version", PIPELINE_VERSION}};
  json["input"] = {{"units", config.counts_as_stored ? "stored" : "normalized"},
                   {"volume", config.volume ? Json(*config.volume) : Json()},
                   {"variable", config.variable.empty() ? Json() : Json(config.variable)},
                   {"raw", std::array{"srgb", "linear", "aces"}.at(static_cast<std::size_t>(config.raw))}};
  json["images"] = Json::object();
  for (const ImageFile& image : config.images)
    json["images"][image.name] =
        display_path(image.names ? join_path(image.path, image.names->text()) : image.path);
  json["stages"] = Json::array();
  for (const ResolvedStage& stage : config.resolved_stages) json["stages"].push_back(stage_json(stage));
  json["outputs"] = Json::array();
  for (const Output& output : config.outputs) {
    json["outputs"].push_back({{"path", display_path(join_path(output.path.base, output.path.text))},
                               {"after_stages", output.after_stages},
                               {"values", output.side.empty() ? Json(output.keys) : Json::object()}});
  }
  return json;
}

}  // namespace pipeline
