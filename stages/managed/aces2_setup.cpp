#include "stages/managed/aces2_setup.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace pipeline::aces2 {
namespace {

using Matrix3 = std::array<std::array<double, 3>, 3>;

Matrix3 inverted(const Matrix3& m) {
  const auto cofactor = [&](int row, int column) {
    const auto at = [&](int down, int across) { return m[(row + down) % 3][(column + across) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  const double determinant = m[0][0] * cofactor(0, 0) + m[0][1] * cofactor(0, 1) + m[0][2] * cofactor(0, 2);
  Matrix3 result{};
  for (int i = 0; i < 9; ++i) result[i / 3][i % 3] = cofactor(i % 3, i / 3) / determinant;
  return result;
}

Matrix3 to_xyz(const Chromaticities& xy) {
  Matrix3 m{};
  for (std::size_t c = 0; c < 3; ++c) {
    m[0][c] = xy[2 * c];
    m[1][c] = xy[2 * c + 1];
    m[2][c] = 1 - m[0][c] - m[1][c];
  }
  const Matrix3 inverse = inverted(m);
  for (int c = 0; c < 3; ++c) {
    const double share =
        (inverse[c][0] * xy[6] + inverse[c][1] * xy[7] + inverse[c][2] * (1 - xy[6] - xy[7])) / xy[7];
    for (auto& row : m) row[c] *= share;
  }
  return m;
}

// The eye adapts, so white gives each cone the same light.
Matrix3 to_cones(const Chromaticities& xy) {
  const Matrix3 from_xyz = inverted(to_xyz({0.8336, 0.1735, 2.3854, -1.4659, 0.087, -0.125, 0.333, 0.333}));
  const Matrix3 rgb = to_xyz(xy);
  Matrix3 m{};
  for (int row = 0; row < 3; ++row) {
    for (int i = 0; i < 9; ++i) m[row][i % 3] += from_xyz[row][i / 3] * rgb[i / 3][i % 3];
    const double white = m[row][0] + m[row][1] + m[row][2];
    for (double& factor : m[row]) factor *= kAdaptation / white;
  }
  return m;
}

void copy_rows(const Matrix3& m, float* to) {
  for (int i = 0; i < 9; ++i) to[i] = static_cast<float>(m[i / 3][i % 3]);
}

// The curve takes 18% to `grey`, and the brightest value that it tells apart to `peak`.
void fit_tone_curve(double peak, double grey, Constants& k) {
  const auto before_flare = [](double light) {
    return (light + std::sqrt(light * (light + 4 * kToneFlare))) / 2;
  };
  const double top = before_flare(peak);
  const double brightest = 128 + 384 * std::log10(peak);
  const auto gain = [&](double middle) {
    return top / std::pow(brightest / (brightest + middle), kToneContrast);
  };
  const double share = std::pow(before_flare(grey) / gain(top), 1 / kToneContrast);
  const double middle = 0.18 * (1 - share) / share;
  k.tone_middle = static_cast<float>(kAdaptation * middle);
  k.tone_top = static_cast<float>(gain(middle));
}

}  // namespace

Constants constants_for(double peak_nits, const Chromaticities& display) {
  const auto peak = static_cast<float>(peak_nits / 100);
  const float decades = std::log10(peak);
  const float grey = 0.10013F * (1 + 0.14F * std::log2(peak));
  Constants k;
  copy_rows(to_cones(find_primaries("ap0")->xy), k.to_cones);
  copy_rows(inverted(to_cones(display)), k.from_cones);
  fit_tone_curve(peak, grey, k);
  k.peak = lightness_of(signal_of(peak));
  k.inverse_peak = 1 / k.peak;
  k.inverse_peak_signal = 1 / signal_of(peak);
  k.chroma_scale = std::pow(3.379F * peak, 0.30596F) - 0.45135F;
  k.expansion = std::max(0.2F, 1.3F * (1 - 0.69F * decades));
  k.expansion_floor = 0.005F / peak;
  k.compression = 2.4F * (1 + 3.3F * decades);
  k.grey = lightness_of(signal_of(grey));
  k.focus_distance = 1.35F * (1 + 1.75F * decades);
  k.lower_exponent = 1 / (1.14F + 0.07F * decades);
  return k;
}

std::vector<float> hue_table_of(const GamutSamples& gamut) {
  using Cusp = GamutSamples::Cusp;
  const auto cusp_after = [&](double hue) {
    return std::ranges::upper_bound(gamut.cusps.begin() + 1, gamut.cusps.end() - 1, hue, {}, &Cusp::hue);
  };
  const auto value_at = [&](double hue, int i) {
    if (i == 3) {
      const auto degree = static_cast<std::size_t>(hue);
      return std::lerp(gamut.reach.at(degree + 1), gamut.reach.at(degree + 2), hue - std::floor(hue));
    }
    const Cusp& after = *cusp_after(hue);
    const Cusp& before = *std::prev(cusp_after(hue));
    return std::lerp(before.values.at(i), after.values.at(i), (hue - before.hue) / (after.hue - before.hue));
  };
  constexpr double kWidth = 360.0 / kHueBins;
  std::vector<float> table(std::size_t{12} * kHueBins);
  for (std::size_t bin = 0; bin < kHueBins; ++bin) {
    const double start = static_cast<double>(bin) * kWidth;
    const double bend = std::clamp((cusp_after(start)->hue - start) / kWidth, 0.001, 0.999);
    float* quads = &table[12 * bin];
    for (int i = 0; i < 4; ++i) {
      const double at_bend = value_at(start + bend * kWidth, i);
      const double slope = (at_bend - value_at(start, i)) / bend;
      quads[i] = static_cast<float>(value_at(start, i));
      quads[4 + i] = static_cast<float>(slope);
      quads[8 + i] =
          static_cast<float>(i == 3 ? bend : (value_at(start + kWidth, i) - at_bend) / (1 - bend) - slope);
    }
  }
  return table;
}

}  // namespace pipeline::aces2
