// Uses the installed headers alone, and the shared library.

#include <pipeline/pipeline.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <random>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

using Status = FileReport::Status;

const LoadOptions kOnCpu{.device = "cpu"};
const std::string kNoisyFrames = EXAMPLES "/noisy";

template <typename T>
std::span<const std::byte> bytes_of(const std::vector<T>& samples) {
  return std::as_bytes(std::span(samples));
}

template <typename T>
std::vector<T> copy_of(const Image& image) {
  return {image.samples<T>().begin(), image.samples<T>().end()};
}

template <typename T>
std::vector<T> random_samples(const ImageLayout& layout, std::mt19937& random, int least, int most) {
  std::vector<T> samples(static_cast<std::size_t>(layout.width) * layout.height * layout.depth *
                         layout.channels);
  for (T& sample : samples) sample = static_cast<T>(least + static_cast<int>(random() % (most - least + 1)));
  return samples;
}

template <typename Call>
std::string message_of(Error::Kind kind, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    CHECK(error.kind() == kind);
    return error.what();
  }
  FAIL("nothing was thrown");
  return "";
}

bool has(const std::string& text, const std::string& part) {
  UNSCOPED_INFO(text);
  return text.find(part) != std::string::npos;
}

TEST_CASE("a mean in memory equals the integer sum, for pictures and for arrays") {
  const auto mean =
      Pipeline::from_text("output: {rounding: truncate}\nstages:\n  - box: {size: '${side}', border: valid}",
                          {.device = "cpu", .variables = {{"side", "3"}}});
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const ImageLayout layout{.width = static_cast<int>(3 + random() % 40),
                             .height = static_cast<int>(3 + random() % 40),
                             .channels = static_cast<int>(1 + random() % 6),
                             .scale = round % 2 == 0 ? SampleScale::picture : SampleScale::own_units};
    const auto samples = random_samples<std::uint8_t>(layout, random, 0, 255);
    std::vector<std::uint8_t> expected;
    for (int y = 0; y + 2 < layout.height; ++y) {
      for (int i = 0; i < (layout.width - 2) * layout.channels; ++i) {
        int sum = 0;
        for (int n = 0; n < 9; ++n)
          sum += samples[((y + n / 3) * layout.width + n % 3) * layout.channels + i];
        expected.push_back(sum / 9);
      }
    }
    const Image result = mean.run(layout, bytes_of(samples)).image;
    CHECK(result.layout.width == layout.width - 2);
    CHECK(result.layout.scale == layout.scale);
    CHECK(copy_of<std::uint8_t>(result) == expected);
  }
}

TEST_CASE("a picture's integers are on a 0 to 1 scale, and an array's are as they stand") {
  const std::vector<std::uint16_t> samples{0, 13107, 65535};
  const auto copy = Pipeline::from_text("stages: []", kOnCpu);
  ImageLayout layout{.width = 3, .height = 1, .type = SampleType::uint16};
  const ImageOptions as_float{.type = SampleType::float32};
  CHECK(copy_of<std::uint16_t>(copy.run(layout, bytes_of(samples)).image) == samples);
  CHECK(std::abs(copy.run(layout, bytes_of(samples), as_float).image.samples<float>()[1] - 0.2F) < 1e-6F);
  layout.scale = SampleScale::own_units;
  CHECK(copy.run(layout, bytes_of(samples), as_float).image.samples<float>()[1] == 13107.0F);

  const ImageResult clipped = copy.run(layout, bytes_of(samples), {.type = SampleType::uint8});
  CHECK(copy_of<std::uint8_t>(clipped.image) == std::vector<std::uint8_t>{0, 255, 255});
  CHECK(clipped.warnings.size() == 1);
}

TEST_CASE("a sample that is not a number is replaced, with a warning") {
  const std::vector<float> samples{NAN, 0.25F};
  const auto result = Pipeline::from_stage("invert", {}, kOnCpu)
                          .run({.width = 2, .height = 1, .type = SampleType::float32}, bytes_of(samples));
  CHECK(copy_of<float>(result.image) == std::vector<float>{1, 0.75F});
  CHECK(has(result.warnings.at(0), "1 NaN"));
}

