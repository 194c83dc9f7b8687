# tests/fuzz/run links these with libFuzzer; compiling them here keeps them in step with the parsers.
add_library(fuzz_targets OBJECT
  channels.cpp config.cpp cube.cpp journal.cpp nal_units.cpp numbers.cpp patterns.cpp ranges.cpp templates.cpp
  weights.cpp)
target_link_libraries(fuzz_targets PRIVATE pipeline_batch PkgConfig::ffmpeg)
