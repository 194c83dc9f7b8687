#pragma once

#include <string>

#include "stages/core/lowering.h"

namespace pipeline {

// Declares intensities that are one for all colour channels, or [r, g, b].
Parameter& declare_channel_values(Parameters& parameters, std::string name, Numbers& values,
                                  std::string help);

// Makes a grey image RGB. Throws StageError for two colour channels.
void need_rgb(Lowering& lowering);

// For a stage whose curve may have made linear light fit for a display.
void forget_linearity(Lowering& lowering);

// A value for each channel of a group. Three values make a grey image RGB.
Pixel per_channel(Lowering& lowering, const Numbers& values);

}  // namespace pipeline
