pipeline_library(batch
  SOURCES clip.cpp engine.cpp frame_store.cpp host_output.cpp image_task.cpp image_task_arrays.cpp
          outputs.cpp run_batch.cpp
  PUBLIC pipeline_files pipeline_plan pipeline_schedule
  PRIVATE pipeline_cpu pipeline_cuda)
