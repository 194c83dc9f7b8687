#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "runner/app/cluster/job_folder.h"
#include "runner/app/report/run_record.h"

namespace pipeline {

struct Submission {
  const RunRecord& record;    // Of the whole batch as it was when submitted, with details.
  std::vector<int> shard_of;  // For each item.
  const JobFolder& folder;
  std::string job;                  // Empty when there was nothing to submit.
  std::map<int, std::string> ends;  // Each shard that was submitted, and its last state in Slurm.
};

struct MergedReport {
  struct Message {
    std::string file;
    std::string text;
  };

  std::string json;  // A run's report, and `job` and `shards`.
  std::string summary;
  std::vector<Message> errors;
  std::vector<Message> warnings;
  bool is_complete = false;
};

// The files of a shard that wrote no report count as left.
MergedReport merge_reports(const Submission& submission);

}  // namespace pipeline
