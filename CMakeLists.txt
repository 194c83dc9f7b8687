cmake_minimum_required(VERSION 3.25)
project(pipeline VERSION 0.1.0 LANGUAGES CXX)

option(PIPELINE_CUDA "Build the CUDA path when nvcc is found" ON)
option(PIPELINE_WERROR "Treat warnings as errors" OFF)
set(PIPELINE_MEX OFF CACHE STRING "Build the MEX file: matlab, octave, or ON for whichever is found")
set(PIPELINE_PYTHON "" CACHE STRING "Build the Python module for this interpreter, which must have nanobind")
option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(PIPELINE_LOCAL_BUILD "Shorten a build that only this machine will run" OFF)

include(cmake/Toolchain.cmake)

add_subdirectory(stages)
add_subdirectory(cuda)
add_subdirectory(runner)
if(PIPELINE_MEX)
  add_subdirectory(mex)
endif()
if(PIPELINE_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
