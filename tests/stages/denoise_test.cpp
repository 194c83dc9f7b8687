#include "runner/chain/cpu_backend.h"
#include "tests/stages/denoise_checks.h"
#include "tests/stages/footage_checks.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("the network's plain loops give PyTorch's values") {
  check_denoise_against_pytorch(*make_cpu_backend(pool(), CpuCode::plain), 1e-5);
}

TEST_CASE("the network's vector code gives PyTorch's values") {
  check_denoise_against_pytorch(*make_cpu_backend(pool()), 1e-4);
}

TEST_CASE("motion and the network for neighbouring frames give PyTorch's values") {
  check_footage_against_pytorch(*make_cpu_backend(pool(), CpuCode::plain), 1e-4);
  check_footage_against_pytorch(*make_cpu_backend(pool()), 2e-4);
}

TEST_CASE("motion follows a pan through noise and a change of light") {
  check_motion_of_a_noisy_pan(*make_cpu_backend(pool()));
}

TEST_CASE("the plain loops and the vector code find the same motion") {
  check_same_vectors(*make_cpu_backend(pool(), CpuCode::plain), *make_cpu_backend(pool()));
}

// Winograd's squares lie differently in each tile, so the roundings differ.
TEST_CASE("the network's tiles leave no seam") {
  check_denoise_tiles_against_whole(*make_cpu_backend(pool()), 1e-4);
}

TEST_CASE("the network's working memory is bounded") {
  const Chain chain{registry().make("denoise", {{"profile", std::string("quality")}})};
  for (const Shape& shape : {Shape{12'000, 9'000, 3}, Shape{1'000'000, 100, 3}, Shape{100, 1'000'000, 3}})
    CHECK(intermediate_bytes(plan_for({shape, PixelType::uint8}, chain, PixelType::uint8)) < 650'000'000);
}

}  // namespace pipeline::testing
