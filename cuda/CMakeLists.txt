if(NOT PIPELINE_WITH_CUDA)
  pipeline_library(cuda SOURCES backend/without_cuda.cpp PUBLIC pipeline_chain)
  return()
endif()

add_subdirectory(runtime)
add_subdirectory(codecs)
add_subdirectory(backend)
