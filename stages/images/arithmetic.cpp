// Stages that combine the image with a named one, pixel by pixel.

#include <cmath>

#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "stages/families.h"
#include "stages/images/mean.h"
#include "stages/images/operand.h"
#include "stages/shared/named_operand.h"

namespace pipeline {
namespace {

using Kind = CombineStep::Kind;

template <Kind kKind>
class Arithmetic final : public Stage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("image", image_, "A named image, a number, or [r, g, b].").at_most(3).required();
    if (kKind == Kind::divide)
      parameters.add("normalize", normalize_,
                     "Divide by the image over its mean, which keeps the brightness.");
  }

  void prepare() override {
    for (const std::string_view part : split(image_, ',')) {
      const auto number = parse_ratio(part);
      if (!number && image_.find(',') == std::string::npos) return;
      if (!number || !(std::abs(*number) <= kLargestIntensity))
        throw ParameterError("image", in_quotes(trim(part)) + " is not a number within 1e12");
      numbers_.push_back(*number);
    }
    if (numbers_.size() != 1 && numbers_.size() != 3)
      throw ParameterError("image", "give one number with a decimal point, or three for red, green and blue");
    if (normalize_) throw ParameterError("normalize", "it goes with an image, not with a number");
  }

  Subject subject() const override { return Subject::main_layer; }
  std::vector<std::string> images_read() const override {
    return numbers_.empty() ? std::vector{image_} : std::vector<std::string>();
  }

  void lower(Lowering& lowering) const override {
    if (!numbers_.empty()) return lower_numbers(lowering);
    const Lowering::Named other = operand_of_same_size(lowering, image_, Alpha::none);
    const CombineStep step = step_with(lowering, kKind, other);
    std::vector images{other.image};
    if (normalize_ && !other.mean)
      images.push_back(mean_of(lowering, other.image, other.format.shape, step.other_colours));
    lowering.combine(step, images, normalize_ ? other.mean : nullptr);
  }

 private:
  void lower_numbers(Lowering& lowering) const {
    const Pixel numbers = per_channel(lowering, numbers_);
    Instruction instruction{.opcode = Opcode::affine, .k = {1, 1, 1, 1}};
    for (int c = 0; c < kGroup; ++c) {
      if (kKind == Kind::add || kKind == Kind::subtract)
        instruction.k[kGroup + c] = kKind == Kind::add ? numbers[c] : -numbers[c];
      if (kKind == Kind::multiply) instruction.k[c] = numbers[c];
      if (kKind == Kind::divide) instruction.k[c] = numbers[c] == 0 ? 0 : 1 / numbers[c];
    }
    lowering.map(instruction);
  }

  std::string image_;
  Numbers numbers_;
  bool normalize_ = false;
};

class Blend final : public Stage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("image", image_, "A named image.").required();
    parameters.add("amount", amount_, "Its share of the result.").as(ParameterKind::intensity).range(0, 1);
  }

  Subject subject() const override { return Subject::main_layer; }
  std::vector<std::string> images_read() const override { return {image_}; }

  void lower(Lowering& lowering) const override {
    lowering.weighted_by_alpha([&] {
      const Lowering::Named other = operand_of_same_size(lowering, image_, Alpha::premultiplied);
      CombineStep step = step_with(lowering, Kind::blend, other);
      step.factor = static_cast<float>(amount_);
      if (lowering.format().alpha != Alpha::none) ++step.channels;
      lowering.combine(step, {other.image}, {});
    });
  }

 private:
  std::string image_;
  double amount_ = 0.5;
};

template <Kind kKind>
void add_arithmetic(Registry& registry, const char* name, const char* summary, const std::string& details) {
  registry.add<Arithmetic<kKind>>(
      {.name = name,
       .summary = summary,
       .details = details + "Alpha stays as it is. See [Named images](images.md).",
       .example = {{"image", std::string("other")}},
       .yields_to_plugins = true});
}

}  // namespace

void add_arithmetic_stages(Registry& registry) {
  add_arithmetic<Kind::add>(registry, "add", "Adds an image or a number.", "");
  add_arithmetic<Kind::subtract>(registry, "subtract",
                                 "Subtracts an image, such as a dark frame, or a number.", "");
  add_arithmetic<Kind::multiply>(registry, "multiply", "Multiplies by an image or a number.", "");
  add_arithmetic<Kind::divide>(
      registry, "divide", "Divides by an image, such as a flat, or by a number.",
      "Division by zero gives 0. The mean for `normalize` is of all the colours together. ");
  registry.add<Blend>({.name = "blend",
                       .summary = "Mixes the image with a named one.",
                       .details = "Alpha is mixed too, and weighs the colours.",
                       .example = {{"image", std::string("other")}, {"amount", 0.3}},
                       .yields_to_plugins = true});
}

}  // namespace pipeline
