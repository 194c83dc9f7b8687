#pragma once

#include <string>
#include <vector>

#include "runner/batch/config/values.h"

// What -s and --sweep do to a config's stages. All of it throws UsageError.
namespace pipeline {

// One list of them all. Each text is a stage, or a list of stages.
NodePtr stages_from_flags(const std::vector<std::string>& texts, const DocumentLimits& limits);

// Whether ${name} stands anywhere below `root`.
bool uses_variable(const Node& root, const std::string& name);

class SweptParameter {
 public:
  // `name` is PARAMETER or STAGE.PARAMETER.
  SweptParameter(std::string name, NodePtr value) : name_(std::move(name)), value_(std::move(value)) {}

  // For each stage in turn.
  void apply(const std::string& stage, const Parameters& parameters, Arguments& arguments);
  void check_found() const;

 private:
  std::string name_;
  NodePtr value_;
  std::string found_in_;
  std::vector<std::string> others_;
};

}  // namespace pipeline
