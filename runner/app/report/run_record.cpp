#include "runner/app/report/run_record.h"

namespace pipeline {

double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

void TimeSplit::add(const std::vector<Span>& spans) {
  const std::array totals{&read, &transfer, &filter, &transfer, &write};  // In the order of Phase.
  for (const Span& span : spans) {
    *totals.at(static_cast<std::size_t>(span.phase)) += seconds_between(span.start, span.end);
  }
}

RunRecord::RunRecord(const WorkList& list, bool keep_details)
    : work(list), details(keep_details ? list.items().size() : 0) {
  for (const WorkItem& item : work.items()) {
    statuses.push_back(item.is_up_to_date() ? FileStatus::up_to_date : FileStatus::left);
    ++counts_.at(static_cast<std::size_t>(statuses.back()));
  }
  counts_.at(static_cast<std::size_t>(FileStatus::failed)) += work.unreadable().size();
}

void RunRecord::add(std::size_t item, FileResult result) {
  --counts_.at(static_cast<std::size_t>(statuses[item]));
  statuses[item] = result.failure ? FileStatus::failed : FileStatus::done;
  if (result.is_done_elsewhere) statuses[item] = FileStatus::up_to_date;
  ++counts_.at(static_cast<std::size_t>(statuses[item]));
  time.add(result.spans);
  if (!result.failure) frames += result.frames;
  if (!details.empty()) details[item] = std::move(result);
}

}  // namespace pipeline
