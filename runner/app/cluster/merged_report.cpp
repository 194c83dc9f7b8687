#include "runner/app/cluster/merged_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <system_error>

#include "runner/app/report/json_report.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

using Json = nlohmann::ordered_json;

// Null for a shard that was killed before it had written all of its report.
Json read_report(const std::string& path) {
  try {
    Json report = Json::parse(read_file(path), nullptr, false);
    return report.is_object() && report.value("version", 0) == 1 ? report : Json();
  } catch (const std::system_error&) {
    return {};
  }
}

class Merger {
 public:
  explicit Merger(const Submission& submission)
      : submission_(submission), whole_(Json::parse(report_json(submission.record))) {
    for (std::size_t i = 0; i < submission.shard_of.size(); ++i)
      files_[submission.shard_of[i]].push_back(std::move(whole_["files"][i]));
    for (std::size_t i = submission.shard_of.size(); i < whole_["files"].size(); ++i)
      files_[kUnreadable].push_back(std::move(whole_["files"][i]));
    whole_["files"] = Json::array();
    whole_["job"] = submission.job.empty() ? Json() : Json(submission.job);
    whole_["shards"] = Json::array();
  }

  void add_shard(int shard, const std::string& state) {
    Json report = read_report(submission_.folder.report_path(shard));
    const std::string log = submission_.folder.log_path(shard);
    Json entry{{"index", shard}, {"state", state}, {"log", log}};
    for (const char* key : {"device", "seconds", "counts"})
      entry[key] = report.is_null() ? Json() : report[key];
    whole_["shards"].push_back(std::move(entry));
    if (report.is_null() || report["counts"]["left"] != 0) {
      merged_.errors.push_back({log, fmt::format("shard {} ended {} ({})", shard,
                                                 report.is_null() ? "without a report" : "early", state)});
    }
    if (report.is_null()) return;

    files_[shard] = std::move(report["files"]);
    frames_ += report["frames_per_second"].get<double>() * report["seconds"].get<double>();
    for (const auto& [phase, seconds] : report["time"].items())
      whole_["time"][phase] = whole_["time"][phase].get<double>() + seconds.get<double>();
    for (const char* key : {"threads", "memory_budget"})
      whole_[key] = whole_[key].get<std::uint64_t>() + report[key].get<std::uint64_t>();
    if (const auto device = report["device"].get<std::string>(); !device.empty()) devices_.insert(device);
  }

  MergedReport finish() && {
    std::map<std::string, std::size_t> counts{{"done", 0}, {"up_to_date", 0}, {"failed", 0}, {"left", 0}};
    for (auto& [shard, files] : files_) {
      for (Json& file : files) {
        if (shard != kUnreadable && file["outputs"].empty()) continue;
        ++counts[file["status"]];
        if (!file["error"].is_null() && shard != kUnreadable)
          merged_.errors.push_back({file["input"], file["error"]});
        for (const Json& warning : file["warnings"]) merged_.warnings.push_back({file["input"], warning});
        whole_["files"].push_back(std::move(file));
      }
    }
    for (const auto& [status, count] : counts) whole_["counts"][status] = count;
    const auto seconds = whole_["seconds"].get<double>();
    whole_["frames_per_second"] = frames_ / seconds;
    whole_["device"] = join({devices_.begin(), devices_.end()}, "; ");

    counts["missing"] = submission_.record.work.missing_count();
    merged_.is_complete = counts["failed"] + counts["left"] + counts["missing"] == 0;
    merged_.summary = fmt::format("{} done", counts["done"]);
    for (std::string status : {"up_to_date", "failed", "missing", "left"}) {
      const std::size_t count = counts[status];
      std::ranges::replace(status, '_', ' ');
      if (count > 0) merged_.summary += fmt::format(", {} {}", count, status);
    }
    merged_.summary +=
        fmt::format(" in {:.2f} s by {}\n", seconds, counted(submission_.ends.size(), "shard"));
    if (counts["left"] > 0) merged_.summary += "Submit the same command again to finish.\n";
    merged_.json = whole_.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
    return std::move(merged_);
  }

 private:
  // Stands for the folders and journals that `submit` itself could not read, and has named.
  static constexpr int kUnreadable = -1;

  const Submission& submission_;
  Json whole_;
  std::map<int, Json> files_;  // By shard.
  std::set<std::string> devices_;
  double frames_ = 0;
  MergedReport merged_;
};

}  // namespace

MergedReport merge_reports(const Submission& submission) {
  Merger merger(submission);
  for (const auto& [shard, state] : submission.ends) merger.add_shard(shard, state);
  return std::move(merger).finish();
}

}  // namespace pipeline
