#include "stages/core/lowering.h"
#include "stages/deinterlace/deinterlace_kernel.h"
#include "stages/families.h"
#include "stages/shared/kernel_operation.h"

namespace pipeline {
namespace {

class Deinterlace final : public Stage {
 public:
  void declare(Parameters& parameters) override {
    parameters.choice("order", order_, {"auto", "top", "bottom"},
                      "The field that comes first; `auto` is what the video says.");
  }

  int frames_each_way() const override { return 1; }

  void lower(Lowering& lowering) const override {
    const FieldOrder found = lowering.field_order();
    if (found == FieldOrder::mixed)
      throw StageError("an earlier stage has blended the two fields; put `deinterlace` before it");
    if (order_ == Order::automatic && found == FieldOrder::progressive) {
      lowering.note("frames that are marked as progressive are left alone; `order` overrules the mark");
      return;
    }
    if (order_ == Order::automatic && found == FieldOrder::unknown)
      lowering.note(
          "the input does not say which field comes first, so it is the top one; `order` sets that");
    const bool is_bottom_first =
        order_ == Order::automatic ? found == FieldOrder::bottom_first : order_ == Order::bottom;
    lowering.weighted_by_alpha([&] {
      const std::vector<Lowering::Held> others = lowering.neighbours();
      const DeinterlaceKernel kernel{.kept_parity = is_bottom_first ? 1 : 0,
                                     .other_count = static_cast<int>(others.size())};
      lowering.apply(std::make_shared<KernelOperation<DeinterlaceKernel>>(lowering.format().shape, kernel),
                     others);
    });
    lowering.set_field_order(FieldOrder::progressive);
  }

 private:
  enum class Order : std::uint8_t { automatic, top, bottom };

  Order order_ = Order::automatic;
};

}  // namespace

void add_deinterlace_stage(Registry& registry) {
  registry.add<Deinterlace>(
      {"deinterlace",
       "Makes a whole frame from each interlaced one, without combs at moving edges.",
       "It keeps the first field and the frame rate. Still parts keep both fields, and so all their detail. "
       "The method is that of FFmpeg's `bwdif`, and reads one frame on each side. Put it first in the chain.",
       {{"order", std::string("top")}}});
}

}  // namespace pipeline
