#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "stages/core/stage.h"

namespace pipeline {

struct StageType {
  std::string name;
  std::string summary;  // One sentence.
  std::string details;  // The arithmetic and its edge cases, in Markdown; may be empty.
  // Values for a typical use. Help, the reference page and the tests that every stage must pass use them.
  std::vector<std::pair<std::string, Value>> example;
  std::function<std::unique_ptr<Stage>()> create;
  // Its name was free in an earlier release, so a plugin may have it already, and then takes its place.
  bool yields_to_plugins = false;
};

class Registry {
 public:
  template <typename S>
  void add(StageType type) {
    type.create = [] { return std::make_unique<S>(); };
    add(std::move(type));
  }
  // It takes the place of any stage of that name.
  void add(StageType type);

  const std::vector<StageType>& all() const { return types_; }
  const StageType* find(const std::string& name) const;

  // For values that are known to be valid; a config checks each against its Parameter and assigns it itself.
  NamedStage make(const std::string& name, const std::vector<std::pair<std::string, Value>>& values) const;

 private:
  std::vector<StageType> types_;
};

}  // namespace pipeline
