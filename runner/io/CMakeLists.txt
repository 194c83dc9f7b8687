find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
# Debian's CMake package for OpenImageIO fails unless its tools and OpenCV's headers are installed too.
pkg_check_modules(OpenImageIO REQUIRED IMPORTED_TARGET GLOBAL OpenImageIO>=2.4)

pipeline_library(io
  SOURCES exif.cpp file.cpp formats.cpp general_reader.cpp general_writer.cpp metadata.cpp pixel_edits.cpp
          reader.cpp tiff_directory.cpp writer.cpp
  PUBLIC pipeline_backend
  PRIVATE PkgConfig::OpenImageIO fmt::fmt)
set_source_files_properties(pixel_edits.cpp PROPERTIES COMPILE_OPTIONS -O3)
