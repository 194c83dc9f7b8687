# The one shared library. The program links the same static ones, and so does not need it.
add_library(libpipeline SHARED
  array_frames.cpp array_source.cpp errors.cpp on_arrays.cpp on_files.cpp on_image.cpp pipeline.cpp
  shared_devices.cpp stage_call.cpp watch.cpp)
add_library(pipeline::pipeline ALIAS libpipeline)
target_link_libraries(libpipeline PRIVATE pipeline_frame pipeline_plugin pipeline_report)
target_include_directories(libpipeline PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(libpipeline PUBLIC cxx_std_20)
set_source_files_properties(pipeline.cpp PROPERTIES COMPILE_DEFINITIONS PIPELINE_VERSION="${PROJECT_VERSION}")

target_link_options(libpipeline PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(libpipeline PROPERTIES
  OUTPUT_NAME pipeline_filters # Debian has another libpipeline.
  EXPORT_NAME pipeline
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
if(NOT SKBUILD) # A wheel holds no links, so each name would be another copy.
  set_target_properties(libpipeline PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
# Threads and thread-local destructors outlive a host's dlclose(), as when MATLAB clears a MEX file.
target_link_options(libpipeline PRIVATE "LINKER:-z,nodelete")
