# Host code that the codecs' twins need too.
pipeline_library(jpeg_preamble SOURCES codecs/jpeg/preamble.cpp PUBLIC pipeline_formats)

if(NOT PIPELINE_WITH_CUDA)
  pipeline_library(cuda SOURCES backend/without_cuda.cpp PUBLIC pipeline_chain)
  return()
endif()

add_subdirectory(runtime)
add_subdirectory(codecs)
add_subdirectory(backend)
