find_package(fmt REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

pipeline_library(denoise
  SOURCES cpu_convolution.cpp curve.cpp network.cpp on_cpu.cpp operation.cpp released.cpp tiles.cpp weights_file.cpp
  CUDA_SOURCES curve.cu on_cuda.cu
  PUBLIC pipeline_core
  PRIVATE pipeline_shared_operations fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
pipeline_simd_sources(pipeline_denoise cpu_convolution.simd.cpp)
set_source_files_properties(released.cpp PROPERTIES
  COMPILE_DEFINITIONS "PIPELINE_WEIGHTS_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/weights\""
  OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/weights/v1.safetensors;${CMAKE_CURRENT_SOURCE_DIR}/weights/v1-frames.safetensors")

# Each generation's tensor cores have their own instructions, so the convolution is compiled once for each.
if(PIPELINE_WITH_CUDA)
  add_library(pipeline_tensor_cores OBJECT cuda_convolution.cu)
  target_link_libraries(pipeline_tensor_cores PRIVATE pipeline_core)
  target_sources(pipeline_denoise PRIVATE $<TARGET_OBJECTS:pipeline_tensor_cores>)

  set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  if(NOT architectures)
    get_target_property(options pipeline_tensor_cores COMPILE_OPTIONS)
    list(FILTER options EXCLUDE REGEX "generate-code")
    set_target_properties(pipeline_tensor_cores PROPERTIES COMPILE_OPTIONS "${options}")
    set(architectures 75-real 80 90-real)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND architectures 100-real 120-real)
    endif()
  elseif(architectures STREQUAL "native")
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  endif()
  list(TRANSFORM architectures REPLACE "^90-real$" "90a-real")
  list(TRANSFORM architectures REPLACE "^90$" "90a-real;90-virtual")
  set_target_properties(pipeline_tensor_cores PROPERTIES CUDA_ARCHITECTURES "${architectures}")
endif()
