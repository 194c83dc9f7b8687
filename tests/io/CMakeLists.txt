find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)

pipeline_test(io SOURCES damage_test.cpp device_arithmetic_test.cpp fast_paths_test.cpp jpeg_huffman_test.cpp lane_inflate_test.cpp
  LIBRARIES pipeline_formats JPEG::JPEG ZLIB::ZLIB)
pipeline_test(device_codecs SOURCES device_codecs_test.cpp LIBRARIES pipeline_formats pipeline_cuda pipeline_chain)

add_subdirectory(phased)

# fuzz/run links these with libFuzzer; compiling them here keeps them in step with the readers.
add_library(io_fuzz_target OBJECT fuzz/arrays.cpp fuzz/heap_pool.cpp fuzz/jpeg_twin.cpp fuzz/lanes.cpp fuzz/readers.cpp
  fuzz/without_library.cpp fuzz/zlib_twin.cpp)
target_link_libraries(io_fuzz_target PRIVATE pipeline_formats)
