find_package(CLI11 2 REQUIRED)

add_executable(pipeline
  arguments.cpp check_commands.cpp completion_command.cpp console.cpp info_commands.cpp main.cpp manual_command.cpp
  preview_command.cpp run_command.cpp submit_command.cpp supervisor.cpp watch_inputs.cpp)
target_link_libraries(pipeline PRIVATE
  pipeline_check pipeline_cluster pipeline_chain pipeline_plugin pipeline_preview pipeline_stages CLI11::CLI11)
# Parsing arguments takes no time, and optimising CLI11 takes long.
set_source_files_properties(arguments.cpp PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS PIPELINE_VERSION="${PROJECT_VERSION}")
set_property(SOURCE arguments.cpp APPEND PROPERTY COMPILE_OPTIONS -U_FORTIFY_SOURCE)
