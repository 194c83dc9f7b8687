#include "runner/batch/config/lengths.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "stages/core/calibrated_stage.h"

namespace pipeline {
namespace {

using Spacing = std::array<double, 3>;

bool takes_units(std::string_view stage, std::string_view parameter) {
  if (parameter == "size")
    return stage == "box" || stage == "median" || stage == "erode" || stage == "dilate";
  return (parameter == "sigma" || parameter == "radius") &&
         (stage == "gaussian" || stage == "unsharp" || stage == "bilateral");
}

// Empty unless it is a number and a unit.
std::optional<Length> with_unit(const Node& node) {
  try {
    return parse_length(node.text);
  } catch (const SyntaxError& error) {
    node.reject(error.what());
  }
}

std::string text_of(const std::vector<Length>& lengths) {
  std::vector<std::string> parts;
  for (const Length& length : lengths) parts.push_back(length.text);
  return parts.size() == 1 ? parts.front() : "[" + join(parts, ", ") + "]";
}

double pixels_of(const Length& length, const Parameter& parameter, const Spacing& spacing, std::size_t axis) {
  if (length.metres == 0) return length.number;
  if (!(spacing.at(axis) > 0)) {
    throw StageError(
        fmt::format("`{}` is {}, and the file does not tell its spacing along {}; give it in pixels",
                    parameter.name, length.text, "xyz"[axis]));
  }
  double pixels = length.number * length.metres / spacing.at(axis);
  // A header's floats must not tip a side that is just even. It stays odd, so that the window has a centre.
  if (parameter.name == "size") pixels = 2 * std::floor(pixels / 2 + 1e-4) + 1;
  if (parameter.name == "radius") pixels = std::round(pixels);
  if (!(pixels >= parameter.minimum && pixels <= parameter.maximum)) {
    throw StageError(fmt::format("`{}` is {}, which is {:.4g} pixels here, and must be {}", parameter.name,
                                 length.text, pixels, describe_range(parameter)));
  }
  return pixels;
}

Value in_pixels_of(const std::vector<Length>& lengths, const Parameter& parameter, const Spacing& spacing,
                   bool is_volume) {
  const std::size_t axes = is_volume && lengths.size() != 2 ? 3 : 2;
  Numbers pixels;
  for (std::size_t axis = 0; axis < axes; ++axis)
    pixels.push_back(pixels_of(entry_for(lengths, axis), parameter, spacing, axis));
  if (takes_list(parameter)) return pixels;
  if (std::abs(pixels[0] - pixels[1]) > 0.01 * pixels[0])
    throw StageError(fmt::format("`{}` is one length, and the pixels are not square", parameter.name));
  return pixels.front();
}

class StageWithUnits final : public CalibratedStage {
 public:
  StageWithUnits(const StageType& type, std::unique_ptr<Stage> stand_in, std::vector<ResolvedValue> values,
                 PhysicalLengths::ByName lengths)
      : create_(type.create),
        stand_in_(std::move(stand_in)),
        values_(std::move(values)),
        lengths_(std::move(lengths)) {}

  void declare(Parameters& /*parameters*/) override {}
  void lower(Lowering& /*lowering*/) const override { throw std::logic_error("lengths were left in units"); }
  Subject subject() const override { return stand_in_->subject(); }
  bool changes_geometry() const override { return stand_in_->changes_geometry(); }

  std::shared_ptr<const Stage> in_pixels(const Spacing& spacing, bool is_volume) const override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const Stage>& stage = made_[{spacing, is_volume}];
    if (!stage) stage = make(spacing, is_volume);
    return stage;
  }

 private:
  std::shared_ptr<const Stage> make(const Spacing& spacing, bool is_volume) const {
    std::unique_ptr<Stage> stage = create_();
    Parameters parameters;
    stage->declare(parameters);
    try {
      for (const ResolvedValue& resolved : values_) {
        const Parameter* parameter = parameters.find(resolved.name);
        if (parameter == nullptr || !resolved.value) continue;
        const auto lengths = lengths_.find(resolved.name);
        parameter->assign(lengths == lengths_.end()
                              ? *resolved.value
                              : in_pixels_of(lengths->second, *parameter, spacing, is_volume));
      }
      stage->prepare();
    } catch (const ParameterError& error) {
      throw StageError(error.what());
    }
    return stage;
  }

  std::function<std::unique_ptr<Stage>()> create_;
  std::unique_ptr<Stage> stand_in_;
  std::vector<ResolvedValue> values_;
  PhysicalLengths::ByName lengths_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<Spacing, bool>, std::shared_ptr<const Stage>> made_;
};

}  // namespace

PhysicalLengths::PhysicalLengths(const std::string& stage, const Parameters& parameters,
                                 Arguments& arguments) {
  for (auto& [name, node] : arguments) {
    const std::vector<NodePtr> items = node->kind == Node::Kind::list ? node->items : std::vector{node};
    const Parameter& parameter = *parameters.find(name);
    const bool is_numeric =
        parameter.kind == ParameterKind::integer || parameter.kind == ParameterKind::number ||
        parameter.kind == ParameterKind::integers || parameter.kind == ParameterKind::numbers;
    if (!is_numeric ||
        std::ranges::none_of(items, [](const NodePtr& item) { return with_unit(*item).has_value(); }))
      continue;
    if (!takes_units(stage, name)) node->reject(fmt::format("{} of {} takes no unit of length", name, stage));

    Node stand_in = *node;
    stand_in.text = "1";
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::optional<Length> length = with_unit(*items[i]);
      if (length && !stand_in.items.empty()) stand_in.items[i] = flag_value(name, "1");
      lengths_[name].push_back(
          length.value_or(Length{parse_ratio(items[i]->text).value_or(0), 0, items[i]->text}));
    }
    node = std::make_shared<Node>(std::move(stand_in));
  }
}

std::string PhysicalLengths::restore(std::vector<ResolvedValue>& values) const {
  std::string recipe;
  for (const auto& [name, lengths] : lengths_) {
    std::ranges::find(values, name, &ResolvedValue::name)->value = text_of(lengths);
    for (const Length& length : lengths)
      recipe += fmt::format(" {}={}*{}", name, length.number, length.metres);
  }
  return recipe;
}

std::unique_ptr<Stage> PhysicalLengths::calibrate(const StageType& type, std::unique_ptr<Stage> stand_in,
                                                  std::vector<ResolvedValue> values) const {
  return std::make_unique<StageWithUnits>(type, std::move(stand_in), std::move(values), lengths_);
}

}  // namespace pipeline
