pipeline_library(engine
  SOURCES admission.cpp frame_cache.cpp frame_run.cpp in_turn.cpp inner_frame.cpp scheduler.cpp
  PUBLIC pipeline_chain
  PRIVATE TBB::tbb)
# oneTBB's flow graph casts a task's storage before constructing it, which this one check objects to.
set_source_files_properties(scheduler.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
