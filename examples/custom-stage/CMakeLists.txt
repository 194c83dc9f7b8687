cmake_minimum_required(VERSION 3.25)
project(despeckle LANGUAGES CXX)
find_package(pipeline 0.1 REQUIRED)

add_library(despeckle MODULE despeckle.cu)
target_link_libraries(despeckle PRIVATE pipeline::plugin)
set_target_properties(despeckle PROPERTIES PREFIX "")

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set_target_properties(despeckle PROPERTIES CUDA_ARCHITECTURES 75) # The driver compiles it for later cards.
  endif()
  enable_language(CUDA)
else() # The CPU twin alone.
  set_source_files_properties(despeckle.cu PROPERTIES LANGUAGE CXX)
endif()
