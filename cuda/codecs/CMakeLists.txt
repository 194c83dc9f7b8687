pipeline_library(cuda_codecs
  SOURCES codec_stream.cpp
  CUDA_SOURCES bmp_rows.cu jpeg/decoder.cu jpeg/encoder.cu png_encoder.cu yuv_planes.cu zlib_codecs.cu
  PUBLIC pipeline_formats pipeline_cuda_runtime
  PRIVATE pipeline_jpeg_preamble)
