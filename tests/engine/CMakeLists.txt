pipeline_test(engine
  SOURCES admission_test.cpp frame_cache_test.cpp resources_test.cpp scheduler_test.cpp
  LIBRARIES pipeline_stage_harness)
set_tests_properties(engine PROPERTIES TIMEOUT 300)
