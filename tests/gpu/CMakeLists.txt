pipeline_test(gpu SOURCES stages_test.cpp LIBRARIES pipeline_stage_cases pipeline_cuda)
set_tests_properties(gpu PROPERTIES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
pipeline_test(gpu_fault SOURCES fault_test.cpp LIBRARIES pipeline_stage_harness pipeline_cuda)
