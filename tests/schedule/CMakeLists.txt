pipeline_test(schedule SOURCES resources_test.cpp scheduler_test.cpp LIBRARIES pipeline_engine)
set_tests_properties(schedule PROPERTIES TIMEOUT 300)
