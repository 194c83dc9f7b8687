#include "stages/core/image.h"

#include <array>

namespace pipeline {

std::string_view name_of(PixelType type) {
  constexpr std::array<std::string_view, 9> kNames{"uint8", "int8", "uint16", "int16", "uint32",
                                                   "int32", "half", "float",  "double"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string describe(const ImageFormat& format) {
  const Shape& shape = format.shape;
  std::string text = std::to_string(shape.width) + "x" + std::to_string(shape.height);
  if (shape.depth > 1) text += "x" + std::to_string(shape.depth);
  text += ", " + std::to_string(shape.channels) + (shape.channels == 1 ? " channel, " : " channels, ");
  return text.append(name_of(format.type));
}

}  // namespace pipeline
