// What every stage of the registry must do on CUDA.

#include <algorithm>
#include <cmath>
#include <span>

#include "runner/chain/cpu_backend.h"
#include "runner/chain/pass.h"
#include "tests/gpu/gpu_or_skip.h"
#include "tests/stages/cases.h"
#include "tests/support/catch.h"

namespace pipeline::testing {
namespace {

constexpr std::size_t kT4SharedMemory = std::size_t{64} << 10;

void check_against_cpu(const std::vector<Shape>& sizes, int layouts, bool with_neighbours,
                       std::size_t shared_memory = SIZE_MAX) {
  const auto gpu = gpu_or_skip(0, shared_memory);
  const auto cpu = make_cpu_backend(pool());
  for_each_trial(sizes, layouts, [&](const NamedStage& stage, const Picture& input) {
    const Chain chain = with_neighbours ? surrounded(stage) : Chain{stage};
    const PixelType type = input.format.type;
    check_agreement(stage, run(*gpu, input, chain, type), run(*cpu, input, chain, type));
  });
}

// In each border mode, on rows that are whole vectors and rows that are not, undivided and in bands.
void check_on_bytes(const std::string& name, const Values& values) {
  const auto gpu = gpu_or_skip();
  const auto banded = gpu_or_skip(std::size_t{400} * 528 * 3);
  const auto cpu = make_cpu_backend(pool());
  for (const std::string border : {"clamp", "reflect", "mirror", "wrap", "zero", "shrink", "valid"}) {
    Values with_border = values;
    with_border.emplace_back("border", border);
    const Chain chain{registry().make(name, with_border)};
    for (const Shape& shape :
         {Shape{8, 1, 1}, Shape{2, 37, 4}, Shape{75, 41, 2}, Shape{131, 70, 3}, Shape{528, 450, 3}}) {
      if (border == "valid" && shape.width < 40) continue;
      INFO(name << " " << border << ", width " << shape.width);
      const Picture input = random_picture({shape, PixelType::uint8}, 1);
      const Picture result = run(*gpu, input, chain, PixelType::uint8);
      CHECK(largest_difference(result, run(*cpu, input, chain, PixelType::uint8)) <=
            tolerance_for(PixelType::uint8));
      CHECK(largest_difference(result, run(*banded, input, chain, PixelType::uint8)) == 0);
    }
  }
}

}  // namespace

TEST_CASE("CUDA agrees with the CPU") {
  check_against_cpu({{1, 1}, {17, 13}, {4097, 3}, {260, 140}, {37, 19, 1, 14}}, 5, false);
}

TEST_CASE("CUDA agrees with the CPU between fused stages", "[sanitizer]") {
  check_against_cpu({{72, 41}}, 2, true);
}

TEST_CASE("CUDA agrees with the CPU on volumes", "[sanitizer][volumes]") {
  check_against_cpu({{35, 7, 1, 6}}, 2, false);
}

TEST_CASE("every stage fits a T4's shared memory") {
  check_against_cpu({{260, 140}, {37, 19, 1, 14}}, 5, false, kT4SharedMemory);
}

// A launch that asks for more than the cap fails, also on a larger card.
TEST_CASE("large tiles shrink to a T4's shared memory") {
  const auto gpu = gpu_or_skip(0, kT4SharedMemory);
  const auto cpu = make_cpu_backend(pool());
  const Picture input = random_picture({{150, 90, 4}}, 1);
  for (const NamedStage& stage :
       {registry().make("gaussian", {{"sigma", Numbers{4}}}),
        registry().make("unsharp", {{"sigma", Numbers{4}}}),
        registry().make("median", {{"size", Numbers{25}}}), registry().make("bilateral", {{"sigma", 6.0}}),
        registry().make("nlm", {{"noise", 0.1}, {"search", 35.0}}),
        registry().make("resize", {{"scale", Numbers{0.05}}})}) {
    INFO(stage.name);
    check_agreement(stage, run(*gpu, input, {stage}, PixelType::float32),
                    run(*cpu, input, {stage}, PixelType::float32));
  }
}

TEST_CASE("fused passes agree with one pass a stage on CUDA") {
  const auto gpu = gpu_or_skip();
  for_each_trial({{132, 75}}, 1, [&](const NamedStage& stage, const Picture& input) {
    const Chain chain = surrounded(stage);
    check_agreement(stage, run(*gpu, input, chain, PixelType::float32),
                    run(*gpu, input, chain, PixelType::float32, {.fuse = false}));
  });
}

TEST_CASE("bands give the very pixels of an undivided run", "[bands]") {
  const auto whole = gpu_or_skip();
  for_each_trial({{100, 1500}, {20, 23, 1, 90}}, 1, [&](const NamedStage& stage, const Picture& input) {
    const Chain chain = surrounded(stage);
    const Plan plan = plan_for(input.format, chain, PixelType::float32);
    std::size_t widest_row = 0;
    for (const ImageFormat& image : plan.images) widest_row = std::max(widest_row, image.row_bytes());
    std::size_t scratch = 0;
    const Plan in_clip = plan_for(input.format, {stage}, PixelType::float32, with_all_neighbours({stage}));
    for (const auto& pass : (frames_needed(chain) > 0 ? in_clip : plan).passes)
      scratch = std::max(scratch, pass->operation->scratch_bytes({512, Operation::kBandRows}));
    const auto banded = gpu_or_skip(300 * widest_row + 2 * scratch);
    const std::vector<float> expected = intensities(run(*whole, input, chain, PixelType::float32));
    const bool is_same = intensities(run(*banded, input, chain, PixelType::float32)) == expected;
    CHECK(is_same);
  });
}

TEST_CASE("small windows on 8-bit pixels agree with the CPU", "[sanitizer]") {
  const Matrix uneven{{0.1, 0.2, 0, -0.1, 0.3}, {0.2, 0, 0.1, 0.1, 0}, {0, -0.2, 0.1, 0.1, 0.1}};
  check_on_bytes("box", {{"size", Numbers{3}}});
  check_on_bytes("box", {{"size", Numbers{5, 4}}});
  check_on_bytes("convolve", {{"kernel", uneven}});
}

TEST_CASE("separable windows on 8-bit pixels agree with the CPU", "[sanitizer]") {
  for (const double sigma : {1, 2, 3, 4}) check_on_bytes("gaussian", {{"sigma", Numbers{sigma}}});
  check_on_bytes("convolve", {{"row", Numbers{-0.2, 0.1, 0, 0.7, 0.3, 0.1}}, {"column", Numbers{0.9, 0.2}}});
}

TEST_CASE("resizing 8-bit pixels agrees with the CPU", "[sanitizer]") {
  for (const Numbers& scale : {Numbers{0.5}, Numbers{0.3}, Numbers{1.7, 0.8}})
    check_on_bytes("resize", {{"scale", scale}});
}

TEST_CASE("nlm on 8-bit pixels agrees with the CPU", "[sanitizer]") {
  for (const double patch : {3, 5, 7, 9, 11})
    check_on_bytes("nlm", {{"noise", 0.25}, {"patch", patch}, {"search", 5.0}});
}

TEST_CASE("a long blur keeps its accuracy at any magnitude", "[sanitizer]") {
  const auto gpu = gpu_or_skip();
  const auto cpu = make_cpu_backend(pool());
  const Chain blur{registry().make("gaussian", {{"sigma", Numbers{9}}})};
  for (const float scale : {1e-25F, 1e-9F, 1.0F, 65535.0F, 1e25F}) {
    INFO(scale);
    const Picture input = random_picture({{200, 170, 3}}, 1);
    const std::span samples(reinterpret_cast<float*>(input.bytes.data()), input.format.shape.samples());
    for (float& sample : samples) sample *= scale;
    samples[samples.size() / 3] = 1e30F;
    CHECK(std::ranges::equal(intensities(run(*gpu, input, blur, PixelType::float32)),
                             intensities(run(*cpu, input, blur, PixelType::float32)),
                             [](float a, float b) { return std::abs(a - b) <= 1e-5F * b; }));
  }
}

TEST_CASE("windows too large for shared memory agree with the CPU", "[sanitizer]") {
  const auto gpu = gpu_or_skip();
  const auto cpu = make_cpu_backend(pool());
  const Picture input = random_picture({{9, 6, 4}}, 1);
  for (const NamedStage& stage : {registry().make("median", {{"size", Numbers{3, 260}}}),
                                  registry().make("bilateral", {{"sigma", 30.0}}),
                                  registry().make("gaussian", {{"sigma", Numbers{100}}}),
                                  registry().make("box", {{"size", Numbers{1001}}})}) {
    INFO(stage.name);
    CHECK(largest_difference(run(*gpu, input, {stage}, PixelType::float32),
                             run(*cpu, input, {stage}, PixelType::float32)) <= 1e-4);
  }
}

TEST_CASE("finite input gives finite output on CUDA") { check_stays_finite(*gpu_or_skip()); }

}  // namespace pipeline::testing
