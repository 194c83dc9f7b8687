#include "tests/stages/denoise_checks.h"

#include <fstream>

#include "stages/core/lowering.h"
#include "stages/denoise/operation.h"
#include "stages/denoise/weights_file.h"
#include "tests/support/catch.h"

namespace pipeline::testing {
namespace {

// `denoise` on RGB, with tiles of any size.
class TiledDenoise final : public Stage {
 public:
  TiledDenoise(Network::Profile profile, Shape tile) : profile_(profile), tile_(tile) {}

  void declare(Parameters& /*parameters*/) override {}
  void lower(Lowering& lowering) const override {
    const Shape shape = lowering.format().shape;
    const Lowering::Held curve = lowering.measure(make_curve_choice(shape, {{0, 3}}));
    lowering.apply(
        std::make_shared<DenoiseOperation>(shape, released_network(profile_), CellKernel{{0, 3}}, tile_),
        {curve});
  }

 private:
  Network::Profile profile_;
  Shape tile_;
};

}  // namespace

void check_denoise_against_pytorch(Backend& backend, double tolerance) {
  std::ifstream file("tests/stages/denoise_reference.f32", std::ios::binary);
  const auto next_picture = [&] {
    Picture picture = random_picture({{43, 34, 3}}, 0);
    file.read(reinterpret_cast<char*>(picture.bytes.data()),
              static_cast<std::streamsize>(picture.format.bytes()));
    REQUIRE(file.good());
    return picture;
  };
  for (const auto& [kind, white] : {std::pair{"ordinary", 1.0}, {"scene-linear", 1.0}, {"dim", 1.0 / 16}}) {
    const Picture input = next_picture();
    for (const std::string profile : {"fast", "quality"}) {
      INFO(kind << ", " << profile);
      const Picture expected = next_picture();
      const Picture result =
          run(backend, input, {registry().make("denoise", {{"profile", profile}})}, PixelType::float32);
      CHECK(largest_difference(input, expected) > 0.1 * white);
      CHECK(largest_difference(result, expected) <= tolerance * white);
    }
  }
}

void check_denoise_tiles_against_whole(Backend& backend, double tolerance) {
  for (const Network::Profile profile : {Network::Profile::fast, Network::Profile::quality}) {
    for (const Shape& shape : {Shape{421, 29, 3}, Shape{27, 419, 3}, Shape{290, 283, 3}}) {
      if (profile == Network::Profile::quality && shape.pixels() > 20'000) continue;  // Slow without AVX2.
      INFO(static_cast<int>(profile) << ", width " << shape.width);
      const Picture input = random_picture({shape}, 1);
      const auto in_tiles_of = [&](Shape tile) {
        return run(backend, input, {{"denoise", std::make_shared<TiledDenoise>(profile, tile)}},
                   PixelType::float32);
      };
      CHECK(largest_difference(in_tiles_of({150, 150}), in_tiles_of(shape)) <= tolerance);
    }
  }
}

}  // namespace pipeline::testing
