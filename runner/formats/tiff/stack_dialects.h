#pragma once

// How ImageJ, OME and tifffile each spell a stack's axes. The readers throw IoError.

#include "runner/formats/tiff/stack_layout.h"

namespace pipeline {

bool imagej_names_axes(std::string_view description);
StackLayout read_imagej_layout(const Metadata& metadata, const TiffPage& page, std::size_t pages);
void read_imagej_calibration(const Metadata& metadata, Calibration& calibration);
// Also the labels, look-up tables and display ranges among the fields.
void follow_imagej_axes(Metadata& metadata, const AxisEdit& edit, Lost& lost);

bool ome_names_axes(std::string_view xml);
StackLayout read_ome_layout(std::string_view xml, const TiffPage& page, std::size_t pages,
                            std::string_view file_name);
void read_ome_calibration(std::string_view xml, Calibration& calibration);
void follow_ome_axes(std::string& xml, const AxisEdit& edit, Lost& lost);
std::string make_ome_description(const StackLayout& layout, const ImageFormat& page,
                                 const Calibration& calibration);

bool shape_names_axes(std::string_view json);
StackLayout read_shape_layout(std::string_view json, const TiffPage& page, std::size_t pages);
// `json` may be empty.
void follow_shape_axes(std::string& json, const AxisEdit& edit);

}  // namespace pipeline
