# The same cases run on the host twin and on a card.
add_library(phased_codec_cases OBJECT inflate_test.cpp jpeg_test.cpp png_test.cpp row_blocks_test.cpp)
target_link_libraries(phased_codec_cases PUBLIC pipeline_test_support pipeline_formats JPEG::JPEG ZLIB::ZLIB)
target_compile_options(phased_codec_cases PRIVATE -O1)

pipeline_test(twin_codecs SOURCES on_twin.cpp LIBRARIES phased_codec_cases pipeline_jpeg_preamble)
if(PIPELINE_WITH_CUDA)
  pipeline_test(phased_codecs SOURCES on_device.cpp LIBRARIES phased_codec_cases pipeline_cuda pipeline_cuda_codecs)
endif()
