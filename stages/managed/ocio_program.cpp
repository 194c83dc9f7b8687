// Turns the operations of an OpenColorIO processor into our steps.

#include "stages/managed/ocio_program.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>
#include <sstream>

#include "stages/managed/aces2_setup.h"

namespace pipeline {
namespace {

using Kind = ColorStep::Kind;
using Transform = ocio::ConstTransformRcPtr;

// As the library's default processor does, it inverts a table once and not for each pixel.
// NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): these are flags.
const auto kOptimization =
    static_cast<ocio::OptimizationFlags>(ocio::OPTIMIZATION_LOSSLESS | ocio::OPTIMIZATION_LUT_INV_FAST);

ocio::ConstProcessorRcPtr processor_of(const Transform& transform) {
  return ocio::Config::CreateRaw()->getProcessor(transform);
}

ColorFunction function_of(const ocio::Processor& processor) {
  return [cpu = processor.getOptimizedCPUProcessor(kOptimization)](std::span<Color> colors) {
    ocio::PackedImageDesc image(colors.data(), std::ssize(colors), 1, 4);
    cpu->apply(image);
  };
}

bool is_forward(const ocio::Transform& transform) {
  return transform.getDirection() == ocio::TRANSFORM_DIR_FORWARD;
}

ColorStep step_of(Kind kind, std::initializer_list<double> values, bool mirrors = false) {
  ColorStep step{.kind = kind, .mirrors = mirrors};
  std::ranges::transform(values, step.k, [](double value) { return static_cast<float>(value); });
  return step;
}

std::optional<ColorStep> step_for(const ocio::MatrixTransform& matrix) {
  std::array<double, 16> m{};
  std::array<double, 4> offset{};
  matrix.getMatrix(m.data());
  matrix.getOffset(offset.data());
  return step_of(Kind::matrix,
                 {m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10], offset[0], offset[1], offset[2]});
}

std::optional<ColorStep> step_for(const ocio::ExponentTransform& power) {
  double gammas[4] = {};
  power.getValue(gammas);
  if (gammas[0] != gammas[1] || gammas[0] != gammas[2] || gammas[0] <= 0) return std::nullopt;
  const ocio::NegativeStyle style = power.getNegativeStyle();
  return step_of(Kind::power,
                 {FLT_MIN, style == ocio::NEGATIVE_PASS_THRU ? 1.0 : 0, 1, 1, 0,
                  is_forward(power) ? gammas[0] : 1 / gammas[0]},
                 style == ocio::NEGATIVE_MIRROR);
}

std::optional<ColorStep> step_for(const ocio::ExponentWithLinearTransform& power) {
  double gammas[4] = {};
  double offsets[4] = {};
  power.getGamma(gammas);
  power.getOffset(offsets);
  const double gamma = gammas[0];
  const double offset = offsets[0];
  if (gamma != gammas[1] || gamma != gammas[2] || offset != offsets[1] || offset != offsets[2] ||
      gamma <= 1 || offset <= 0)
    return std::nullopt;
  // The straight part is the tangent through 0.
  const double knee = offset / (gamma - 1);
  const double light = std::pow((knee + offset) / (1 + offset), gamma);
  const bool mirrors = power.getNegativeStyle() == ocio::NEGATIVE_MIRROR;
  if (is_forward(power))
    return step_of(Kind::power, {knee, light / knee, 1, 1 / (1 + offset), offset / (1 + offset), gamma},
                   mirrors);
  return step_of(Kind::power, {light, knee / light, 1 + offset, 1, 0, 1 / gamma, -offset}, mirrors);
}

std::vector<double> parameters_of(const ocio::FixedFunctionTransform& function) {
  std::vector<double> values(function.getNumParams());
  if (!values.empty()) function.getParams(values.data());
  return values;
}

std::optional<ColorStep> step_for(const ocio::FixedFunctionTransform& function) {
  const std::vector<double> p = parameters_of(function);
  const auto power = [&](double gamma) { return (is_forward(function) ? gamma : 1 / gamma) - 1; };
  const ocio::FixedFunctionStyle style = function.getStyle();
  if (style == ocio::FIXED_FUNCTION_ACES_DARK_TO_DIM_10)
    return step_of(Kind::surround, {0.27222872, 0.67408177, 0.05368952, 1e-10, power(0.9811)});
  if (style == ocio::FIXED_FUNCTION_REC2100_SURROUND) {
    const double floor = is_forward(function) ? 1e-4 : std::pow(1e-4, p.at(0));
    return step_of(Kind::surround, {0.2627, 0.678, 0.0593, floor, power(p.at(0))}, true);
  }
  if (!is_forward(function)) return std::nullopt;
  if (style == ocio::FIXED_FUNCTION_ACES_GLOW_10) return ColorStep{.kind = Kind::glow};
  if (style == ocio::FIXED_FUNCTION_ACES_RED_MOD_10) return ColorStep{.kind = Kind::modify_red};
  if (style != ocio::FIXED_FUNCTION_ACES_GAMUT_COMP_13) return std::nullopt;
  // Three limits, three thresholds and a power. A channel's scale takes its limit to the gamut's edge.
  const auto scale = [&](std::size_t c) {
    const double span = p.at(c) - p.at(3 + c);
    return span / std::pow(std::pow((1 - p.at(3 + c)) / span, -p.at(6)) - 1, 1 / p.at(6));
  };
  return step_of(Kind::compress_gamut, {p.at(3), p.at(4), p.at(5), scale(0), scale(1), scale(2), p.at(6)});
}

template <typename... Kinds>
std::optional<ColorStep> single_step_for(const Transform& transform) {
  std::optional<ColorStep> step;
  const auto try_kind = [&](const auto* known) {
    if (known != nullptr) step = step_for(*known);
  };
  (try_kind(dynamic_cast<const Kinds*>(transform.get())), ...);
  return step;
}

#if OCIO_VERSION_HEX >= 0x02050000
// The library gives out these tables only with a shader: two as textures, and the hues in its text.
std::optional<aces2::GamutSamples> gamut_of(const Transform& transform) {
  ocio::GpuShaderDescRcPtr shader = ocio::GpuShaderDesc::CreateShaderDesc();
  shader->setLanguage(ocio::GPU_LANGUAGE_GLSL_4_0);
  processor_of(transform)->getDefaultGPUProcessor()->extractGpuShaderInfo(shader);
  constexpr std::string_view kListStart = "= float[363](";
  constexpr std::size_t kEntries = 363;
  const std::string text = shader->getShaderText();
  const std::size_t start = text.find(kListStart);
  if (shader->getNumTextures() != 2 || start == std::string::npos) return std::nullopt;
  const float* reach = nullptr;
  const float* cusps = nullptr;
  shader->getTextureValues(0, reach);
  shader->getTextureValues(1, cusps);
  aces2::GamutSamples gamut{.reach = {reach, reach + kEntries}};
  std::istringstream hues(text.substr(start + kListStart.size()));
  hues.imbue(std::locale::classic());
  for (std::size_t i = 0; i < kEntries; ++i, cusps += 3) {
    (hues >> gamut.cusps.emplace_back(0.0, std::array<double, 3>{cusps[0], cusps[1], cusps[2]}).hue).ignore();
  }
  return gamut;
}

bool add_aces2(const Transform& transform, ColorProgram& program) {
  const auto* function = dynamic_cast<const ocio::FixedFunctionTransform*>(transform.get());
  if (function == nullptr || !is_forward(*function) ||
      function->getStyle() != ocio::FIXED_FUNCTION_ACES_OUTPUT_TRANSFORM_20)
    return false;
  const std::optional<aces2::GamutSamples> gamut = gamut_of(transform);
  if (!gamut) return false;
  const std::vector<double> p = parameters_of(*function);
  Chromaticities display{};
  std::copy_n(p.begin() + 1, display.size(), display.begin());
  program.add_aces2(aces2::constants_for(p[0], display), aces2::hue_table_of(*gamut));
  return true;
}
#else
bool add_aces2(const Transform& /*transform*/, ColorProgram& /*program*/) { return false; }
#endif

// Spread evenly over the source's range, by steps that no table's grid shares.
std::vector<Color> test_colors(bool is_bounded) {
  constexpr int kCount = 4000;
  const auto level = [&](double turns) {
    const auto share = static_cast<float>(turns - std::floor(turns));
    return is_bounded ? share : std::exp2(11 * share - 8);
  };
  std::vector<Color> colors(kCount);
  for (int i = 0; i < kCount; ++i)
    colors[i] = {level(i * 0.8191725), level(i * 0.6710436), level(i * 0.5497005), 1};
  return colors;
}

class Translator {
 public:
  explicit Translator(bool is_bounded) : is_bounded_(is_bounded) {}

