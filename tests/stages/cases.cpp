#include "tests/stages/cases.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <random>

#include "tests/support/catch.h"

namespace pipeline::testing {
namespace {

Matrix uneven_kernel(int width, int height) {
  Matrix rows(height, Numbers(width));
  for (int i = 0; i < width * height; ++i)
    rows[i / width][i % width] = (1 + std::sin(i * i)) / (width * height);
  return rows;
}

std::vector<Values> other_paths(const std::string& name) {
  const auto size = [](double x, double y) { return Values{{"size", Numbers{x, y}}}; };
  const auto kernel = [](int width, int height) { return Values{{"kernel", uneven_kernel(width, height)}}; };
  const auto nlm = [](double patch, double search) {
    return Values{{"noise", 0.25}, {"patch", patch}, {"search", search}};
  };
  const auto resize = [](double x, double y, const char* filter) {
    return Values{{"scale", Numbers{x, y}}, {"filter", std::string(filter)}};
  };
  const auto convert = [](std::string from, std::string to) { return Values{{"from", from}, {"to", to}}; };
  const auto of_examples = [](std::string view, std::string look) {
    return Values{{"config", std::string("examples/looks/aces.ocio")},
                  {"from", std::string("ACEScg")},
                  {"view", view},
                  {"look", look}};
  };
  const std::map<std::string, std::vector<Values>> paths{
      {"gaussian",
       {{{"sigma", Numbers{0.3}}},
        {{"sigma", Numbers{3, 0.5}}},
        {{"sigma", Numbers{1, 4}}},
        {{"sigma", Numbers{9, 5}}}}},
      {"box",
       {size(5, 4),
        size(31, 8),
        {{"size", Numbers{5}}, {"anchor", Numbers{0, 4}}},
        size(40, 3),
        size(7, 101)}},
      {"unsharp", {{{"sigma", Numbers{5}}}}},
      {"nlm",
       {nlm(7, 5),
        nlm(9, 3),
        nlm(11, 3),
        nlm(13, 3),
        {{"search", 3.0}, {"frames", 2.0}},
        {{"patch", 13.0}, {"search", 1.0}, {"frames", 1.0}},
        {{"noise", 0.2}, {"search", 5.0}, {"model", std::string("rician")}},
        {{"patch", 5.0}, {"search", 3.0}, {"model", std::string("rician")}}}},
      {"bm3d", {{{"noise", 0.2}, {"border", std::string("shrink")}}}},
      {"nlml",
       {{{"noise", 0.2}, {"patch", 5.0}, {"search", 3.0}, {"neighbors", 4.0}},
        {{"noise", std::string("local")}, {"search", 5.0}, {"neighbors", 20.0}}}},
      {"mppca", {{{"patch", 5.0}}}},
      {"patch_search",
       {{{"search", 3.0}},
        {{"patch", 1.0}, {"search", 7.0}, {"keep", 300.0}, {"border", std::string("shrink")}}}},
      {"colorspace",
       {{{"from", std::string("ACEScg")}, {"display", std::string("sRGB")}},
        convert("ACEScct", "sRGB"),
        convert("ACEScg", "ARRI LogC3 (EI800)"),
        of_examples("ACES 1.0", "gamut"),
        of_examples("Warm", "grade")}},
      {"convolve",
       {kernel(5, 5),
        kernel(2, 6),
        kernel(9, 10),
        {{"row", Numbers{-1, 0, 1}}, {"column", Numbers{1, 2, 1, 0.5}}},
        {{"row", Numbers(40, 0.01)}},
        {{"kernel", uneven_kernel(3, 2)}, {"stack", Numbers{1, -2, 0.5}}},
        {{"row", Numbers{1, 2}}, {"stack", Numbers{0.1, 0.2}}}}},
      {"denoise",
       {{{"strength", 0.8}, {"chroma", 0.5}, {"profile", std::string("quality")}},
        {{"frames", 2.0}, {"strength", 0.9}}}},
      {"divide", {{{"image", std::string("matte")}, {"normalize", true}}, {{"image", std::string("2")}}}},
      {"invert", {{{"mask", std::string("matte")}}, {{"channels", std::string("0")}}}},
      {"grayscale", {{{"mask", std::string("matte")}}}},
      {"overlay",
       {{{"image", std::string("logo")}, {"position", std::string("top-left")}, {"margin", Numbers{-3}}}}},
      {"text", {{{"text", std::string("a\nbc")}, {"color", Numbers{1, 0.5, 0}}}}},
      {"temporal_median", {{{"frames", 2.0}}, {{"channels", std::string("0")}}}},
      {"deinterlace", {{{"order", std::string("bottom")}}}},
      {"sobel", {{{"direction", std::string("y")}}}},
      {"median",
       {{{"size", Numbers{3}}}, size(7, 7), size(4, 9), {{"size", Numbers{4, 3, 3}}, {"threshold", 0.21}}}},
      {"project", {{{"method", std::string("median")}}, {{"method", std::string("mean")}}}},
      {"measure", {{{"mask", std::string("matte")}}, {{"channels", std::string("0")}}}},
      {"erode", {size(2, 15), size(35, 17)}},
      {"dilate", {size(70, 2)}},
      {"bilateral", {{{"sigma", 0.5}}}},
      {"resize",
       {resize(1.7, 0.8, "cubic"),
        resize(0.3, 2, "nearest"),
        resize(0.09, 0.1, "lanczos"),
        {{"scale", Numbers{0.6, 1.3}}, {"antiring", true}},
        resize(0.004, 1, "box")}},
      {"crop", {{{"x", 3.0}, {"y", 1.0}}}},
      {"pad", {{{"left", 3.0}, {"bottom", 40.0}}}},
      {"flip", {{{"direction", std::string("vertical")}}}},
      {"rotate",
       {{{"degrees", 90.0}}, {{"degrees", -130.0}, {"expand", false}, {"filter", std::string("linear")}}}},
      {"transfer", {{{"to", std::string("srgb")}, {"from", std::string("rec709")}}}},
      {"add_noise", {{{"noise", 0.2}, {"model", std::string("rician")}}}},
  };
  return paths.contains(name) ? paths.at(name) : std::vector<Values>{};
}

std::vector<StageCase> list_cases() {
  std::vector<StageCase> cases;
  for (const StageType& type : registry().all()) {
    const auto stage = type.create();
    Parameters parameters;
    stage->declare(parameters);
    const Parameter* border = parameters.find("border");
    std::vector<Values> variants = other_paths(type.name);
    variants.insert(variants.begin(), type.example);
    for (std::size_t variant = 0; variant < variants.size(); ++variant) {
      const bool takes_each_border = border != nullptr && variants[variant].back().first != "border";
      for (const std::string& word : takes_each_border ? border->words : std::vector<std::string>{""}) {
        Values values = variants[variant];
        if (takes_each_border) values.emplace_back("border", word);
        try {
          cases.push_back(
              {type.name + " " + std::to_string(variant) + " " + word, registry().make(type.name, values)});
        } catch (const ParameterError& error) {
          if (std::string_view(error.what()).find("is too old") == std::string_view::npos) throw;
          WARN("skipped: " << error.what());
        }
      }
    }
  }
  return cases;
}

ImageFormat next_layout(Shape size, std::minstd_rand& random) {
  constexpr std::array kTypes{PixelType::uint8,  PixelType::float32, PixelType::uint8, PixelType::float32,
                              PixelType::uint16, PixelType::half,    PixelType::int16, PixelType::float64};
  constexpr std::array<std::pair<int, Alpha>, 8> kChannels{{{3, Alpha::none},
                                                            {3, Alpha::none},
                                                            {1, Alpha::none},
                                                            {4, Alpha::straight},
                                                            {4, Alpha::premultiplied},
                                                            {2, Alpha::straight},
                                                            {5, Alpha::straight},
                                                            {7, Alpha::none}}};
  const auto [channels, alpha] = kChannels.at(random() / 7 % kChannels.size());
  size.channels = channels;
  return {size, kTypes.at(random() / 7 % kTypes.size()), alpha};
}

bool suits(const NamedStage& stage, const ImageFormat& format) {
  try {
    // A long strip turned by some angle would fill millions of pixels.
    return description_after(with_partners(format, {stage}), {&stage, 1}).format.shape.pixels() < 1'000'000;
  } catch (const StageError&) {
    return false;
  }
}

}  // namespace

const std::vector<StageCase>& stage_cases() {
  static const std::vector<StageCase> cases = list_cases();
  return cases;
}

void for_each_trial(const std::vector<Shape>& sizes, int layouts,
                    const std::function<void(const NamedStage&, const Picture&)>& check) {
  std::minstd_rand random(sizes.size() + layouts);
  for (const StageCase& each : stage_cases()) {
    for (const Shape& size : sizes) {
      for (int layout = 0; layout < layouts; ++layout) {
        ImageFormat format = next_layout(size, random);
        // Most volumes have one channel, and some stages take no more.
        if (!suits(each.stage, format) || (size.is_volume() && layout % 2 == 0))
          format = {{size.width, size.height, 1, size.depth}, format.type};
        if (!suits(each.stage, format)) continue;
        INFO(each.label << " on " << describe(format) << ", alpha " << static_cast<int>(format.alpha));
        check(each.stage, random_picture(format, random()));
      }
    }
  }
}

void check_stays_finite(Backend& backend) {
  for (const Shape& shape : {Shape{48, 44, 3}, Shape{9, 8, 1, 7}}) {
    const Picture input = random_picture({shape}, 1);
    auto* samples = reinterpret_cast<float*>(input.bytes.data());
    for (std::size_t i = 0; i < shape.samples(); i += 5) samples[i] = i % 2 == 0 ? FLT_MAX : -FLT_MAX;
    for (const StageCase& each : stage_cases()) {
      if (!suits(each.stage, input.format)) continue;
      INFO(each.label);
      CHECK(std::ranges::all_of(intensities(run(backend, input, {each.stage}, PixelType::float32)),
                                [](float value) { return std::isfinite(value); }));
    }
  }
}

void check_agreement(const NamedStage& stage, const Picture& a, const Picture& b) {
  INFO("largest " << largest_difference(a, b) << ", root mean square " << root_mean_square_difference(a, b));
  CHECK(agree(stage, a, b));
}

Chain surrounded(const NamedStage& stage) {
  return {registry().make("add_noise", {{"noise", 0.02}}),
          registry().make("invert", {}),
          stage,
          registry().make("add_noise", {{"noise", 0.02}}),
          registry().make("exposure", {{"stops", Numbers{-0.5}}}),
          registry().make("grayscale", {})};
}

}  // namespace pipeline::testing
