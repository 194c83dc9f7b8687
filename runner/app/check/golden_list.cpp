#include "runner/app/check/golden_list.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "runner/base/file.h"
#include "runner/base/text.h"
#include "runner/batch/config/config.h"
#include "runner/batch/stamp.h"

namespace pipeline {
namespace {

constexpr int kVersion = 2;

}  // namespace

GoldenList read_golden_list(const std::string& folder) {
  const std::string path = join_path(folder, kGoldenListName);
  if (!stamp_of(path)) return {};
  try {
    const auto json = nlohmann::json::parse(read_file(path));
    const int version = json.at("version");
    if (version < 1 || version > kVersion)
      throw UsageError({path}, "these goldens are from a later release of pipeline; use that release");
    GoldenList list;
    for (const std::string name : json.at("files")) list[name];
    if (version == 1) return list;
    for (const auto& output : json.at("outputs")) {
      for (const std::string name : output.at("files")) list[name] = output.at("keys").get<OutputKeys>();
    }
    return list;
  } catch (const nlohmann::json::exception& error) {
    throw UsageError(
        {path},
        fmt::format("not a list of goldens, or one of a later release; remove it and pass --update ({})",
                    error.what()));
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  }
}

void write_golden_list(const std::string& folder, const GoldenList& list) {
  using Json = nlohmann::ordered_json;
  Json json{{"version", kVersion}, {"files", Json::array()}, {"outputs", Json::array()}};
  std::map<OutputKeys, std::vector<std::string>> by_keys;
  for (const auto& [name, keys] : list) {
    json["files"].push_back(name);
    if (keys) by_keys[*keys].push_back(name);
  }
  for (const auto& [keys, names] : by_keys) json["outputs"].push_back({{"keys", keys}, {"files", names}});
  write_file(join_path(folder, kGoldenListName),
             json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
}

std::string describe_changes(const OutputKeys& before, const OutputKeys& now) {
  const auto value_in = [](const OutputKeys& keys, const std::string& name) {
    const auto found = keys.find(name);
    return found == keys.end() || found->second.empty() ? "not set" : found->second;
  };
  OutputKeys both = before;
  both.insert(now.begin(), now.end());
  std::vector<std::string> changes;
  for (const auto& [name, value] : both) {
    if (value_in(before, name) != value_in(now, name))
      changes.push_back(
          fmt::format("{} was {}, and is now {}", name, value_in(before, name), value_in(now, name)));
  }
  return join(changes, "; ");
}

}  // namespace pipeline
