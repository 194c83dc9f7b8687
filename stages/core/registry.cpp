#include "stages/core/registry.h"

#include <algorithm>

namespace pipeline {

void Registry::add(StageType type) {
  std::erase_if(types_, [&](const StageType& each) { return each.name == type.name; });
  types_.push_back(std::move(type));
}

const StageType* Registry::find(const std::string& name) const {
  const auto found = std::ranges::find(types_, name, &StageType::name);
  return found == types_.end() ? nullptr : &*found;
}

NamedStage Registry::make(const std::string& name,
                          const std::vector<std::pair<std::string, Value>>& values) const {
  const StageType* type = find(name);
  if (type == nullptr) throw std::invalid_argument("no stage is named " + name);
  std::unique_ptr<Stage> stage = type->create();
  Parameters parameters;
  stage->declare(parameters);
  Scope scope;
  scope.declare(*stage, parameters);
  for (const auto& [key, value] : values) {
    const Parameter* parameter = parameters.find(key);
    if (parameter == nullptr) throw ParameterError(key, "no parameter is named " + key);
    parameter->assign(value);
  }
  stage->prepare();
  return {name, std::move(stage), parameters.side_outputs(), scope};
}

}  // namespace pipeline
