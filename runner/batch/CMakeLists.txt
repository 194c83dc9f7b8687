find_package(yaml-cpp REQUIRED)
# yaml-cpp 0.7 exports its target without the namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
pipeline_library(batch
  SOURCES ${sources}
  PUBLIC pipeline_engine pipeline_formats
  PRIVATE pipeline_cuda nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
