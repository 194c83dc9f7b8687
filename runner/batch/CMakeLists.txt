pipeline_library(batch
  SOURCES engine.cpp image_task.cpp run_batch.cpp
  PUBLIC pipeline_files pipeline_plan pipeline_schedule
  PRIVATE pipeline_cpu pipeline_cuda)
