#include "runner/chain/cpu_backend.h"
#include "tests/stages/denoise_checks.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("the network's plain loops give PyTorch's values") {
  check_denoise_against_pytorch(*make_cpu_backend(pool(), CpuCode::plain), 1e-5);
}

TEST_CASE("the network's vector code gives PyTorch's values") {
  check_denoise_against_pytorch(*make_cpu_backend(pool()), 1e-4);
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
