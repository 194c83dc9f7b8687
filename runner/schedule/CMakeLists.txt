find_package(TBB REQUIRED)

pipeline_library(schedule
  SOURCES admission.cpp in_order.cpp resources.cpp scheduler.cpp
  PUBLIC pipeline_backend
  PRIVATE pipeline_support TBB::tbb)
# oneTBB's flow graph casts a task's storage before constructing it, which this one check objects to.
set_source_files_properties(scheduler.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
