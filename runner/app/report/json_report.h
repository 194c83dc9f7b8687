#pragma once

#include <string>

#include "runner/app/report/run_record.h"

// Both need a record that kept its details.
namespace pipeline {

std::string report_json(const RunRecord& record);

// The Trace Event format, which Perfetto and chrome://tracing open: a track for each thread and stream.
std::string trace_json(const RunRecord& record);

}  // namespace pipeline
