#include "tests/stages/noise_cases.h"

#include <array>
#include <cmath>
#include <random>

#include "tests/support/catch.h"

namespace pipeline::testing {
namespace {

struct NoiseKind {
  bool is_correlated;
  float exponent;  // Of brightness, in the variance.
};

// A slope from dark to bright, with steps across it.
NoisyScene make_scene(const ImageFormat& format, NoiseKind kind, std::minstd_rand& random) {
  const Shape& shape = format.shape;
  const std::size_t right = shape.channels;
  const std::size_t below = shape.row_samples();
  std::normal_distribution<float> normal;
  std::vector<float> white(shape.samples() + below + right);
  for (float& value : white) value = normal(random);

  NoisyScene scene{random_picture(format, 0), random_picture(format, 0)};
  auto* noisy = reinterpret_cast<float*>(scene.noisy.bytes.data());
  auto* clean = reinterpret_cast<float*>(scene.clean.bytes.data());
  for (std::size_t i = 0; i < shape.samples(); ++i) {
    if (static_cast<int>(i % right) == format.alpha_channel()) {
      noisy[i] = clean[i] = 0.9F;
      continue;
    }
    const float across = static_cast<float>(i % below) / static_cast<float>(below);
    clean[i] = (0.02F + 0.8F * across * across) * (i / below / 40 % 2 == 0 ? 1 : 0.7F);
    const float smeared = (white[i] + white[i + right] + white[i + below] + white[i + below + right]) / 2;
    noisy[i] =
        clean[i] + 0.06F * std::pow(clean[i], kind.exponent / 2) * (kind.is_correlated ? smeared : white[i]);
  }
  return scene;
}

}  // namespace

void for_each_noisy_scene(int width, int height,
                          const std::function<void(const NamedStage&, const NoisyScene&)>& check) {
  constexpr std::array<std::pair<int, Alpha>, 5> kLayouts{
      {{3, Alpha::none}, {1, Alpha::none}, {5, Alpha::straight}, {7, Alpha::none}, {2, Alpha::straight}}};
  const std::vector<StageCase> cases{
      {"nlm", registry().make("nlm", {{"search", 7.0}})},
      {"nlm with frames", registry().make("nlm", {{"patch", 3.0}, {"search", 5.0}, {"frames", 1.0}})},
      {"nlm with a large patch",
       registry().make("nlm", {{"patch", 13.0}, {"search", 3.0}, {"border", std::string("mirror")}})},
      {"bm3d", registry().make("bm3d", {})},
      {"bm3d fast", registry().make("bm3d", {{"profile", std::string("fast")}})}};
  std::minstd_rand random(width);
  std::size_t turn = 0;
  for (const NoiseKind kind : {NoiseKind{true, 0}, NoiseKind{false, 1}, NoiseKind{true, 1},
                               NoiseKind{false, 2}, NoiseKind{false, -0.6F}}) {
    for (const StageCase& each : cases) {
      const auto [channels, alpha] = kLayouts.at(turn++ % kLayouts.size());
      INFO(each.label << ", " << channels << " channels, correlated " << kind.is_correlated << ", exponent "
                      << kind.exponent);
      check(each.stage, make_scene({{width, height, channels}, PixelType::float32, alpha}, kind, random));
    }
    ++turn;
  }
}

}  // namespace pipeline::testing
