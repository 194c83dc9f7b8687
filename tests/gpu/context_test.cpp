// What an operation gets from its CudaContext, and what comes back beside its image.

#include "cuda/backend/stream_context.h"
#include "tests/gpu/gpu_or_skip.h"
#include "tests/stages/reporting_stage.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("a constant goes to a device once, for all its streams", "[sanitizer]") {
  gpu_or_skip();
  const CudaDevice card = survey_cuda().devices.front();
  Device device(card.index, 0);
  StreamContext first(device, pool(), 0);
  StreamContext second(device, pool(), 1);
  CHECK(first.compute_capability() == 10 * card.compute_major + card.compute_minor);

  std::vector<std::byte> bytes(1 << 20);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  const auto weights = std::make_shared<const std::vector<std::byte>>(bytes);
  const void* copy = first.constant(weights);
  CHECK(second.constant(weights) == copy);
  CHECK(second.constant(std::make_shared<const std::vector<std::byte>>(bytes)) != copy);

  std::vector<std::byte> back(bytes.size());
  REQUIRE(cudaMemcpyAsync(back.data(), copy, back.size(), cudaMemcpyDeviceToHost, second.stream()) ==
          cudaSuccess);
  second.drain();
  const bool is_same = back == bytes;
  CHECK(is_same);
}

TEST_CASE("a measurement comes back from CUDA, whole and in bands", "[sanitizer]") {
  const ImageFormat format{{100, 1500, 1}, PixelType::float32};
  for (const std::size_t device_memory : {std::size_t{0}, 300 * format.row_bytes()}) {
    Job job;
    job.plan = plan_for(format, {{"look", std::make_shared<ReportingStage>()}}, format.type);
    job.input = random_picture(format, 1);
    const float expected = intensities(job.input).front();
    run_now(*gpu_or_skip(device_memory), job);
    REQUIRE(job.measurements.size() == 1);
    CHECK(*reinterpret_cast<const float*>(job.measurements[0].data()) == expected);
  }
}

}  // namespace pipeline::testing
