pipeline_test(library SOURCES library_test.cpp LIBRARIES pipeline::pipeline)
target_compile_definitions(library_tests PRIVATE
  EXAMPLES="${PROJECT_SOURCE_DIR}/examples" PROBE_PLUGIN="$<TARGET_FILE:probe_plugin>")
add_dependencies(library_tests probe_plugin)

# test_plugins.py finds them beside the program.
function(probe_plugin name)
  add_library(${name} MODULE probe_plugin.cpp)
  target_link_libraries(${name} PRIVATE pipeline::plugin)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()
probe_plugin(probe_plugin STAGE_NAME="probe")
probe_plugin(clashing_plugin STAGE_NAME="gaussian")
probe_plugin(earlier_plugin STAGE_NAME="denoise")
probe_plugin(misnamed_plugin STAGE_NAME="My-Stage")
probe_plugin(later_plugin LATER_VERSION)
