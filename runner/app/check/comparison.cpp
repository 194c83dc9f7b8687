#include "runner/app/check/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "runner/app/check/rounding_error.h"
#include "stages/core/sample.h"

namespace pipeline {
namespace {

// Lets an error of exactly 1/255 pass a limit of 1/255.
constexpr double kSlack = 1 + 1e-9;

// Rounding tips a few pixels over to the next level, not most.
constexpr double kMostTipped = 0.05;

// A range of 1 or more is in stored levels, and a smaller one is an intensity.
std::optional<double> peak_for(PixelType type, std::optional<double> range) {
  if (range && *range >= 1) *range /= white_of(type);
  return range;
}

std::string describe_error(double error, const Figures& figures) {
  const double levels = error * 255;
  const bool whole =
      !figures.range && levels >= 0.5 && levels < 255.5 && std::abs(levels - std::round(levels)) < 1e-6;
  return whole ? fmt::format("{:.0f}/255", levels) : fmt::format("{:.4g}", error);
}

std::string format_mismatch(const ImageFormat& expected, const ImageFormat& actual) {
  const char* what = "size";
  if (expected.shape == actual.shape) {
    what = expected.type != actual.type ? "pixel type" : "kind of alpha (none, straight or premultiplied)";
  } else if (expected.shape.channels != actual.shape.channels) {
    what = "channel count";
  }
  return fmt::format("the {} differs: expected {}; got {}", what, describe(expected), describe(actual));
}

struct Tally {
  Figures figures;
  double squared_error = 0;
  std::size_t pixels_past = 0;
  std::size_t pixels_tipped = 0;  // Those that differ at all, in data of few levels.
  std::size_t not_finite = 0;     // Samples that are NaN or infinite on one side only.
  bool color_differs = false;     // By more than rounding.
  bool alpha_differs = false;
};

Tally tally_errors(const Picture& expected, const Picture& actual, std::optional<double> max_error,
                   std::optional<double> peak, const OwnUnits* units) {
  if (max_error) *max_error *= units != nullptr ? 1 / units->range : peak.value_or(1);
  const ImageFormat& format = expected.format;
  const RoundingError of_color = units != nullptr ? RoundingError::of_array(units->step / units->range)
                                                  : RoundingError::of_picture(expected, false, peak);
  const RoundingError of_alpha =
      format.alpha == Alpha::none ? of_color : RoundingError::of_picture(expected, true, {});
  const int channels = format.shape.channels;
  std::vector<double> want(format.shape.row_samples());
  std::vector<double> got(want.size());
  Tally tally;
  for (std::size_t y = 0; y < format.shape.pixels() / format.shape.width; ++y) {
    read_row(expected, y, want);
    read_row(actual, y, got);
    for (std::size_t i = 0, last_past = want.size(), last_tipped = want.size(); i < want.size(); ++i) {
      if (want[i] == got[i] || (std::isnan(want[i]) && std::isnan(got[i]))) continue;
      const std::size_t x = i / channels;
      double error = std::abs(want[i] - got[i]);
      if (!std::isfinite(error)) {
        ++tally.not_finite;
        error = std::numeric_limits<double>::infinity();
      }
      tally.squared_error += error * error;
      if (error > tally.figures.max_error) {
        tally.figures = {.max_error = error, .worst_x = static_cast<int>(x), .worst_y = static_cast<int>(y)};
      }
      const bool is_alpha = static_cast<int>(i % channels) == format.alpha_channel();
      const double rounding = (is_alpha ? of_alpha : of_color).at(want[i]);
      if (error > rounding * kSlack) (is_alpha ? tally.alpha_differs : tally.color_differs) = true;
      if (of_color.is_coarse() && !is_alpha && error > 0.75 * rounding && std::exchange(last_tipped, x) != x)
        ++tally.pixels_tipped;
      if (error > max_error.value_or(rounding) * kSlack && x != last_past) {
        ++tally.pixels_past;
        last_past = x;
      }
    }
  }
  return tally;
}

std::string judge(const Tally& tally, std::size_t pixels, const Tolerances& tolerances,
                  const OwnUnits* units) {
  const Figures& figures = tally.figures;
  const std::string worst = units != nullptr ? units->index_at(figures.worst_x, figures.worst_y)
                                             : fmt::format("({}, {})", figures.worst_x, figures.worst_y);
  if (tally.not_finite > 0) {
    return fmt::format("NaN or infinity on one side only, in {} of the samples, first at {}",
                       tally.not_finite, worst);
  }
  if (tally.alpha_differs && !tally.color_differs) return "only the alpha differs";
  const bool bounds_error =
      tolerances.max_error || tolerances.max_fraction > 0 || (!tolerances.min_psnr && !tolerances.min_ssim);
  if (bounds_error && figures.fraction > tolerances.max_fraction * kSlack) {
    return fmt::format("{} of the pixels ({:.3g}%) differ by more than {}, most at {}", tally.pixels_past,
                       100 * figures.fraction,
                       tolerances.max_error ? describe_error(*tolerances.max_error, figures) : "rounding",
                       worst);
  }
  const double tipped = static_cast<double>(tally.pixels_tipped) / static_cast<double>(pixels);
  if (bounds_error && !tolerances.max_error && tally.pixels_tipped > 1 &&
      tipped > std::max(kMostTipped, tolerances.max_fraction) * kSlack)
    return fmt::format("{:.3g}% of the pixels differ, too many for rounding in data of so few levels",
                       100 * tipped);
  if (tolerances.min_psnr && figures.psnr < *tolerances.min_psnr) {
    return fmt::format("PSNR is below {} dB", *tolerances.min_psnr);
  }
  if (tolerances.min_ssim && (std::isnan(figures.ssim) || figures.ssim < *tolerances.min_ssim)) {
    return fmt::format("SSIM is below {}", *tolerances.min_ssim);
  }
  return "";
}

}  // namespace

void read_row(const Picture& picture, std::size_t y, std::span<double> row) {
  const std::byte* bytes = picture.bytes.data() + y * picture.format.row_bytes();
  const double white = white_of(picture.format.type);
  with_sample_type(picture.format.type, [&]<typename T>(T /*type*/) {
    const auto* samples = reinterpret_cast<const T*>(bytes);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = static_cast<double>(samples[i]) / white;
  });
}

Comparison compare_pictures(const Picture& expected, const Picture& actual, const Tolerances& tolerances,
                            const OwnUnits* units) {
  const ImageFormat& format = expected.format;
  if (format != actual.format) return {format_mismatch(format, actual.format)};
  if (std::memcmp(expected.bytes.data(), actual.bytes.data(), format.bytes()) == 0) {
    return {"", Figures{.psnr = std::numeric_limits<double>::infinity()}, true};
  }
  // An array has been divided by its range.
  const std::optional<double> given =
      units == nullptr ? peak_for(format.type, tolerances.range) : std::nullopt;
  const double peak = given.value_or(1);
  Tally tally = tally_errors(expected, actual, tolerances.max_error, given, units);
  tally.figures.fraction =
      static_cast<double>(tally.pixels_past) / static_cast<double>(format.shape.pixels());
  tally.figures.psnr =
      -10 * std::log10(tally.squared_error / (peak * peak) / static_cast<double>(format.shape.samples()));
  tally.figures.ssim = mean_ssim(expected, actual, peak);
  tally.figures.max_sample_error = tally.figures.max_error;
  tally.figures.max_error /= peak;
  if (given) tally.figures.range = peak * white_of(format.type);
  if (units != nullptr) {
    tally.figures.range = units->range;
    tally.figures.max_error *= units->range;
  }
  return {judge(tally, format.shape.pixels(), tolerances, units), tally.figures,
          tally.figures.max_error == 0};
}

std::string describe(const Figures& figures) {
  return fmt::format("max error {}, PSNR {:.2f} dB, SSIM {:.5f}", describe_error(figures.max_error, figures),
                     figures.psnr, figures.ssim);
}

}  // namespace pipeline