  void add(const Transform& transform) {
    const auto step =
        single_step_for<ocio::MatrixTransform, ocio::ExponentTransform, ocio::ExponentWithLinearTransform,
                        ocio::FixedFunctionTransform>(transform);
    const auto* range = dynamic_cast<const ocio::RangeTransform*>(transform.get());
    const auto* grade = dynamic_cast<const ocio::CDLTransform*>(transform.get());
    const auto* table = dynamic_cast<const ocio::Lut3DTransform*>(transform.get());
    if (step) {
      program().add(*step);
    } else if (range != nullptr) {
      add_range(*range);
    } else if (grade != nullptr && is_forward(*grade)) {
      add_grade(*grade);
    } else if (table != nullptr) {
      const bool is_tetrahedral = table->getInterpolation() == ocio::INTERP_TETRAHEDRAL ||
                                  table->getInterpolation() == ocio::INTERP_BEST;
      program().add_lattice(is_tetrahedral ? Kind::tetrahedral : Kind::trilinear,
                            static_cast<int>(table->getGridSize()), function_of(*processor_of(transform)));
    } else if (!processor_of(transform)->hasChannelCrosstalk()) {
      curves_->appendTransform(transform->createEditableCopy());
    } else if (!add_aces2(transform, program())) {
      add_table(function_of(*processor_of(transform)));
    }
  }

