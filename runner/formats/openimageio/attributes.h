#pragma once

#include <OpenImageIO/imageio.h>

#include <optional>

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

// OpenImageIO's messages run over several lines, and repeat the file's name.
std::string tidy_message(std::string message, const std::string& path);

}  // namespace pipeline
