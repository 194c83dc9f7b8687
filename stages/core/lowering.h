#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stages/core/color_tag.h"
#include "stages/core/combine_step.h"
#include "stages/core/field_order.h"
#include "stages/core/operation.h"
#include "stages/core/stage.h"

namespace pipeline {

// What a stage tells the planner. Each call acts on the image as the calls before it left it.
class Lowering {
 public:
  // An earlier image, for an operation with more than one source.
  enum class Held : std::uint32_t {};

  // A named image: its channels that have the names of the image's, or else its main layer.
  struct Named {
    Held image;
    ImageFormat format;
    std::string label;  // For a message.
    // Of a file's colours. It may be called once the plan runs.
    std::function<float()> mean;
  };

  // What an output template's fields stand for.
  struct FrameName {
    std::string file;
    std::int64_t number = 0;
  };

  virtual ~Lowering() = default;

  // The type is the file's own until something has changed its values.
  virtual const ImageFormat& format() const = 0;
  virtual const ColorTag& color() const = 0;
  // Says what the colours mean after this stage.
  virtual void set_color(ColorTag color) = 0;
  virtual FieldOrder field_order() const = 0;
  virtual void set_field_order(FieldOrder order) = 0;
  virtual const FrameName& frame_name() const = 0;
  // The type that the frame had before any stage.
  virtual PixelType input_type() const = 0;
  // Differs between the images of a run and between the stages of a chain.
  virtual std::uint64_t random_key() const = 0;
  // Whether some output has `rounding: truncate`.
  virtual bool truncates() const = 0;

  virtual void map(Instruction instruction) = 0;
  // The image is source 0, and `others` follow.
  virtual void apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) = 0;
  // Steps in a row share one pass. `others` are the step's other image and perhaps its second. `factor`, if
  // given, replaces the step's when the plan runs.
  virtual void combine(const CombineStep& step, const std::vector<Held>& others,
                       std::function<float()> factor) = 0;
  virtual Held hold() = 0;
  // Runs an operation on these sources, and leaves the image as it is.
  virtual Held compute(std::shared_ptr<const Operation> operation, const std::vector<Held>& sources) = 0;
  // The frames within Stage::frames_each_way() that exist, in order, as the stages before this one left them,
  // and weighted by alpha if the image is.
  virtual std::vector<Held> neighbours() = 0;
  virtual std::vector<int> neighbour_offsets() const = 0;
  // Runs an operation on the image and leaves the image as it is. See Operation::reported_values().
  virtual Held measure(std::shared_ptr<const Operation> operation) = 0;

  // Likewise, but only if the side output `name` is wanted, which is then the operation's result.
  virtual void offer(std::string_view name, std::shared_ptr<const Operation> operation) = 0;

  // `alpha` is the kind wanted of an image that has alpha; `none` takes it as it is.
  virtual Named named(const std::string& name, Alpha alpha) = 0;
  // These three are for Subject::whole_image.
  virtual void keep(const std::string& name) = 0;
  virtual void use(const std::string& name) = 0;
  virtual void choose_channels(const std::string& patterns) = 0;

  // Tells the user something about this image. It becomes one warning for the file, after the stage's name.
  virtual void note(std::string text) = 0;

  template <typename Op, typename... Arguments>
  void apply(Arguments&&... arguments) {
    apply(std::make_shared<Op>(format().shape, std::forward<Arguments>(arguments)...), {});
  }

  int colours() const {
    return format().alpha == Alpha::none ? format().shape.channels : format().alpha_channel();
  }

  // For stages that average neighbours: a transparent pixel must not lend its colour.
  template <typename Body>
  void weighted_by_alpha(const Body& body) {
    const bool straight = format().alpha == Alpha::straight;
    if (straight) map({.opcode = Opcode::premultiply});
    body();
    if (straight) map({.opcode = Opcode::unpremultiply});
  }
};

// A stage that reads neighbours.
class WindowStage : public Stage {
 public:
  bool changes_geometry() const override { return border_ == Border::valid; }

 protected:
  Border border_ = Border::clamp;
};

}  // namespace pipeline
