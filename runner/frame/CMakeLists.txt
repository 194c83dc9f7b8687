pipeline_library(frame
  SOURCES array.cpp conversion.cpp description.cpp host_pool.cpp
  PUBLIC pipeline_base pipeline_core Threads::Threads)
set_source_files_properties(conversion.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
