#include "runner/app/report/json_report.h"
#include "runner/app/report/provenance.h"

#include <fmt/ranges.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <map>
#include <nlohmann/json.hpp>

namespace pipeline {
namespace {

using Json = nlohmann::ordered_json;

// File names need not be UTF-8.
std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const char* name_of(FileStatus status) {
  constexpr std::array kNames{"left", "done", "up_to_date", "failed"};
  return kNames.at(static_cast<std::size_t>(status));
}

Json time_json(const TimeSplit& time) {
  return {{"read", time.read}, {"transfer", time.transfer}, {"filter", time.filter}, {"write", time.write}};
}

Json file_json(const WorkItem& item, FileStatus status, const FileResult& result) {
  Json file;
  file["input"] = display_path(item.input.path);
  file["frame"] = item.input.frame ? Json(*item.input.frame) : Json();
  file["outputs"] = Json::array();
  for (const Target& target : item.targets) file["outputs"].push_back(display_path(target.path));
  file["status"] = name_of(status);
  file["error"] = result.failure ? Json(result.failure->message) : Json();
  file["warnings"] = result.findings.warnings;
  file["measured"] = Json::array();
  for (const Measurement& measurement : result.findings.measured) {
    Json& entry = file["measured"].emplace_back(Json{{"stage", measurement.stage}});
    for (std::size_t i = 0; i < measurement.names.size(); ++i)
      entry[measurement.names[i]] = measurement.means[i];
  }
  file["device"] = result.device.empty() ? Json() : Json(result.device);
  TimeSplit time;
  time.add(result.spans);
  file["time"] = time_json(time);
  return file;
}

// On all threads, since a small file's line takes a tenth of the time that the file did.
std::vector<std::string> file_lines(const RunRecord& record) {
  std::vector<std::string> lines(record.details.size());
  tbb::task_arena(record.options.threads).execute([&] {
    constexpr std::size_t kLinesAtOnce = 256;
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, lines.size(), kLinesAtOnce), [&](const auto& range) {
      for (std::size_t i = range.begin(); i < range.end(); ++i)
        lines[i] = dump(file_json(record.work.items()[i], record.statuses[i], record.details[i]), -1);
    });
  });
  for (const auto& [path, error] : record.work.unreadable())
    lines.push_back(dump(file_json({{path}}, FileStatus::failed, {JobFailure{.message = error}}), -1));
  return lines;
}

}  // namespace

std::string report_json(const RunRecord& record) {
  const double seconds = seconds_between(record.start, record.end);
  Json report;
  report["version"] = 1;
  report["config"] = record.config;
  if (record.settings != nullptr) report.update(provenance_of(*record.settings));
  report["device"] = record.device;
  report["threads"] = record.options.threads;
  report["memory_budget"] = record.options.budget_bytes;
  report["seconds"] = seconds;
  report["frames_per_second"] = static_cast<double>(record.frames) / seconds;
  for (const FileStatus status :
       {FileStatus::done, FileStatus::up_to_date, FileStatus::failed, FileStatus::left}) {
    report["counts"][name_of(status)] = record.count(status);
  }
  report["counts"]["missing"] = record.work.missing_count();
  report["counts"]["passed_over"] = record.work.passed_over();
  report["time"] = time_json(record.time);
  report["missing"] = Json::array();
  for (const MissingFrames& missing : record.work.missing()) {
    constexpr std::ptrdiff_t kMostListed = 10'000;
    const auto first = missing.frames.begin();
    const std::vector listed(first, first + std::min(kMostListed, std::ssize(missing.frames)));
    report["missing"].push_back(
        {{"input", missing.input}, {"frames", listed}, {"count", missing.frames.size()}});
  }
  std::string text = dump(report, 1);
  text.resize(text.rfind('\n'));
  return fmt::format("{},\n \"files\": [\n  {}\n ]\n}}\n", text, fmt::join(file_lines(record), ",\n  "));
}

std::string trace_json(const RunRecord& record) {
  // An event at a time: as one tree, a long run's spans would take gigabytes.
  std::string text = R"({"version":1,"displayTimeUnit":"ms","traceEvents":[)"
                     "\n"
                     R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"pipeline"}})";
  const auto add = [&text](const char* type, std::size_t track, const char* name, Json event) {
    event["ph"] = type;
    event["pid"] = 1;
    event["tid"] = track;
    event["name"] = name;
    text += ",\n" + dump(event, -1);
  };
  std::map<std::string, std::size_t> tracks;
  for (std::size_t i = 0; i < record.details.size(); ++i) {
    for (const Span& span : record.details[i].spans) {
      const auto [track, is_new] = tracks.emplace(span.track, tracks.size() + 1);
      if (is_new) add("M", track->second, "thread_name", {{"args", {{"name", span.track}}}});
      add("X", track->second, name_of(span.phase),
          {{"ts", 1e6 * seconds_between(record.start, span.start)},
           {"dur", 1e6 * seconds_between(span.start, span.end)},
           {"args", {{"file", record.work.items()[i].input.name}}}});
    }
  }
  return text + "\n]}\n";
}

}  // namespace pipeline
