#include "runner/chain/cpu_backend.h"
#include "tests/gpu/gpu_or_skip.h"
#include "tests/stages/denoise_checks.h"
#include "tests/stages/footage_checks.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("the tensor cores give PyTorch's values", "[sanitizer][denoise]") {
  check_denoise_against_pytorch(*gpu_or_skip(), 1.0 / 255);
}

TEST_CASE("neighbouring frames give PyTorch's values on CUDA", "[sanitizer][denoise]") {
  check_footage_against_pytorch(*gpu_or_skip(), 1.0 / 255);
}

TEST_CASE("CUDA finds the motion that the CPU does", "[sanitizer][denoise]") {
  check_same_vectors(*gpu_or_skip(), *make_cpu_backend(pool()));
}

TEST_CASE("the network's tiles give the very pixels of the whole on CUDA", "[denoise]") {
  check_denoise_tiles_against_whole(*gpu_or_skip(), 0);
}

}  // namespace pipeline::testing
