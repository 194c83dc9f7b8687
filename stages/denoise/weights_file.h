#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stages/denoise/network.h"

namespace pipeline {

// As a config and a weights file spell them, in the order of Network::Profile.
inline const std::vector<std::string> kProfileNames{"fast", "quality", "frames"};

// From the bytes of a safetensors file that training/export.py wrote. Throws std::runtime_error with the
// cause. A file need not hold Profile::frames, and then gives the released one.
std::shared_ptr<const Network> parse_weights(std::string_view file, Network::Profile profile);

// The set that is in the program. Users keep goldens, so better weights will take another name.
inline constexpr const char* kReleasedWeights = "v1";
std::shared_ptr<const Network> released_network(Network::Profile profile);

}  // namespace pipeline
