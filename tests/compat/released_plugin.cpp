#include <pipeline/plugin.h>

namespace {

// Adds a number to the sample on the right.
class Nudge final : public pipeline::plugin::Filter {
 public:
  void declare(pipeline::plugin::Parameters& parameters) override {
    parameters.intensity("by", by_, 0, 1, "What to add.");
  }

  int reach() const override { return 1; }

  void run_cpu(const pipeline::plugin::Work& work) const override {
    for (std::size_t i = 0; i < work.size(); ++i) {
      const auto [x, y, z, channel] = work.position(i);
      work.output[i] = work.at(x + 1, y, z, channel) + static_cast<float>(by_);
    }
  }

 private:
  double by_ = 0;
};

}  // namespace

PIPELINE_PLUGIN(catalog) { catalog.add<Nudge>("nudge", "Moves and brightens."); }
