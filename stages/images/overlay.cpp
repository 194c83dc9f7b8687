// Stages that lay a small picture or some text over the image.

#include <algorithm>
#include <optional>

#include "runner/base/file.h"
#include "runner/base/output_template.h"
#include "runner/base/usage_error.h"
#include "stages/core/placed_stage.h"
#include "stages/cpu/stencil.h"
#include "stages/families.h"
#include "stages/images/font.h"
#include "stages/images/lettering.h"
#include "stages/images/operand.h"

namespace pipeline {
namespace {

class Lettering final : public Operation {
 public:
  Lettering(Font::Coverage coverage, const Pixel& colour, int channels)
      : coverage_(std::move(coverage)), colour_(colour), channels_(channels) {}

  Shape output_shape() const override { return {coverage_.width, coverage_.height, channels_}; }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override { return {0, 1}; }
  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, LetteringKernel{coverage_.values.data(), coverage_.width, colour_});
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context,
                LetteringKernel{context.upload(coverage_.values), coverage_.width, colour_});
  }

 private:
  Font::Coverage coverage_;
  Pixel colour_;
  int channels_;
};

template <typename Derived>
class LaidOver : public PlacedStage {
 public:
  std::shared_ptr<const Stage> within(const PixelBox& display_window) const override {
    auto stage = std::make_shared<Derived>(static_cast<const Derived&>(*this));
    stage->display_window_ = display_window;
    return stage;
  }

  Subject subject() const override { return Subject::main_layer; }

 protected:
  static constexpr std::size_t kBottomLeft = 6;
  static constexpr std::size_t kBottomRight = 8;

  void declare_place(Parameters& parameters) {
    parameters.choice(
        "position", position_,
        {"top-left", "top", "top-right", "left", "center", "right", "bottom-left", "bottom", "bottom-right"},
        "Where in the image it goes.");
    parameters
        .add("margin", margin_,
             "Pixels between it and the edge, or [x, y]. By default 2% of the shorter side.")
        .range(-kLargestSide, kLargestSide)
        .at_most(2);
  }

  void declare_opacity(Parameters& parameters) {
    parameters.add("opacity", opacity_, "1 hides what is below.").as(ParameterKind::intensity).range(0, 1);
  }

  int column() const { return static_cast<int>(position_ % 3); }

  PixelBox shown(const Lowering& lowering) const {
    return display_window_.value_or(
        PixelBox{0, 0, lowering.format().shape.width, lowering.format().shape.height});
  }

  // `top` is premultiplied.
  void lay_over(Lowering& lowering, const Lowering::Named& top) const {
    const PixelBox size = shown(lowering);
    if (lowering.format().shape.is_volume())
      throw StageError("it works on pictures and matrices, not on volumes");
    const auto place = [&](int side, int room, std::size_t axis) {
      const int margin = margin_.empty() ? std::min(size.width, size.height) / 50 : entry_for(margin_, axis);
      return side == 1 ? room / 2 : (side == 0 ? margin : room - margin);
    };
    lowering.weighted_by_alpha([&] {
      CombineStep step = step_with(lowering, CombineStep::Kind::over, top);
      if (lowering.format().alpha != Alpha::none) ++step.channels;
      step.factor = static_cast<float>(opacity_);
      step.x = size.x + place(column(), size.width - top.format.shape.width, 0);
      step.y = size.y + place(static_cast<int>(position_ / 3), size.height - top.format.shape.height, 1);
      lowering.combine(step, {top.image}, {});
    });
    if (top.format.shape.width > size.width || top.format.shape.height > size.height)
      lowering.note(top.label + " is larger than the image, and is cut off");
  }

 private:
  friend Derived;
  explicit LaidOver(std::size_t position) : position_(position) {}

  std::size_t position_;
  std::vector<int> margin_;
  double opacity_ = 1;
  std::optional<PixelBox> display_window_;
};

class Overlay final : public LaidOver<Overlay> {
 public:
  Overlay() : LaidOver(kBottomRight) {}

  void declare(Parameters& parameters) override {
    parameters.add("image", image_, "A named image.").required();
    declare_place(parameters);
    declare_opacity(parameters);
  }

  std::vector<std::string> images_read() const override { return {image_}; }
  void lower(Lowering& lowering) const override {
    lay_over(lowering, lowering.named(image_, Alpha::premultiplied));
  }

 private:
  std::string image_;
};

class Text final : public LaidOver<Text> {
 public:
  Text() : LaidOver(kBottomLeft) {}

  void declare(Parameters& parameters) override {
    parameters
        .add("text", text_,
             "It may have several lines, and the fields of an output's name, such as `{frame:04}`.")
        .required();
    parameters
        .add("size", size_,
             "The font's size in pixels. By default a 30th of the shorter side, and at least 12.")
        .range(1, 4096);
    declare_place(parameters);
    declare_channel_values(parameters, "color", color_, "A grey, or [r, g, b].");
    parameters.add("font", font_file_, "A TrueType or OpenType file. By default DejaVu Sans.")
        .as(ParameterKind::input_file);
    declare_opacity(parameters);
  }

  void prepare() override {
    try {
      template_.emplace(text_, OutputTemplate::Use::text);
    } catch (const SyntaxError& error) {
      throw ParameterError("text", error.what());
    }
    try {
      std::string bytes = font_file_.empty() ? "" : read_file(font_file_);
      if (bytes.empty() && !font_file_.empty()) throw std::runtime_error("it is empty");
      font_ = std::make_shared<Font>(std::move(bytes));
    } catch (const std::runtime_error& error) {
      throw ParameterError("font", "cannot use " + font_file_ + ": " + error.what());
    }
  }

  void lower(Lowering& lowering) const override {
    const PixelBox image = shown(lowering);
    const std::string text =
        template_.value().expand(lowering.frame_name().file, lowering.frame_name().number);
    Font::Coverage coverage =
        font_->draw(text, size_.value_or(std::max(std::min(image.width, image.height) / 30, 12)), column());
    if (coverage.lacks_letters) lowering.note("the font lacks some of the letters; name another with `font`");
    Pixel colour;
    std::ranges::copy(color_, colour.v);
    const auto colours = static_cast<int>(color_.size());
    colour[colours] = 1;
    const auto lettering = std::make_shared<Lettering>(std::move(coverage), colour, colours + 1);
    lay_over(lowering, {lowering.compute(lettering, {}),
                        {lettering->output_shape(), PixelType::float32, Alpha::premultiplied},
                        "the text"});
  }

 private:
  std::string text_;
  std::optional<int> size_;
  Numbers color_{1};
  std::string font_file_;
  std::optional<OutputTemplate> template_;
  std::shared_ptr<Font> font_;
};

}  // namespace

void add_overlay_stages(Registry& registry) {
  registry.add<Overlay>(
      {.name = "overlay",
       .summary = "Lays a named image, such as a logo, over the image.",
       .details =
           "It keeps its own size, and its alpha says how much it covers. Its colours are not converted.",
       .example = {{"image", std::string("logo")}, {"opacity", 0.8}},
       .yields_to_plugins = true});
  registry.add<Text>({.name = "text",
                      .summary = "Writes text on the image, such as its name or its frame number.",
                      .details = "Letters run from left to right, one after the other, so scripts that join "
                                 "or reorder them come out wrong.",
                      .example = {{"text", std::string("{stem} {frame:04}")}, {"size", 24.0}},
                      .yields_to_plugins = true});
}

}  // namespace pipeline