  // With the curves that were waiting for more.
  ColorProgram& program() {
    if (curves_->getNumTransforms() > 0)
      program_.add_curves(function_of(*processor_of(std::exchange(curves_, ocio::GroupTransform::Create()))));
    return program_;
  }

  bool is_approximate() const { return is_approximate_; }

 private:
  // The processor has made it a forward one.
  void add_range(const ocio::RangeTransform& range) {
    const bool has_low = range.hasMinInValue();
    const bool has_high = range.hasMaxInValue();
    const double low = has_low ? range.getMinOutValue() : -FLT_MAX;
    const double high = has_high ? range.getMaxOutValue() : FLT_MAX;
    const double scale =
        has_low && has_high ? (high - low) / (range.getMaxInValue() - range.getMinInValue()) : 1;
    const double offset = has_low ? low - scale * range.getMinInValue() : high - range.getMaxInValue();
    if (scale != 1 || offset != 0) add_affine(scale, offset);
    program().add(step_of(Kind::clamp, {low, high}));
  }

  void add_affine(double scale, double offset) {
    program().add(step_of(Kind::matrix, {scale, 0, 0, 0, scale, 0, 0, 0, scale, offset, offset, offset}));
  }

  // An ASC CDL: a curve for each channel, then saturation.
  void add_grade(const ocio::CDLTransform& grade) {
    const auto curves = std::dynamic_pointer_cast<ocio::CDLTransform>(grade.createEditableCopy());
    curves->setSat(1);
    curves_->appendTransform(curves);
    const double s = grade.getSat();
    const double r = 0.2126 * (1 - s);
    const double g = 0.7152 * (1 - s);
    const double b = 0.0722 * (1 - s);
    program().add(step_of(Kind::matrix, {r + s, g, b, r, g + s, b, r, g, b + s}));
    if (grade.getStyle() == ocio::CDL_ASC) program().add(step_of(Kind::clamp, {0, 1}));
  }

  // Over the values that reach it. Linear light gets a logarithmic grid, and its results are stored likewise.
  void add_table(const ColorFunction& function) {
    constexpr int kSide = 65;
    is_approximate_ = true;
    std::vector<Color> reached = test_colors(is_bounded_);
    program().run(reached);
    const bool is_light = std::ranges::any_of(reached, [](const Color& color) { return color[1] > 2; });
    // 0 and 1 are nodes of the first grid, and 0 of the second, which runs from -0.15 to 600.
    const auto value_at = [=](float place) {
      return is_light ? 0.01F * std::sinh((place - 14.0F / 64) * 15) : (place - 0.125F) * (4.0F / 3);
    };
    const auto place_of = [=](float value) {
      return is_light ? std::asinh(100 * value) / 15 + 14.0F / 64 : value * 0.75F + 0.125F;
    };
    const auto on_each = [](auto curve) -> ColorFunction {
      return [curve](std::span<Color> colors) {
        for (Color& color : colors) color = {curve(color[0]), curve(color[1]), curve(color[2]), 1};
      };
    };
    program_.add_curves(on_each(place_of));
    program_.add_lattice(Kind::tetrahedral, kSide, [&](std::span<Color> colors) {
      on_each(value_at)(colors);
      function(colors);
      on_each(place_of)(colors);
    });
    program_.add_curves(on_each(value_at));
  }

  bool is_bounded_;
  bool is_approximate_ = false;
  ColorProgram program_;
  ocio::GroupTransformRcPtr curves_ = ocio::GroupTransform::Create();
};

// Relative above 1.
double largest_error(const ColorProgram& program, const ColorFunction& exact, bool is_bounded) {
  std::vector<Color> ours = test_colors(is_bounded);
  std::vector<Color> theirs = ours;
  program.run(ours);
  exact(theirs);
  float largest = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    for (std::size_t c = 0; c < 3; ++c)
      largest =
          std::max(largest, std::abs(ours[i][c] - theirs[i][c]) / std::max(std::abs(theirs[i][c]), 1.0F));
  }
  return largest;
}

}  // namespace

OcioProgram translate(const ocio::Processor& processor, bool is_bounded) {
  const ocio::GroupTransformRcPtr group =
      processor.getOptimizedProcessor(kOptimization)->createGroupTransform();
  Translator translator(is_bounded);
  for (int i = 0; i < group->getNumTransforms(); ++i) translator.add(group->getTransform(i));
  OcioProgram result{translator.program()};
  if (translator.is_approximate())
    result.table_error = 255 * largest_error(result.program, function_of(processor), is_bounded);
  return result;
}

}  // namespace pipeline
