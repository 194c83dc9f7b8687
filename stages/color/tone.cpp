// Stages that change each colour channel on its own.

#include <algorithm>
#include <cmath>

#include "stages/color/channels.h"
#include "stages/families.h"

namespace pipeline {
namespace {

template <typename Function>
Numbers each_channel(std::size_t count, const Function& function) {
  Numbers values;
  for (std::size_t c = 0; c < count; ++c) values.push_back(function(c));
  return values;
}

void map_affine(Lowering& lowering, const Numbers& factors, const Numbers& offsets) {
  const auto is = [](const Numbers& values, double value) {
    return std::ranges::count(values, value) == std::ssize(values);
  };
  if (is(factors, 1) && is(offsets, 0)) return;
  Instruction instruction{.opcode = Opcode::affine};
  std::ranges::copy(per_channel(lowering, factors).v, instruction.k);
  std::ranges::copy(per_channel(lowering, offsets).v, instruction.k + kGroup);
  lowering.map(instruction);
}

void map_gamma(Lowering& lowering, const Numbers& gammas) {
  if (gammas == Numbers{1}) return;
  Instruction instruction{.opcode = Opcode::power};
  std::ranges::copy(
      per_channel(lowering, each_channel(gammas.size(), [&](std::size_t c) { return 1 / gammas[c]; })).v,
      instruction.k);
  lowering.map(instruction);
}

Parameter& declare_gamma(Parameters& parameters, Numbers& gamma) {
  return declare_channel_values(parameters, "gamma", gamma,
                                "Above 1 brightens the mid-tones. One value, or [r, g, b].")
      .range(0.01, 100);
}

Parameter& declare_intensity(Parameters& parameters, const char* name, double& value, const char* help) {
  return parameters.add(name, value, help)
      .as(ParameterKind::intensity)
      .range(-kLargestIntensity, kLargestIntensity);
}

class Exposure final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    declare_channel_values(parameters, "stops", stops_,
                           "Each stop doubles the values. One value, or [r, g, b].")
        .required()
        .range(-40, 40);
  }
  void lower(Lowering& lowering) const override {
    map_affine(lowering, each_channel(stops_.size(), [&](std::size_t c) { return std::exp2(stops_[c]); }),
               {0});
  }

 private:
  Numbers stops_;
};

class Gamma final : public ColorStage {
 public:
  void declare(Parameters& parameters) override { declare_gamma(parameters, gamma_).required(); }
  void lower(Lowering& lowering) const override {
    forget_linearity(lowering);
    map_gamma(lowering, gamma_);
  }

 private:
  Numbers gamma_;
};

class Levels final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    declare_channel_values(parameters, "black", black_,
                           "The value that becomes `out_black`. One value, or [r, g, b].");
    declare_channel_values(parameters, "white", white_,
                           "The value that becomes `out_white`. One value, or [r, g, b].");
    declare_gamma(parameters, gamma_);
    declare_channel_values(parameters, "out_black", out_black_, "One value, or [r, g, b].");
    declare_channel_values(parameters, "out_white", out_white_, "One value, or [r, g, b].");
  }

  void prepare() override {
    const Numbers spans = spans_between(black_, white_);
    if (std::ranges::any_of(spans, [](double span) { return std::abs(span) < 1e-12; }))
      throw ParameterError("white", "`white` must differ from `black`");
    factors_ = each_channel(spans.size(), [&](std::size_t c) { return 1 / spans[c]; });
    offsets_ = each_channel(spans.size(), [&](std::size_t c) { return -entry_for(black_, c) / spans[c]; });
  }

  void lower(Lowering& lowering) const override {
    map_affine(lowering, factors_, offsets_);
    map_gamma(lowering, gamma_);
    map_affine(lowering, spans_between(out_black_, out_white_), out_black_);
  }

 private:
  static Numbers spans_between(const Numbers& low, const Numbers& high) {
    return each_channel(std::max(low.size(), high.size()),
                        [&](std::size_t c) { return entry_for(high, c) - entry_for(low, c); });
  }

  Numbers black_{0};
  Numbers white_{1};
  Numbers gamma_{1};
  Numbers out_black_{0};
  Numbers out_white_{1};
  Numbers factors_;
  Numbers offsets_;
};

class Clamp final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    declare_intensity(parameters, "min", min_, "The least value to keep.");
    declare_intensity(parameters, "max", max_, "The greatest value to keep.");
  }
  void prepare() override {
    if (min_ > max_) throw ParameterError("min", "`min` is above `max`");
  }
  void lower(Lowering& lowering) const override {
    lowering.map({.opcode = Opcode::clamp, .k = {static_cast<float>(min_), static_cast<float>(max_)}});
  }

 private:
  double min_ = 0;
  double max_ = 1;
};

class Invert final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    declare_intensity(parameters, "white", white_, "The value that changes places with 0.");
  }
  void lower(Lowering& lowering) const override { map_affine(lowering, {-1}, {white_}); }

 private:
  double white_ = 1;
};

class Threshold final : public ColorStage {
 public:
  void declare(Parameters& parameters) override {
    declare_intensity(parameters, "level", level_, "Values above it become 1, and the others 0.");
  }
  void lower(Lowering& lowering) const override {
    // The margin keeps a stored 128 from passing 128/255 by a rounding error.
    lowering.map({.opcode = Opcode::threshold, .k = {static_cast<float>(level_ + std::abs(level_) * 2e-7)}});
  }

 private:
  double level_ = 0.5;
};

}  // namespace

void add_tone_stages(Registry& registry) {
  registry.add<Exposure>(
      {"exposure",
       "Multiplies by a power of two.",
       "It acts on the values as they are; put `transfer` around it to work in linear light.",
       {{"stops", Numbers{0.7}}}});
  registry.add<Gamma>({"gamma",
                       "Raises values to the power 1 / gamma.",
                       "Negative values pass unchanged.",
                       {{"gamma", Numbers{1.8}}}});
  registry.add<Levels>({"levels",
                        "Sets the black point, the white point and the mid-tones.",
                        "Maps `black`..`white` to 0..1, applies `gamma`, and maps that to "
                        "`out_black`..`out_white`. It does not clip.",
                        {{"black", Numbers{0.15}}, {"white", Numbers{0.8}}}});
  registry.add<Clamp>({"clamp", "Limits values to a range.", "", {{"min", 0.25}, {"max", 0.7}}});
  registry.add<Invert>({"invert", "The negative.", "", {}});
  registry.add<Threshold>({"threshold", "Makes each colour channel 0 or 1.", "", {{"level", 0.5}}});
}

}  // namespace pipeline
