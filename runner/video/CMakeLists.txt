find_package(PkgConfig REQUIRED)
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET GLOBAL libavcodec>=59.37 libavformat libavutil libswresample libswscale)

pipeline_library(video
  SOURCES converters.cpp demuxer.cpp ffmpeg.cpp frames.cpp other_streams.cpp storage.cpp video_reader.cpp
          video_writer.cpp
  PUBLIC pipeline_io
  PRIVATE pipeline_support PkgConfig::ffmpeg)
