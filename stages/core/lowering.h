#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stages/core/operation.h"
#include "stages/core/stage.h"

namespace pipeline {

// What a stage tells the planner. Each call acts on the image as the calls before it left it.
class Lowering {
 public:
  // An earlier image, for an operation with more than one source.
  enum class Held : std::uint32_t {};

  virtual ~Lowering() = default;

  // The type is the file's own until something has changed its values.
  virtual const ImageFormat& format() const = 0;
  // The type that the frame had before any stage.
  virtual PixelType input_type() const = 0;
  // Differs between the images of a run and between the stages of a chain.
  virtual std::uint64_t random_key() const = 0;
  // Whether some output has `rounding: truncate`.
  virtual bool truncates() const = 0;

  virtual void map(Instruction instruction) = 0;
  // The image is source 0, and `others` follow.
  virtual void apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) = 0;
  virtual Held hold() = 0;
  // The frames within Stage::frames_each_way() that exist, in order, as the stages before this one left them,
  // and weighted by alpha if the image is.
  virtual std::vector<Held> neighbours() = 0;
  // Runs an operation on the image and leaves the image as it is. See Operation::reported_values().
  virtual Held measure(std::shared_ptr<const Operation> operation) = 0;

  // Likewise, but only if the side output `name` is wanted, which is then the operation's result.
  virtual void offer(std::string_view name, std::shared_ptr<const Operation> operation) = 0;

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
