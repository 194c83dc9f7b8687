find_package(Catch2 REQUIRED)
add_subdirectory(support)

# pipeline_test(NAME SOURCES ... LIBRARIES ...) makes the program NAME_tests and registers it with CTest.
function(pipeline_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_tests ${ARG_SOURCES})
  target_link_libraries(${name}_tests PRIVATE pipeline_test_support ${ARG_LIBRARIES})
  target_compile_options(${name}_tests PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1>")
  add_test(NAME ${name} COMMAND ${name}_tests)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
add_subdirectory(io)
