#pragma once

#include <vector>

#include "stages/core/stage.h"

namespace pipeline {

// The network of `denoise` needs no estimate of the noise, so it makes one only for a run that reports it.
// The results stay the same.
void report_noise_of_denoise(std::vector<NamedStage>& stages);

}  // namespace pipeline
