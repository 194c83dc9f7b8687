#pragma once

#include "stages/core/lowering.h"
#include "stages/shared/shift.h"

namespace pipeline::testing {

// Leaves a note, and reports the first sample of its image as "corner". The image stays as it is.
class ReportingStage final : public Stage {
 public:
  void declare(Parameters& /*parameters*/) override {}

  void lower(Lowering& lowering) const override {
    lowering.note("it has looked");
    lowering.measure(std::make_shared<Corner>(lowering.format().shape));
  }

 private:
  class Corner final : public Operation {
   public:
    explicit Corner(Shape shape) : copy_(shape) {}

    std::vector<std::string> reported_values() const override { return {"corner"}; }
    Shape output_shape() const override { return copy_.output_shape(); }
    RowRange rows_read(std::size_t source, RowRange rows) const override {
      return copy_.rows_read(source, rows);
    }
    void run_plain(const Operands& operands, CpuContext& context) const override {
      copy_.run_plain(operands, context);
    }
    void run_cpu(const Operands& operands, CpuContext& context) const override {
      copy_.run_cpu(operands, context);
    }
    void run_cuda(const Operands& operands, CudaContext& context) const override {
      copy_.run_cuda(operands, context);
    }

   private:
    Shift copy_;
  };
};

}  // namespace pipeline::testing
