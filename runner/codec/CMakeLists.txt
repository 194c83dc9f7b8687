find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

pipeline_library(codec
  SOURCES device_forms.cpp fast_deflate.cpp jpeg.cpp jpeg_headers.cpp jpeg_scan.cpp png_rows.cpp row_edits.cpp
          zlib_stream.cpp
  PUBLIC pipeline_backend
  PRIVATE JPEG::JPEG PkgConfig::libdeflate)
set_source_files_properties(device_forms.cpp png_rows.cpp row_edits.cpp zlib_stream.cpp PROPERTIES COMPILE_OPTIONS -O3)
