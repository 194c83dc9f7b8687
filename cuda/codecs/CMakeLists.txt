pipeline_library(cuda_codecs
  SOURCES codec_stream.cpp jpeg_decoder.cpp jpeg_encoder.cpp nvjpeg_library.cpp
  CUDA_SOURCES bmp_rows.cu jpeg/decoder.cu jpeg/encoder.cu jpeg_color.cu png_encoder.cu yuv_planes.cu zlib_codecs.cu
  PUBLIC pipeline_formats pipeline_cuda_runtime
  PRIVATE ${CMAKE_DL_LIBS})

# nvJPEG is loaded at run time, from the loader's path or else from where the build found it.
get_filename_component(nvjpeg_folder "${CUDA_nvjpeg_LIBRARY}" DIRECTORY)
set_source_files_properties(nvjpeg_library.cpp PROPERTIES
  COMPILE_DEFINITIONS "PIPELINE_NVJPEG_FOLDER=\"${nvjpeg_folder}\"")
