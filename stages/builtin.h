#pragma once

#include "stages/core/registry.h"

namespace pipeline {

// The stages that ship with the program.
Registry builtin_stages();

}  // namespace pipeline
