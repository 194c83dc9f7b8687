# The package is put together in python/ of the build folder, from where it can be imported.
if(NOT SKBUILD)
  set(Python_EXECUTABLE "${PIPELINE_PYTHON}")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 2.10 CONFIG REQUIRED)

set(package "${CMAKE_CURRENT_BINARY_DIR}/pipeline")
nanobind_add_module(pipeline_native STABLE_ABI NB_SUPPRESS_WARNINGS native.cpp)
target_link_libraries(pipeline_native PRIVATE pipeline::pipeline)
target_include_directories(pipeline_native PRIVATE "${PROJECT_SOURCE_DIR}")
set_target_properties(pipeline_native PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")

set(files __init__.py __main__.py _arrays.py _calls.py _errors.py _native.pyi _pipeline.py py.typed)
foreach(file IN LISTS files)
  configure_file(pipeline/${file} "${package}/${file}" COPYONLY)
endforeach()
add_custom_command(OUTPUT "${package}/_stages.py"
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/write_stages.py" $<TARGET_FILE:pipeline> "${package}/_stages.py"
  DEPENDS pipeline write_stages.py VERBATIM)
add_custom_target(python_module ALL DEPENDS "${package}/_stages.py")
add_dependencies(python_module pipeline_native)

# In a wheel the whole installed tree lies inside the package.
if(SKBUILD)
  list(TRANSFORM files PREPEND "${package}/")
  install(TARGETS pipeline_native DESTINATION .)
  install(FILES ${files} "${package}/_stages.py" DESTINATION .)
  file(GLOB notice "${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE")
  install(FILES ${notice} DESTINATION share/doc/pipeline RENAME LICENSE.nanobind)
endif()
