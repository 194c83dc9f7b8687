pipeline_library(report
  SOURCES json_report.cpp run_record.cpp summary.cpp
  PUBLIC pipeline_batch
  PRIVATE nlohmann_json::nlohmann_json)
