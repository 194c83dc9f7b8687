find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
# conda-forge's matio.pc asks for an hdf5.pc that is not there.
find_path(MATIO_INCLUDE_DIR matio.h REQUIRED)
find_library(MATIO_LIBRARY matio REQUIRED)

pipeline_library(array_io
  SOURCES array_formats.cpp array_reader.cpp input_stream.cpp mat_elements.cpp mat_file.cpp nifti_file.cpp
          nifti_header.cpp npy_file.cpp text_file.cpp text_matrix.cpp tiff_stack.cpp
  PUBLIC pipeline_array pipeline_io
  PRIVATE ${MATIO_LIBRARY} TIFF::TIFF ZLIB::ZLIB pipeline_support)
target_include_directories(pipeline_array_io SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
