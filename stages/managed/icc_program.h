#pragma once

#include <cstdint>
#include <span>

#include "stages/managed/color_program.h"
#include "stages/profiles/icc_profile.h"

namespace pipeline {

// 1 for grey, 4 for CMYK, 3 for RGB and Lab, and otherwise 0.
int channels_of_profile(const IccProfile& profile);

// Grey is three equal channels on either side. It may change both profiles. Throws StageError.
ColorProgram translate(const IccProfile& from, const IccProfile& to, cmsUInt32Number intent,
                       bool compensates_black);

}  // namespace pipeline
