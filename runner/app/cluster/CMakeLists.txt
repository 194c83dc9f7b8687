pipeline_library(cluster
  SOURCES job_folder.cpp merged_report.cpp process.cpp slurm.cpp
  PUBLIC pipeline_report
  PRIVATE nlohmann_json::nlohmann_json)
