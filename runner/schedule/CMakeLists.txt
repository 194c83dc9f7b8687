find_package(TBB REQUIRED)

pipeline_library(schedule
  SOURCES admission.cpp resources.cpp scheduler.cpp
  PUBLIC pipeline_backend
  PRIVATE pipeline_support TBB::tbb)
