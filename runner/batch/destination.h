#pragma once

#include <cstdint>
#include <string>

#include "runner/base/output_template.h"
#include "runner/batch/config/config.h"
#include "runner/batch/discovery.h"

namespace pipeline {

// Where one output of the config goes: a fixed folder, and a template for the rest.
class Destination {
 public:
  // Throws UsageError.
  explicit Destination(const Output& output);

  // The config names no output: each file's own path stands for it.
  bool is_unset() const { return unset_; }
  bool is_standard_output() const { return is_standard_output_; }
  bool is_table() const { return is_table_; }
  bool is_single_file() const { return !names_.has_fields(); }
  bool uses_frame() const { return names_.uses_frame(); }
  bool uses_name() const { return names_.uses_name(); }
  const std::string& folder() const { return folder_; }
  // The same for every run that writes these names into this folder.
  std::uint64_t rule() const { return rule_; }

  std::string name_for(const Input& input) const {
    return names_.expand(input.name, input.frame.value_or(0));
  }
  std::string path_for(const Input& input) const;

 private:
  bool unset_;
  bool is_standard_output_;
  bool is_table_;
  std::string folder_;
  OutputTemplate names_{"{dir}/{name}"};
  std::uint64_t rule_ = 0;
};

}  // namespace pipeline
