pipeline_library(backend SOURCES backend.cpp host_pool.cpp span.cpp PUBLIC pipeline_core Threads::Threads)
if(PIPELINE_WITH_CUDA)
  target_link_libraries(pipeline_backend PRIVATE CUDA::nvtx3)
endif()
