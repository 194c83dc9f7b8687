// What an operation gets from its CudaContext, and what comes back beside its image.

#include <optional>
#include <thread>

#include "cuda/backend/stream_context.h"
#include "cuda/backend/transfer.h"
#include "runner/chain/cpu_backend.h"
#include "tests/gpu/gpu_or_skip.h"
#include "tests/stages/reporting_stage.h"
#include "tests/support/catch.h"
#include "tests/support/memory_sequence.h"

namespace pipeline::testing {

TEST_CASE("a constant goes to a device once, for all its streams", "[sanitizer]") {
  gpu_or_skip();
  const CudaDevice card = survey_cuda().devices.front();
  Device device(card.index, 0);
  StreamContext first(device, pool(), 0);
  StreamContext second(device, pool(), 1);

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

TEST_CASE("a thread without a context frees and unpins, and is left without one", "[sanitizer]") {
  gpu_or_skip();
  Device device(survey_cuda().devices.back().index, 0);
  StreamContext context(device, pool(), 0);
  DeviceBuffer on_device = context.allocate(1 << 20);
  std::optional<HostPool> own_pool(std::in_place, 0);
  HostBuffer pinned = own_pool->allocate(1 << 20);
  REQUIRE(pin(pinned));
  const void* address = pinned.data();

  CUctx_st* left_with = current_context();
  REQUIRE(left_with != nullptr);
  std::jthread([&] {
    on_device.reset();
    pinned = {};
    own_pool.reset();
    left_with = current_context();
  }).join();
  CHECK(left_with == nullptr);

  context.drain();
  std::uint64_t used = 1;
  REQUIRE(cudaMemPoolGetAttribute(device.pool(), cudaMemPoolAttrUsedMemCurrent, &used) == cudaSuccess);
  CHECK(used == 0);
  cudaPointerAttributes attributes{};
  REQUIRE(cudaPointerGetAttributes(&attributes, address) == cudaSuccess);
  CHECK(attributes.type == cudaMemoryTypeUnregistered);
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

TEST_CASE("cached frames stay on one card, cross between two, and come back for bands", "[sanitizer]") {
  const ImageFormat format{{100, 1500, 3}, PixelType::uint8};
  const Chain stages{registry().make("gaussian", {{"sigma", Numbers{1}}}),
                     registry().make("temporal_median", {{"frames", 2.0}})};
  std::vector<Picture> pictures;
  for (int number = 0; number < 5; ++number) pictures.push_back(random_picture(format, number));
  Clip clip;
  for (int number = 0; number < 5; ++number) clip[number] = &pictures[number];
  const auto middle_frame = [&](Backend& backend) {
    return std::move(
        run_clip(backend, pool(), clip, {1, 2, 3}, stages, {{1, format.type}, {2, format.type}}).at(2));
  };

  const auto whole = gpu_or_skip();
  Job job{.plan = pipeline::Chain(stages, {{2}}).plan_segment(0, description_of(format), {}, {}),
          .input = random_picture(format, 0),
          .encode_requests = {{.may_stay_on_device = true}}};
  run_now(*whole, job);
  CHECK((job.outputs.at(0).on_device != nullptr && job.outputs.at(0).bytes.size() == 0));

  const Outputs expected = middle_frame(*whole);
  const Outputs by_cpu = middle_frame(*make_cpu_backend(pool()));
  const CudaDevice card = survey_cuda().devices.front();
  const Outputs by_two = middle_frame(*make_cuda_backend(pool(), {{card, card}, 2}));
  // Room for the blur of one frame, but not for the median of five.
  const Outputs in_bands = middle_frame(*gpu_or_skip(10 * format.bytes()));
  for (std::size_t output = 0; output < expected.size(); ++output) {
    CHECK(largest_difference(expected[output], by_cpu[output]) <= tolerance_for(format.type));
    CHECK(largest_difference(expected[output], by_two[output]) == 0);
    CHECK(largest_difference(expected[output], in_bands[output]) == 0);
  }
}

}  // namespace pipeline::testing