TEST_CASE("a plugin's stage sees a volume's three axes") {
  std::mt19937 random(2);
  for (int round = 0; round < 30; ++round) {
    const ImageLayout layout{.width = static_cast<int>(1 + random() % 9),
                             .height = static_cast<int>(1 + random() % 30),
                             .depth = static_cast<int>(1 + random() % 7),
                             .type = SampleType::int16,
                             .scale = SampleScale::own_units};
    const auto samples = random_samples<std::int16_t>(layout, random, -3000, 3000);
    const int axis = round % 3;
    const int step = static_cast<int>(random() % 9) - 4;
    const auto probe =
        Pipeline::from_stage("probe", {{"step", step}, {"axis", std::string(1, "xyz"[axis])}, {"gain", -2.0}},
                             {.device = "cpu", .plugins = {PROBE_PLUGIN}});
    const int sides[] = {layout.width, layout.height, layout.depth};
    const int strides[] = {1, layout.width, layout.width * layout.height};
    std::vector<std::int16_t> expected;
    for (int i = 0; i < std::ssize(samples); ++i) {
      const int at = i / strides[axis] % sides[axis];
      expected.push_back(-2 * samples[i + (std::clamp(at + step, 0, sides[axis] - 1) - at) * strides[axis]]);
    }
    CHECK(copy_of<std::int16_t>(probe.run(layout, bytes_of(samples)).image) == expected);
  }
}

TEST_CASE("side outputs come back by name, with or without the image") {
  const auto search = Pipeline::from_stage("patch_search", {{"search", 3}, {"patch", 1}}, kOnCpu);
  CHECK(search.side_outputs() == std::vector<std::string>{"distances", "values"});
  CHECK(search.only_observes());

  std::mt19937 random(3);
  const ImageLayout layout{
      .width = 5, .height = 4, .depth = 3, .type = SampleType::int16, .scale = SampleScale::own_units};
  const auto samples = random_samples<std::int16_t>(layout, random, -500, 500);
  std::vector<float> values;
  std::vector<float> distances;
  for (int i = 0; i < std::ssize(samples); ++i) {
    for (int n = 0; n < 27; ++n) {
      const int x = std::clamp(i % 5 + n % 3 - 1, 0, 4);
      const int y = std::clamp(i / 5 % 4 + n / 3 % 3 - 1, 0, 3);
      const int z = std::clamp(i / 20 + n / 9 - 1, 0, 2);
      values.push_back(samples[(z * 4 + y) * 5 + x]);
      distances.push_back((values.back() - samples[i]) * (values.back() - samples[i]));
    }
  }
  for (const bool wants_image : {false, true}) {
    const ImageResult result = search.run(layout, bytes_of(samples), {wants_image, {"values", "distances"}});
    CHECK(copy_of<float>(result.side_outputs.at("values")) == values);
    CHECK(copy_of<float>(result.side_outputs.at("distances")) == distances);
    CHECK(result.side_outputs.at("values").layout.channels == 27);
    CHECK(copy_of<std::int16_t>(result.image) == (wants_image ? samples : std::vector<std::int16_t>()));
  }

  const std::vector<std::uint8_t> volume(256 * 256 * 256);
  const auto too_much = [&] {
    Pipeline::from_stage("patch_search", {{"search", 41}}, kOnCpu)
        .run({.width = 256, .height = 256, .depth = 256}, bytes_of(volume), {false, {"values"}});
  };
  CHECK(has(message_of(Error::Kind::memory, too_much), "needs 4.2 TiB"));
}

