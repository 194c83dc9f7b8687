pipeline_library(naming SOURCES frame_range.cpp input_pattern.cpp output_template.cpp PUBLIC pipeline_support)
