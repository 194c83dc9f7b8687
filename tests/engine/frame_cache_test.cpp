// The chain is cut at temporal stages, and each frame goes through each stage once.

#include <algorithm>
#include <numeric>

#include "runner/chain/cpu_backend.h"
#include "runner/chain/pass.h"
#include "tests/engine/fake_backend.h"
#include "tests/stages/harness.h"
#include "tests/support/catch.h"
#include "tests/support/memory_sequence.h"

namespace pipeline::testing {
namespace {

constexpr ImageFormat kGrey{{24, 16, 1}, PixelType::float32};
constexpr int kFrames = 12;

NamedStage temporal(const std::string& name, double frames) {
  return registry().make(name, {{"frames", frames}});
}

// The CPU behind several streams, which counts the jobs that run each step.
class CountingBackend {
 public:
  std::map<std::string, int> runs;
  std::string fails_once;  // The first job with this step.

 private:
  void run(Job& job) {
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& pass : job.plan.passes) {
        for (const std::string& step : pass->steps) {
          if (++runs[step] == 1 && step == fails_once) job.failure = {JobFailure::Kind::file, "planted"};
        }
      }
    }
    if (!job.failure) run_now(*cpu_, job);
  }

  std::unique_ptr<Backend> cpu_ = make_cpu_backend(pool());
  std::mutex mutex_;

 public:
  // Last, so that its threads end first.
  FakeBackend backend{{{3, 1}}, [this](Job& job, int /*slowness*/) { run(job); }};
};

struct Footage {
  Footage() : numbers(kFrames) {
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const int number : numbers) pictures.push_back(random_picture(kGrey, number));
    for (const int number : numbers) clip[number] = &pictures[number];
  }

  std::vector<int> numbers;
  std::vector<Picture> pictures;
  Clip clip;
};

using Frames = std::map<int, std::vector<float>>;

Frames mean_over_time(const Frames& frames, int reach) {
  Frames means;
  for (const auto& [number, own] : frames) {
    const auto first = frames.lower_bound(number - reach);
    const auto last = frames.upper_bound(number + reach);
    std::vector<float>& mean = means[number] = std::vector<float>(own.size());
    for (auto other = first; other != last; ++other) {
      for (std::size_t i = 0; i < mean.size(); ++i)
        mean[i] += other->second[i] / static_cast<float>(std::distance(first, last));
    }
  }
  return means;
}

TEST_CASE("N frames take N runs of each stage, whatever follows it") {
  const Footage footage;
  const Chain stages{registry().make("bm3d", {{"noise", 0.1}}), temporal("temporal_median", 2),
                     registry().make("invert", {}), temporal("temporal_mean", 1),
                     registry().make("gaussian", {{"sigma", Numbers{1}}})};
  for (const int threads : {1, 2, 8}) {
    CountingBackend counting;
    run_clip(counting.backend, pool(), footage.clip, footage.numbers, stages, {{1}, {3}, {5}}, true, threads);
    for (const char* name : {"temporal_median", "invert", "temporal_mean", "gaussian"})
      CHECK(counting.runs[name] == kFrames);
    // It may take several passes.
    CountingBackend one_frame;
    run(one_frame.backend, footage.pictures[0], {stages[0]}, PixelType::float32);
    CHECK(one_frame.runs["bm3d"] > 0);
    CHECK(counting.runs["bm3d"] == kFrames * one_frame.runs["bm3d"]);
  }
}

TEST_CASE("only the frames that a wanted one depends on are filtered") {
  const Footage footage;
  CountingBackend counting;
  run_clip(counting.backend, pool(), footage.clip, {5},
           Chain{registry().make("invert", {}), temporal("temporal_median", 2), temporal("temporal_mean", 1)},
           {{3}});
  CHECK(counting.runs ==
        std::map<std::string, int>{{"invert", 7}, {"temporal_median", 3}, {"temporal_mean", 1}});
}

TEST_CASE("outputs before, at and after the cuts are right, also beside a gap") {
  Footage footage;
  footage.clip.erase(4);
  std::erase(footage.numbers, 4);
  const NamedStage invert = registry().make("invert", {});
  const Chain stages{invert, invert, invert, temporal("temporal_mean", 1), temporal("temporal_mean", 2)};
  Frames inputs;
  for (const auto& [number, picture] : footage.clip) inputs[number] = intensities(*picture);
  Frames inverted = inputs;
  for (auto& [number, values] : inverted)
    std::ranges::transform(values, values.begin(), [](float value) { return 1 - value; });
  const Frames once = mean_over_time(inverted, 1);
  const std::vector expected{inputs, inverted, inputs, inverted, once, mean_over_time(once, 2)};

  CountingBackend counting;
  for (const auto& [number, outputs] : run_clip(counting.backend, pool(), footage.clip, footage.numbers,
                                                stages, {{0}, {1}, {2}, {3}, {4}, {5}})) {
    REQUIRE(outputs.size() == expected.size());
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      CAPTURE(number, output);
      CHECK(std::ranges::equal(intensities(outputs[output]), expected[output].at(number),
                               [](float a, float b) { return std::abs(a - b) < 1e-5F; }));
    }
  }
}

TEST_CASE("a failure in a cached image ends the frames that wait for it") {
  const Footage footage;
  CountingBackend counting;
  counting.fails_once = "invert";
  CHECK_THROWS_AS(run_clip(counting.backend, pool(), footage.clip, footage.numbers,
                           Chain{registry().make("invert", {}), temporal("temporal_mean", 2)}, {{2}}),
                  std::runtime_error);
}

TEST_CASE("a shared frame is let go with its last expected reader") {
  const Picture picture = random_picture(kGrey, 0);
  const auto make = [&] { return std::make_unique<MemoryFrame>(picture, 0, pool()); };
  FrameCache cache;
  cache.expect("a");
  cache.expect("a");
  const std::weak_ptr<CachedFrame> first = cache.take("a", make);
  CHECK_FALSE(first.expired());
  const CachedFrame* const address = first.lock().get();
  CHECK(cache.take("a", make).get() == address);
  CHECK(first.expired());
}

}  // namespace
}  // namespace pipeline::testing
