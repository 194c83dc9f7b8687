// Stages that multiply or divide the colours by alpha.

#include "stages/core/lowering.h"
#include "stages/families.h"

namespace pipeline {
namespace {

template <Opcode kOpcode>
class AlphaStage final : public Stage {
 public:
  void declare(Parameters& /*parameters*/) override {}
  Subject subject() const override { return Subject::main_layer; }
  void lower(Lowering& lowering) const override {
    if (lowering.format().alpha != Alpha::none) lowering.map({.opcode = kOpcode});
  }
};

}  // namespace

void add_alpha_stages(Registry& registry) {
  registry.add<AlphaStage<Opcode::premultiply>>(
      {.name = "premultiply",
       .summary = "Multiplies the colours by alpha.",
       .details = "Filters and outputs convert alpha by themselves. Use this pair around colour stages on a "
                  "render, or "
                  "to store colours in the other way than a format's own. An output stores what one of the "
                  "two leaves, unless the other has undone it.",
       .yields_to_plugins = true});
  registry.add<AlphaStage<Opcode::unpremultiply>>(
      {.name = "unpremultiply",
       .summary = "Divides the colours by alpha.",
       .details = "Where alpha is 0 the colours stay. See [premultiply](#premultiply).",
       .yields_to_plugins = true});
}

}  // namespace pipeline
