#pragma once

#include <memory>

#include "stages/core/stage.h"

namespace pipeline {

// `nlm` with its defaults, ready to lower.
std::unique_ptr<Stage> make_nlm_stage();

}  // namespace pipeline
