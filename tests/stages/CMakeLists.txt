pipeline_library(stage_harness SOURCES harness.cpp PUBLIC pipeline_stages pipeline_engine)
pipeline_library(stage_cases SOURCES cases.cpp denoise_checks.cpp footage_checks.cpp noise_cases.cpp PUBLIC pipeline_stage_harness PRIVATE Catch2::Catch2)

pipeline_test(stage SOURCES denoise_test.cpp every_stage_test.cpp noise_test.cpp planner_test.cpp LIBRARIES pipeline_stage_cases)
add_test(NAME stage_without_avx2 COMMAND stage_tests)
set_tests_properties(stage_without_avx2 PROPERTIES ENVIRONMENT PIPELINE_SIMD=baseline)
# The examples in the registry name files from the project's root.
set_tests_properties(stage stage_without_avx2 PROPERTIES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
