pipeline_library(array SOURCES array.cpp conversion.cpp PUBLIC pipeline_codec PRIVATE pipeline_support)
set_source_files_properties(conversion.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
