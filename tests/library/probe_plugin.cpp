// A plugin that can do each thing that the interface allows, and each that it must survive.

#include <pipeline/plugin.h>

#include <cstdlib>
#include <stdexcept>

#ifdef LATER_VERSION

extern "C" int pipeline_plugin_version() { return pipeline::plugin::kInterfaceVersion + 1; }
extern "C" void pipeline_plugin_stages() { std::abort(); }

#else

namespace {

// Takes each sample from `step` further along one axis, times `gain`.
class Probe final : public pipeline::plugin::Filter {
 public:
  void declare(pipeline::plugin::Parameters& parameters) override {
    static constexpr const char* kAxes[] = {"x", "y", "z", nullptr};
    parameters.integer("step", step_, -100, 100, "How far to look.");
    parameters.choice("axis", axis_, kAxes, "Which way.");
    parameters.number("gain", gain_, -10, 10, "A factor.");
    parameters.flag("honest", is_honest_, "Whether it admits to its reach.");
    parameters.flag("fail", fails_, "Whether it throws.");
  }

  void prepare() override {
    if (gain_ == 0) throw std::invalid_argument("a gain of 0 leaves nothing");
  }

  int reach() const override { return is_honest_ ? std::abs(step_) : 0; }
  bool takes_volumes() const override { return true; }

  void run_cpu(const pipeline::plugin::Work& work) const override {
    if (fails_) throw std::runtime_error("the probe gave up");
    const auto along = [this](int axis) { return axis == axis_ ? step_ : 0; };
    for (std::size_t i = 0; i < work.size(); ++i) {
      const auto [x, y, z, channel] = work.position(i);
      work.output[i] = static_cast<float>(gain_) * work.at(x + along(0), y + along(1), z + along(2), channel);
    }
  }

 private:
  int step_ = 1;
  int axis_ = 0;
  double gain_ = 1;
  bool is_honest_ = true;
  bool fails_ = false;
};

}  // namespace

PIPELINE_PLUGIN(catalog) { catalog.add<Probe>(STAGE_NAME, "Moves the image."); }

#endif
