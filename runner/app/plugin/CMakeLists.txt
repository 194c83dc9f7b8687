add_library(pipeline_plugin_header INTERFACE)
add_library(pipeline::plugin ALIAS pipeline_plugin_header)
set_target_properties(pipeline_plugin_header PROPERTIES EXPORT_NAME plugin)
target_include_directories(pipeline_plugin_header INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(pipeline_plugin_header INTERFACE cxx_std_17)

pipeline_library(plugin
  SOURCES filter_operation.cpp filter_stage.cpp load_stages.cpp
  PUBLIC pipeline_core
  PRIVATE pipeline::plugin pipeline_stages pipeline_base ${CMAKE_DL_LIBS})
if(PIPELINE_WITH_CUDA)
  target_link_libraries(pipeline_plugin PRIVATE pipeline_cuda_runtime)
endif()
