pipeline_test(stored_state SOURCES stored_state_test.cpp LIBRARIES pipeline_batch pipeline_stages)

# These two see the release's headers in place of today's, as a program or a plugin built back then did.
set(released_headers "${CMAKE_CURRENT_SOURCE_DIR}/0.1.0/include")
add_library(released_plugin MODULE released_plugin.cpp)
target_include_directories(released_plugin PRIVATE "${released_headers}")

pipeline_test(released_headers SOURCES released_headers_test.cpp LIBRARIES pipeline::pipeline)
target_include_directories(released_headers_tests BEFORE PRIVATE "${released_headers}")
target_compile_definitions(released_headers_tests PRIVATE PLUGIN="$<TARGET_FILE:released_plugin>")
add_dependencies(released_headers_tests released_plugin)
