find_package(fmt REQUIRED GLOBAL)
find_package(nlohmann_json 3 REQUIRED GLOBAL)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

pipeline_library(base
  SOURCES file.cpp frame_range.cpp hash.cpp input_pattern.cpp output_template.cpp ratio.cpp resources.cpp text.cpp
          usage_error.cpp
  PUBLIC fmt::fmt
  PRIVATE ${XXHASH_LIBRARY})
target_include_directories(pipeline_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