TEST_CASE("each kind of argument reaches a stage") {
  const std::vector<float> samples{1, 2, 4};
  const auto run = [&](const std::string& stage, const std::vector<Argument>& arguments) {
    const ImageLayout layout{.width = 3, .height = 1, .type = SampleType::float32};
    return copy_of<float>(
        Pipeline::from_stage(stage, arguments, kOnCpu).run(layout, bytes_of(samples)).image);
  };
  CHECK(run("exposure", {{"", 1}}) == std::vector<float>{2, 4, 8});
  CHECK(run("dilate", {{"size", Argument::List{3, 1}}}) == std::vector<float>{2, 4, 4});
  CHECK(run("convolve", {{"kernel", Argument::Rows{{0, 0, 1}}}, {"scale", "1/2"}, {"border", "zero"}}) ==
        std::vector<float>{0, 0.5F, 1});
}

TEST_CASE("mistakes get a config's messages") {
  const auto mistake = [](const std::string& stage, const std::vector<Argument>& arguments) {
    return message_of(Error::Kind::usage, [&] { Pipeline::from_stage(stage, arguments, kOnCpu); });
  };
  CHECK(has(mistake("gausian", {}), "did you mean 'gaussian'?"));
  CHECK(has(mistake("gaussian", {{"sigam", 2}}), "unknown key 'sigam' in gaussian; did you mean 'sigma'?"));
  CHECK(has(mistake("gaussian", {{"sigma", -1}}), "-1 is out of range"));
  CHECK(has(mistake("gaussian", {{"sigma", double{NAN}}}), "sigma takes a number"));
  CHECK(has(mistake("gaussian", {{"sigma", 1}, {"sigma", 2}}), "duplicate key"));
  CHECK(has(mistake("gaussian", {{"", 1}, {"radius", 2}}), "must be the only one"));
  CHECK(has(mistake("box", {{"size", 2.5}}), "a whole number"));
  CHECK(has(message_of(Error::Kind::usage, [] { Pipeline::from_text("stages:\n  - blur"); }), "<text>:2:5"));
  CHECK(has(message_of(Error::Kind::usage, [] { Pipeline::from_file("absent.yaml"); }), "absent.yaml"));
}

TEST_CASE("an array is read through its strides, beside a named image") {
  const std::vector<float> samples{1, 2, 3, 4, 5, 6, 7, 8};
  const std::vector<float> dark{1, 2};
  const auto chain = Pipeline::from_stage("subtract", {{"image", "dark"}}, {.device = "cpu"}, {{"dark", ""}});
  // Two frames of 2x2, each transposed and the last one first.
  const InputArray input{{"NYX", {2, 2, 2}, {-4, 1, 2}, SampleType::float32}, &samples[4]};
  ArrayOptions options;
  CHECK_THROWS_AS(chain.run_array(input, options), Error);
  options.images["dark"] = {{"YX", {2, 2}, {0, 1}, SampleType::float32}, dark.data()};
  const ArrayResult result = chain.run_array(input, options);
  const auto* found = static_cast<const float*>(result.image.data);
  CHECK(result.image.layout.shape == input.layout.shape);
  CHECK(std::vector(found, found + 8) == std::vector<float>{4, 5, 5, 6, 0, 1, 1, 2});
}

TEST_CASE("an image that cannot be run is refused") {
  const std::vector<std::uint8_t> samples(12);
  const auto invert = Pipeline::from_stage("invert", {}, kOnCpu);
  const auto mistake = [&](const ImageLayout& layout, const ImageOptions& options = {}) {
    return message_of(Error::Kind::usage, [&] { invert.run(layout, bytes_of(samples), options); });
  };
  CHECK(has(mistake({.width = 5, .height = 3}), "takes 15 bytes, and 12 were given"));
  CHECK(has(mistake({.width = -4, .height = -3}), "is empty"));
  CHECK(has(mistake({.width = 1 << 30, .height = 1 << 30, .depth = 1 << 30}), "12 were given"));
  CHECK(has(mistake({.width = 4, .height = 1, .channels = 3, .alpha = AlphaChannel::straight}), "no alpha"));
  CHECK(has(mistake({.width = 4, .height = 3}, {.side_outputs = {"noise_map"}}), "no stage has"));
  CHECK(has(mistake({.width = 4, .height = 3}, {.wants_image = false}), "neither"));

  const auto run = [&](const Pipeline& chain) { chain.run({.width = 4, .height = 3}, bytes_of(samples)); };
  const auto crop = Pipeline::from_stage("crop", {{"x", 9}, {"width", 2}, {"height", 2}}, kOnCpu);
  CHECK(has(message_of(Error::Kind::failed, [&] { run(crop); }), "crop: "));
  const auto enlarge = Pipeline::from_stage("resize", {{"width", 4096}, {"filter", "nearest"}},
                                            {.device = "cpu", .memory = 1 << 20});
  CHECK(has(message_of(Error::Kind::memory, [&] { run(enlarge); }), "MiB of memory, and the budget is 1"));
}

