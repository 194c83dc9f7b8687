pipeline_library(files
  SOURCES clips.cpp destination.cpp discovery.cpp journal.cpp journal_record.cpp neighbours.cpp
    shards.cpp stamp.cpp staged_file.cpp video_frames.cpp work_list.cpp
  PUBLIC pipeline_config
  PRIVATE pipeline_plan)
