#pragma once

#include <memory>
#include <string>

#include "pipeline/plugin.h"
#include "runner/batch/config/plugin_stage.h"

namespace pipeline {

// Throws std::invalid_argument unless a config could spell it.
void check_plugin_name(const std::string& name);

// A plugin's filter as a stage. declare() throws std::invalid_argument at a parameter that makes no sense.
class FilterStage final : public PluginStage {
 public:
  FilterStage(std::shared_ptr<plugin::Filter> filter, std::string name, std::uint64_t code_hash)
      : filter_(std::move(filter)), name_(std::move(name)), code_hash_(code_hash) {}

  void declare(Parameters& parameters) override;
  void prepare() override;
  void lower(Lowering& lowering) const override;
  std::uint64_t code_hash() const override { return code_hash_; }

 private:
  std::shared_ptr<plugin::Filter> filter_;
  std::string name_;
  std::uint64_t code_hash_;
};

}  // namespace pipeline
