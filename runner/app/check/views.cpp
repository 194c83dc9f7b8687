#include "runner/app/check/views.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "runner/app/check/memory_file.h"
#include "runner/base/file.h"
#include "runner/formats/image_io.h"

namespace pipeline {
namespace {

struct Tier {
  int side;
  std::size_t until_bytes;
};

constexpr std::array kTiers{Tier{2048, 32 << 20}, Tier{256, 44 << 20}, Tier{48, 64 << 20}};

using Color = std::array<double, 4>;

Region region_of(const Shape& shape, int side, const Figures& figures) {
  const int width = std::min(side, shape.width);
  const int height = std::min(side, shape.height);
  return {std::clamp(figures.worst_x - width / 2, 0, shape.width - width),
          std::clamp(figures.worst_y - height / 2, 0, shape.height - height), width, height};
}

std::string png_bytes(const Picture& picture, HostPool& pool) {
  const MemoryFile file;
  Warnings none;
  write_image(file.path(), picture, nullptr, {.extension = "png"}, pool, none);
  return read_file(file.path());
}

// `color_of` is given each pixel's samples in the two pictures.
template <typename ColorOf>
std::string paint(const Picture& first, const Picture& second, const Region& region, HostPool& pool,
                  const ColorOf& color_of) {
  const ImageFormat format{{region.width, region.height, 4}, PixelType::uint8, Alpha::straight};
  const Picture view{format, Encoding::pixels, pool.allocate(format.bytes())};
  const std::size_t channels = first.format.shape.channels;
  std::vector<double> a(first.format.shape.row_samples());
  std::vector<double> b(a.size());
  std::byte* out = view.bytes.data();
  for (int y = region.y; y < region.y + region.height; ++y) {
    read_row(first, y, a);
    read_row(second, y, b);
    for (int x = region.x; x < region.x + region.width; ++x) {
      for (const double value : color_of(std::span(a).subspan(x * channels, channels),
                                         std::span(b).subspan(x * channels, channels))) {
        *out++ = static_cast<std::byte>(value > 0 ? std::lround(255 * std::min(value, 1.0)) : 0);
      }
    }
  }
  return png_bytes(view, pool);
}

Color display_color(const ImageFormat& format, std::span<const double> pixel) {
  const double alpha = format.alpha == Alpha::none ? 1 : pixel[format.alpha_channel()];
  Color color{0, 0, 0, alpha};
  for (std::size_t c = 0; c < 3; ++c) {
    double value = pixel[pixel.size() < 3 || format.alpha_channel() == 1 ? 0 : c];
    if (format.alpha == Alpha::premultiplied && alpha > 0) value /= alpha;
    if (value > 0)
      color.at(c) = is_integer(format.type) ? value : std::pow(value, 1 / 2.2);  // Float is taken as linear.
  }
  return color;
}

// The least that brings the colour down to 1. See Shown.
double gain_for(const Color& color) {
  return std::clamp(128 + std::ceil(4 * std::log2(std::max({color[0], color[1], color[2]}))), 0.0, 255.0);
}

// Black for equal pixels, then from violet to pale yellow at the largest error. viewer.html has the same
// ramp.
Color heat(double share) {
  constexpr std::array<Color, 4> kRamp{
      {{0.2, 0.1, 0.5, 1}, {0.8, 0.2, 0.4, 1}, {1, 0.6, 0.1, 1}, {1, 1, 0.8, 1}}};
  if (share == 0) return {0, 0, 0, 1};
  if (std::isnan(share) || share >= 1) return kRamp.back();
  const double position = share * (kRamp.size() - 1);
  const auto step = static_cast<std::size_t>(position);
  Color color{};
  for (std::size_t c = 0; c < color.size(); ++c) {
    color.at(c) = std::lerp(kRamp.at(step).at(c), kRamp.at(step + 1).at(c), position - std::floor(position));
  }
  return color;
}

std::string show_difference(const Picture& expected, const Picture& actual, const Region& region,
                            double max_error, HostPool& pool) {
  return paint(expected, actual, region, pool,
               [max_error](std::span<const double> a, std::span<const double> b) {
                 double error = 0;
                 for (std::size_t c = 0; c < a.size(); ++c) {
                   if (a[c] == b[c] || (std::isnan(a[c]) && std::isnan(b[c]))) continue;
                   if (!std::isfinite(a[c] - b[c])) return heat(1);
                   error = std::max(error, std::abs(a[c] - b[c]));
                 }
                 return heat(error == 0 ? 0 : error / max_error);
               });
}

}  // namespace

Shown show_picture(const Picture& picture, const Region& region, HostPool& pool) {
  const auto painted = [&](const auto& change) {
    return paint(picture, picture, region, pool, [&](std::span<const double> pixel, auto /*same*/) {
      return change(display_color(picture.format, pixel));
    });
  };
  if (size_of(picture.format.type) == 1) return {painted([](const Color& color) { return color; })};
  return {painted([](const Color& color) {
            const double factor = std::exp2((128 - gain_for(color)) / 4);
            return Color{color[0] * factor, color[1] * factor, color[2] * factor, color[3]};
          }),
          painted([](const Color& color) { return Color{gain_for(color) / 255, 0, 0, 1}; })};
}

std::string show_signed_difference(const Picture& first, const Picture& second, const Region& region,
                                   double gain, HostPool& pool) {
  const bool is_grey = color_channels(first.format) == 1;
  return paint(first, second, region, pool, [&](std::span<const double> a, std::span<const double> b) {
    const auto level = [&](std::size_t c) { return 0.5 + gain * (a[is_grey ? 0 : c] - b[is_grey ? 0 : c]); };
    return Color{level(0), level(1), level(2), 1};
  });
}

std::optional<Views> ViewMaker::make(const Picture* expected, const Picture& actual,
                                     const std::optional<Figures>& figures, HostPool& pool) {
  for (const Tier& tier : kTiers) {
    const Region region = region_of(actual.format.shape, tier.side, figures.value_or(Figures()));
    // Three pictures at about two bytes a pixel; other threads see this until the true size is known.
    const std::size_t estimate = std::size_t{6} * region.width * region.height;
    if (spent_bytes_.fetch_add(estimate) + estimate > tier.until_bytes) {
      spent_bytes_ -= estimate;
      continue;
    }
    Views views{.actual = show_picture(actual, region, pool), .x = region.x, .y = region.y};
    views.is_whole = region.width == actual.format.shape.width && region.height == actual.format.shape.height;
    if (expected != nullptr) {
      const Region its_region = region_of(expected->format.shape, tier.side, figures.value_or(Figures()));
      views.expected = show_picture(*expected, its_region, pool);
      if (figures)
        views.difference = show_difference(*expected, actual, region, figures->max_sample_error, pool);
    }
    spent_bytes_ += views.expected.bytes() + views.actual.bytes() + views.difference.size() - estimate;
    return views;
  }
  return std::nullopt;
}

}  // namespace pipeline
