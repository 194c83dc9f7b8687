#pragma once

#include <string>

#include "stages/core/registry.h"

// What a config may hold, for people and for programs. `save` appears as a stage.
namespace pipeline {

// One line a stage; or, given a name, that stage's parameters and an example. Throws UsageError.
std::string stages_text(const Registry& registry, const std::string& name);
std::string stages_json(const Registry& registry, const std::string& name);

// JSON Schema, draft 7.
std::string config_schema(const Registry& registry);

}  // namespace pipeline
