#pragma once

#include <memory>
#include <string>

#include "pipeline/plugin.h"
#include "stages/core/stage.h"

namespace pipeline {

// Throws std::invalid_argument unless a config could spell it.
void check_plugin_name(const std::string& name);

// A plugin's filter as a stage. declare() throws std::invalid_argument at a parameter that makes no sense.
class FilterStage final : public Stage {
 public:
  FilterStage(std::shared_ptr<plugin::Filter> filter, std::string name)
      : filter_(std::move(filter)), name_(std::move(name)) {}

  void declare(Parameters& parameters) override;
  void prepare() override;
  void lower(Lowering& lowering) const override;

 private:
  std::shared_ptr<plugin::Filter> filter_;
  std::string name_;
};

}  // namespace pipeline
