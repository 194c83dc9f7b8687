find_package(PkgConfig REQUIRED)
# Debian's CMake package for OpenImageIO fails unless its tools and OpenCV's headers are installed too.
pkg_check_modules(OpenImageIO REQUIRED IMPORTED_TARGET GLOBAL OpenImageIO>=2.4)
pkg_check_modules(libwebp REQUIRED IMPORTED_TARGET GLOBAL libwebp)

pipeline_library(io
  SOURCES bmp_file.cpp decoder.cpp dpx_file.cpp exif.cpp file.cpp formats.cpp general_reader.cpp
          general_writer.cpp jpeg_file.cpp metadata.cpp pixel_edits.cpp png_chunks.cpp png_file.cpp pnm_file.cpp
          raw_rows.cpp reader.cpp tiff_directory.cpp tiff_fields.cpp tiff_reader.cpp tiff_writer.cpp
          webp_file.cpp writer.cpp
  PUBLIC pipeline_codec
  PRIVATE PkgConfig::OpenImageIO PkgConfig::libwebp pipeline_support)
set_source_files_properties(pixel_edits.cpp PROPERTIES COMPILE_OPTIONS -O3)
