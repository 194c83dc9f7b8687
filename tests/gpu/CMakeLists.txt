pipeline_test(gpu SOURCES denoise_test.cpp noise_test.cpp stages_test.cpp LIBRARIES pipeline_stage_cases pipeline_cuda)
set_tests_properties(gpu PROPERTIES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
pipeline_test(gpu_fault SOURCES fault_test.cpp LIBRARIES pipeline_stage_harness pipeline_cuda)
if(PIPELINE_WITH_CUDA)
  pipeline_test(gpu_fallback SOURCES fallback_test.cpp LIBRARIES pipeline_stage_harness pipeline_cuda)
  pipeline_test(gpu_owners SOURCES owners_test.cpp
    ../../cuda/runtime/context_scope.cpp ../../cuda/runtime/error.cpp ../../cuda/runtime/owners.cpp
    ../../cuda/runtime/stream_memory.cpp LIBRARIES CUDA::toolkit)
  target_sources(gpu_tests PRIVATE context_test.cpp)
  target_link_libraries(gpu_tests PRIVATE pipeline_cuda_codecs)
endif()
