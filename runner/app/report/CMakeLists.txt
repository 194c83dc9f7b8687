pipeline_library(report
  SOURCES json_report.cpp provenance.cpp run_record.cpp summary.cpp
  PUBLIC pipeline_batch
  PRIVATE nlohmann_json::nlohmann_json TBB::tbb)
set_source_files_properties(provenance.cpp PROPERTIES COMPILE_DEFINITIONS PIPELINE_VERSION="${PROJECT_VERSION}")
