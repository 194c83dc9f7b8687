find_package(fmt REQUIRED GLOBAL)
find_package(nlohmann_json 3 REQUIRED GLOBAL)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

pipeline_library(support SOURCES file.cpp hash.cpp text.cpp usage_error.cpp PUBLIC fmt::fmt PRIVATE ${XXHASH_LIBRARY})
target_include_directories(pipeline_support SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
