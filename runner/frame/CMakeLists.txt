pipeline_library(frame
  SOURCES array.cpp array_parts.cpp channels.cpp conversion.cpp description.cpp host_pool.cpp units.cpp
  PUBLIC pipeline_base pipeline_core Threads::Threads)
set_source_files_properties(conversion.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
