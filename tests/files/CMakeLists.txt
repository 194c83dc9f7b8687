pipeline_test(files SOURCES journal_test.cpp naming_test.cpp LIBRARIES pipeline_batch)
