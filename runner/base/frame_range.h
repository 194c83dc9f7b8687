#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

using FrameNumber = std::int64_t;

// "1-100", "1-100x2" (every second), "1-100y2" (all but those), "1,5,9-12". The frames come back ascending,
// each once. Throws SyntaxError, also for more than `max_frames`.
std::vector<FrameNumber> parse_frame_range(std::string_view text, std::size_t max_frames);

// Ascending frames as "1,5,9-12".
std::string describe_frames(const std::vector<FrameNumber>& frames);

}  // namespace pipeline
