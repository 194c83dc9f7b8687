#include "stages/core/lowering.h"
#include "stages/cpu/stencil.h"
#include "stages/families.h"
#include "stages/statistics/projection_kernel.h"

namespace pipeline {
namespace {

class Projection final : public Operation {
 public:
  Projection(Shape input, ProjectionStage::Method method) : kernel_{method, input} {}

  Shape output_shape() const override {
    return {kernel_.input.width, kernel_.input.height, kernel_.input.channels};
  }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override {
    return {0, kernel_.input.rows()};
  }
  bool is_volumetric() const override { return true; }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_);
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  ProjectionKernel kernel_;
};

class Project final : public ProjectionStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.choice("method", method_, {"max", "mean", "median", "min", "sum"},
                      "What becomes of the values along the axis.");
    parameters.choice("axis", axis_, {"z", "t"}, "The axis to reduce: depth or time.");
  }

  void lower(Lowering& lowering) const override {
    if (axis_ == Along::t)
      throw StageError("`axis: t` takes a hyperstack or a 4-D file with several time points");
    if (lowering.format().shape.is_volume()) return lowering.apply<Projection>(method_);
    lowering.note("there is only one slice, so nothing changes; `axis: t` reduces the time of a stack");
  }
};

}  // namespace

void add_project_stage(Registry& registry) {
  registry.add<Project>(
      {.name = "project",
       .summary = "Reduces a stack or a volume along z or time, as in a maximum projection.",
       .details =
           "Of an even count, `median` takes the mean of the middle two. A `sum` is written as `float` "
           "unless `type` says otherwise. See [Projections](microscopy.md#projections).",
       .example = {{"method", std::string("max")}},
       .yields_to_plugins = true});
}

}  // namespace pipeline