TEST_CASE("one pipeline serves several threads, and its results outlive it") {
  std::vector<std::future<Image>> results;
  for (std::optional chain = Pipeline::from_stage("invert", {}, kOnCpu); results.size() < 8;) {
    const std::vector<std::uint8_t> samples(300 * 200, results.size());
    results.push_back(std::async(std::launch::async, [invert = *chain, samples] {
      return invert.run({.width = 300, .height = 200}, bytes_of(samples)).image;
    }));
  }
  for (int i = 0; i < 8; ++i)
    CHECK(std::ranges::count(results[i].get().samples<std::uint8_t>(), 255 - i) == 300 * 200);
}

TEST_CASE("a run in memory can be stopped") {
  // Far more work than fits between two calls of on_progress.
  const auto slow = Pipeline::from_stage("bilateral", {{"sigma", 30}, {"radius", 60}}, kOnCpu);
  const std::vector<std::uint8_t> samples(4000 * 4000);
  std::stop_source stopper;
  int calls = 0;
  RunControl control{.on_progress =
                         [&](const RunProgress& progress) {
                           CHECK(progress.finished == 0);
                           if (++calls == 2) stopper.request_stop();
                         },
                     .stop = stopper.get_token()};
  const auto run = [&] { slow.run({.width = 4000, .height = 4000}, bytes_of(samples), {}, control); };
  message_of(Error::Kind::cancelled, run);

  control = {.on_progress = [](const RunProgress&) { throw std::domain_error("the host's own"); }};
  CHECK_THROWS_AS(run(), std::domain_error);
}

TEST_CASE("files are run, resumed and reported") {
  const ScratchFolder folder;
  std::filesystem::copy(kNoisyFrames, folder / "in");
  std::ofstream(folder / "in/torn.png") << "not a picture";
  std::ofstream(folder / "config.yaml") << "input: in\noutput: out\nstages: [invert]";
  const auto invert = Pipeline::from_file(folder / "config.yaml", kOnCpu);

  std::stop_source stopped;
  stopped.request_stop();
  CHECK(invert.run_files({}, {.stop = stopped.get_token()}).count(Status::left) == 4);
  CHECK_FALSE(std::filesystem::exists(folder / "out"));

  RunProgress last;
  const auto on_progress = [&last, caller = std::this_thread::get_id()](const RunProgress& progress) {
    CHECK(std::this_thread::get_id() == caller);
    last = progress;
  };
  const BatchReport first = invert.run_files({}, {.on_progress = on_progress});
  CHECK((last.finished == 4 && last.total == 4));
  CHECK(first.count(Status::done) == 3);
  CHECK(std::filesystem::exists(first.files.front().outputs.at(0)));
  CHECK(first.files.back().status == Status::failed);
  CHECK_FALSE(first.files.back().error.empty());
  CHECK_FALSE(first.is_complete());
  CHECK(invert.run_files().count(Status::up_to_date) == 3);

  const BatchReport part = invert.run_files(
      {.inputs = {kNoisyFrames}, .output = folder / "other", .shard_index = 2, .shard_count = 3});
  CHECK(part.is_complete());
  CHECK(part.files.at(0).outputs == std::vector{folder / "other/lake.0003.png"});
  CHECK(has(message_of(Error::Kind::usage, [&] { invert.run_files({.output = folder / "in"}); }),
            "is the input"));
}

}  // namespace
}  // namespace pipeline
