pipeline_library(files
  SOURCES destination.cpp discovery.cpp journal.cpp journal_record.cpp stamp.cpp staged_file.cpp work_list.cpp
  PUBLIC pipeline_config)
