# Most of the time for these sources goes into headers, so a local build compiles each library as one. Names in
# unnamed namespaces must therefore differ within a library; .ci/run builds this way too.
if(PIPELINE_LOCAL_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

# Each layer uses only those before it; scripts/layers.py checks the includes.
add_subdirectory(base)
add_subdirectory(frame)
add_subdirectory(chain)
add_subdirectory(engine)
add_subdirectory(formats)
add_subdirectory(batch)
add_subdirectory(app)
