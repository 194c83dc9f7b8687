find_package(yaml-cpp REQUIRED)
# yaml-cpp 0.7 exports its target without the namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

pipeline_library(config
  SOURCES config.cpp describe.cpp document.cpp expand.cpp settings.cpp values.cpp
  PUBLIC pipeline_array_io pipeline_core pipeline_io pipeline_naming pipeline_video
  PRIVATE nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
