#pragma once

#include <OpenImageIO/imageio.h>

#include <optional>

#include "stages/core/color_tag.h"
#include "stages/core/image.h"

// Shared by the files of the general route alone.
namespace pipeline {

struct Attributes {
  OIIO::ImageSpec spec;
};

inline OIIO::TypeDesc library_type(PixelType type) {
  using OIIO::TypeDesc;
  constexpr TypeDesc::BASETYPE kTypes[] = {TypeDesc::UINT8, TypeDesc::INT8,   TypeDesc::UINT16,
                                           TypeDesc::INT16, TypeDesc::UINT32, TypeDesc::INT32,
                                           TypeDesc::HALF,  TypeDesc::FLOAT,  TypeDesc::DOUBLE};
  return kTypes[static_cast<int>(type)];
}

inline std::optional<PixelType> pixel_type(OIIO::TypeDesc type) {
  for (int i = 0; i <= static_cast<int>(PixelType::float64); ++i) {
    if (library_type(static_cast<PixelType>(i)) == type) return static_cast<PixelType>(i);
  }
  return std::nullopt;
}

// They say how the source was encoded, and would steer the writer or be false of the new file. `name` is in
// lower case.
bool describes_encoding(std::string_view name);
// It says something about the picture that a user would miss.
bool is_descriptive(const OIIO::ParamValue& attribute, std::string_view format_name);
// It is reason enough to give a file an EXIF block.
bool makes_exif(const OIIO::ParamValue& attribute);

// What an OpenEXR header says of its colours, and the attributes that say it.
ColorTag exr_color(const OIIO::ImageSpec& spec);
void set_exr_color(const ColorTag& color, OIIO::ImageSpec& spec);

// OpenImageIO's messages run over several lines, and repeat the file's name.
std::string tidy_message(std::string message, const std::string& path);

}  // namespace pipeline
