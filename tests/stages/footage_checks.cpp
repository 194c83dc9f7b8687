#include "tests/stages/footage_checks.h"

#include <cmath>
#include <fstream>
#include <numbers>
#include <random>

#include "stages/core/lowering.h"
#include "stages/motion/motion.h"
#include "tests/support/catch.h"
#include "tests/support/memory_sequence.h"

namespace pipeline::testing {
namespace {

// Its result is the vectors themselves.
class Motion final : public Stage {
 public:
  void declare(Parameters& /*parameters*/) override {}
  int frames_each_way() const override { return 2; }
  void lower(Lowering& lowering) const override {
    const std::vector<Lowering::Held> others = lowering.neighbours();
    lowering.apply(make_motion_estimate(lowering.format().shape, static_cast<int>(others.size())), others);
  }
};

Picture result_for(Backend& backend, const std::vector<Picture>& frames, int wanted,
                   const NamedStage& stage) {
  Clip clip;
  for (int i = 0; i < std::ssize(frames); ++i) clip[i] = &frames[i];
  return std::move(run_clip(backend, pool(), clip, {wanted}, {&stage, 1}, {{1}}).at(wanted).at(0));
}

Picture vectors_for(Backend& backend, const std::vector<Picture>& frames, int wanted) {
  return result_for(backend, frames, wanted, {"motion", std::make_shared<Motion>()});
}

// Waves of every length and direction, which can be drawn at any shift.
Picture waves(Shape shape, double right, double down, float light, std::uint32_t noise_seed) {
  Picture picture = random_picture({shape}, noise_seed);
  auto* samples = reinterpret_cast<float*>(picture.bytes.data());
  for (std::size_t i = 0; i < shape.samples(); ++i) samples[i] = light + 0.27F * (samples[i] - 0.5F);
  std::minstd_rand random(shape.width);
  std::uniform_real_distribution<double> uniform(0, 2 * std::numbers::pi);
  for (int wave = 0; wave < 40; ++wave) {
    const double frequency = 0.02 * std::pow(1.1, wave);
    const double direction = uniform(random);
    const double phase = uniform(random);
    float* sample = samples;
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x) {
        const double along = (x - right) * std::cos(direction) + (y - down) * std::sin(direction);
        const auto value = static_cast<float>(0.03 * std::sin(frequency * along + phase));
        for (int c = 0; c < shape.channels; ++c) *sample++ += value;
      }
    }
  }
  return picture;
}

}  // namespace

void check_footage_against_pytorch(Backend& backend, double tolerance) {
  std::ifstream file("tests/stages/footage_reference.f32", std::ios::binary);
  const auto next_picture = [&](Shape shape) {
    Picture picture = random_picture({shape}, 0);
    file.read(reinterpret_cast<char*>(picture.bytes.data()),
              static_cast<std::streamsize>(picture.format.bytes()));
    REQUIRE(file.good());
    return picture;
  };
  constexpr Shape kFrame{43, 34, 3};
  for (const bool is_linear : {false, true}) {
    INFO("scene-linear: " << is_linear);
    std::vector<Picture> frames(4);
    for (Picture& frame : frames) frame = next_picture(kFrame);
    const Picture expected = next_picture(kFrame);
    const auto denoised = [&](double reach) {
      return result_for(backend, frames, 2, registry().make("denoise", {{"frames", reach}}));
    };
    CHECK(largest_difference(denoised(0), expected) > 0.05);
    CHECK(largest_difference(denoised(2), expected) <= tolerance);
    if (!is_linear)
      CHECK(largest_difference(vectors_for(backend, frames, 2), next_picture({6, 3 * 5, 2})) == 0);
  }
}

void check_motion_of_a_noisy_pan(Backend& backend) {
  constexpr Shape kFrame{320, 240, 3};
  constexpr int kColumns = 40;
  constexpr int kRows = 30;
  constexpr int kRim = 6;  // In blocks. What they show may have left the picture.
  for (const auto& [right, down] : {std::pair{0.0, 0.0}, {0.4, -1.3}, {-7.75, 3.5}, {31.2, 22.6}}) {
    INFO("moved by " << right << ", " << down);
    std::vector<Picture> frames;
    frames.push_back(waves(kFrame, 0, 0, 0.45F, 1));
    frames.push_back(waves(kFrame, right, down, 0.55F, 2));
    const std::vector<float> vectors = intensities(vectors_for(backend, frames, 0));
    int near = 0;
    for (int row = kRim; row < kRows - kRim; ++row) {
      for (int column = kRim; column < kColumns - kRim; ++column) {
        const int at = 2 * (row * kColumns + column);
        near += std::hypot(vectors.at(at) - right, vectors.at(at + 1) - down) < 0.5 ? 1 : 0;
      }
    }
    CHECK(near >= 0.95 * (kRows - 2 * kRim) * (kColumns - 2 * kRim));
  }
}

void check_same_vectors(Backend& one, Backend& other) {
  for (const Shape& shape : {Shape{1, 1, 3}, Shape{9, 70, 1}, Shape{131, 17, 3}, Shape{203, 151, 3}}) {
    INFO("width " << shape.width);
    std::vector<Picture> frames(5);
    for (int i = 0; i < 5; ++i) frames[i] = waves(shape, 2.3 * i * i, -1.9 * i, 0.5F, i);
    CHECK(largest_difference(vectors_for(one, frames, 2), vectors_for(other, frames, 2)) == 0);
  }
}

}  // namespace pipeline::testing
