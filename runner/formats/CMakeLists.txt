find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(pugixml REQUIRED GLOBAL)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
# Debian's CMake package for OpenImageIO fails unless its tools and OpenCV's headers are installed too.
pkg_check_modules(OpenImageIO REQUIRED IMPORTED_TARGET GLOBAL OpenImageIO>=2.4)
pkg_check_modules(OpenEXR REQUIRED IMPORTED_TARGET GLOBAL OpenEXR>=3.1)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
pkg_check_modules(libheif REQUIRED IMPORTED_TARGET GLOBAL libheif>=1.15)
pkg_check_modules(libwebp REQUIRED IMPORTED_TARGET GLOBAL libwebp)
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET GLOBAL libavcodec>=59.37 libavformat libavutil libswresample libswscale)
# conda-forge's matio.pc asks for an hdf5.pc that is not there.
find_path(MATIO_INCLUDE_DIR matio.h REQUIRED)
find_library(MATIO_LIBRARY matio REQUIRED)

# A format is a folder, and its sources are found by their ending.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
pipeline_library(formats
  SOURCES ${sources}
  PUBLIC pipeline_frame
  PRIVATE pipeline_profiles JPEG::JPEG TIFF::TIFF ZLIB::ZLIB pugixml::pugixml ${MATIO_LIBRARY}
          PkgConfig::OpenImageIO PkgConfig::ffmpeg PkgConfig::libdeflate PkgConfig::libheif
          PkgConfig::libwebp PkgConfig::OpenEXR)
target_include_directories(pipeline_formats SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
set_source_files_properties(device_forms.cpp pixel_edits.cpp row_edits.cpp deflate/zlib_stream.cpp png/png_rows.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
