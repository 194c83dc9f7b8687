#pragma once

#include <functional>

#include "tests/stages/harness.h"

namespace pipeline::testing {

struct StageCase {
  std::string label;
  NamedStage stage;
};

// Each stage of the registry with its example and with the values that take its other code paths, in each
// border mode that it has.
const std::vector<StageCase>& stage_cases();

// Calls check(stage, input) for each case at each size that the stage accepts. Pixel types and channel
// layouts take turns, `layouts` of them at a time.
void for_each_trial(const std::vector<Shape>& sizes, int layouts,
                    const std::function<void(const NamedStage&, const Picture&)>& check);

// Runs each case on a picture with the largest floats in it.
void check_stays_finite(Backend& backend);

void check_agreement(const NamedStage& stage, const Picture& a, const Picture& b);

// The stage between per-pixel stages of every kind that can fuse with it.
Chain surrounded(const NamedStage& stage);

}  // namespace pipeline::testing
