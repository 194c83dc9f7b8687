pipeline_library(backend SOURCES backend.cpp failure.cpp findings.cpp host_images.cpp host_pool.cpp span.cpp
  PUBLIC pipeline_plan Threads::Threads PRIVATE pipeline_support)
if(PIPELINE_WITH_CUDA)
  target_link_libraries(pipeline_backend PRIVATE CUDA::nvtx3)
endif()
