#pragma once

#include <memory>
#include <string>

#include "pipeline/plugin.h"
#include "stages/core/operation.h"

namespace pipeline {

// A plugin's filter as the middle of a pass. It gets bare floats, so a plugin need not know of instructions.
class FilterOperation final : public Operation {
 public:
  FilterOperation(Shape input, std::shared_ptr<const plugin::Filter> filter, std::string name)
      : shape_(input), filter_(std::move(filter)), name_(std::move(name)) {}

  Shape output_shape() const override { return shape_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  bool is_volumetric() const override { return true; }

  // The plain form may read the whole input and the fast one only what reach() claims, so that `check
  // --against cpu` finds a reach that is too short.
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  plugin::Work work_for(const Operands& operands, RowRange rows, RowRange input_rows) const;
  void run_strips(const Operands& operands, CpuContext& context, bool limits_input) const;

  Shape shape_;
  std::shared_ptr<const plugin::Filter> filter_;
  std::string name_;
};

}  // namespace pipeline
