#pragma once

// Runs stages on pictures in memory.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "runner/chain/backend.h"
#include "stages/core/registry.h"
#include "tests/support/run_now.h"

namespace pipeline::testing {

using Values = std::vector<std::pair<std::string, Value>>;
using Chain = std::vector<NamedStage>;

HostPool& pool();
const Registry& registry();

// Uniform samples; alpha stays above 0.2.
Picture random_picture(const ImageFormat& format, std::uint32_t seed);

// Every sample as an intensity.
std::vector<float> intensities(const Picture& picture);

// With the random images that the stages name: `other` and `flat` are like the input, `matte` is grey, and
// `logo` is small.
FrameDescription with_partners(const ImageFormat& input, const Chain& chain);

// For a chain whose first stage reads neighbouring frames.
PlanOptions with_all_neighbours(const Chain& chain);

// One output, of `type` and with the input's kind of alpha; after a stage that only observes, its last side
// output.
Plan plan_for(const ImageFormat& input, const Chain& chain, PixelType type, const PlanOptions& options = {});

// A temporal chain gets three random neighbours.
// Throws StageError when the chain does not suit the picture, and std::runtime_error when the job fails.
Picture run(Backend& backend, const Picture& input, const Chain& chain, PixelType type,
            const PlanOptions& options = {});

// Relative above 1, and infinite for another format or a NaN. Straight colours count by their alpha.
double largest_difference(const Picture& a, const Picture& b);

double root_mean_square_difference(const Picture& a, const Picture& b);

// One level of an 8-bit picture, the rounding of a half, and otherwise 1e-4.
double tolerance_for(PixelType type);

// To tolerance_for() each sample; but to 55 dB for a stage that makes choices, which a rounding can tip, and
// to one 8-bit level for `denoise`, and to half of one for `colorspace`.
bool agree(const NamedStage& stage, const Picture& a, const Picture& b);

}  // namespace pipeline::testing
