#include "stages/color/channels.h"

#include <utility>

#include "stages/families.h"

namespace pipeline {

Parameter& declare_channel_values(Parameters& parameters, std::string name, Numbers& values,
                                  std::string help) {
  Parameter& parameter = parameters.add(name, values, std::move(help))
                             .as(ParameterKind::intensities)
                             .range(-kLargestIntensity, kLargestIntensity)
                             .at_most(3);
  parameter.assign = [name = std::move(name), &values](const Value& value) {
    values = std::get<Numbers>(value);
    if (values.size() == 2) throw ParameterError(name, "give one value, or three for red, green and blue");
  };
  return parameter;
}

void need_rgb(Lowering& lowering) {
  if (lowering.colours() >= 3) return;
  if (lowering.colours() == 2 || lowering.format().shape.channels > 2)
    throw StageError("the channels are neither grey nor RGB");
  lowering.map({.opcode = Opcode::spread_to_rgb});
}

void forget_linearity(Lowering& lowering) {
  ColorTag color = lowering.color();
  if (color.transfer == "linear") color.transfer.clear();
  lowering.set_color(std::move(color));
}

Pixel per_channel(Lowering& lowering, const Numbers& values) {
  if (values.size() > 1) {
    need_rgb(lowering);
    if (lowering.colours() > 3) throw StageError("three values are too few for its channels");
  }
  Pixel pixel;
  for (int c = 0; c < kGroup; ++c) pixel[c] = static_cast<float>(entry_for(values, c % 3));
  return pixel;
}

}  // namespace pipeline
