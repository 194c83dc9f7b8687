pipeline_library(shared_operations
  SOURCES channel_gather.cpp column_filter.cpp combine.cpp separable.cpp sharpen.cpp shift.cpp
  CUDA_SOURCES byte_separable.cu channel_gather.cu column_convolution.cu column_filter.cu combine.cu separable.cu
               sharpen.cu shift.cu small_convolution.cu
  PUBLIC pipeline_cpu_kernels)
pipeline_simd_sources(pipeline_shared_operations column_filter.simd.cpp combine.simd.cpp separable.simd.cpp)
if(PIPELINE_WITH_CUDA)
  target_link_libraries(pipeline_shared_operations PUBLIC pipeline_cuda_runtime)
endif()
