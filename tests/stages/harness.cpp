#include "tests/stages/harness.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "runner/frame/partner.h"
#include "stages/builtin.h"
#include "stages/core/sample.h"
#include "tests/support/memory_sequence.h"

namespace pipeline::testing {

HostPool& pool() {
  // Never destroyed: its pinned blocks would outlive the CUDA runtime.
  static auto* shared = new HostPool(std::size_t{1} << 30);
  return *shared;
}

const Registry& registry() {
  static const Registry stages = builtin_stages();
  return stages;
}

Picture random_picture(const ImageFormat& format, std::uint32_t seed) {
  Picture picture{format, Encoding::pixels, pool().allocate(format.bytes())};
  std::minstd_rand random(seed + 1);
  std::uniform_real_distribution<float> uniform;
  with_sample_type(format.type, [&](auto type) {
    auto* samples = reinterpret_cast<decltype(type)*>(picture.bytes.data());
    for (std::size_t i = 0; i < format.shape.samples(); ++i) {
      const bool is_alpha = static_cast<int>(i % format.shape.channels) == format.alpha_channel();
      samples[i] =
          from_intensity<decltype(type)>(is_alpha ? 0.2F + 0.8F * uniform(random) : uniform(random), {});
    }
  });
  return picture;
}

std::vector<float> intensities(const Picture& picture) {
  std::vector<float> values(picture.format.shape.samples());
  with_sample_type(picture.format.type, [&](auto type) {
    const auto* samples = reinterpret_cast<const decltype(type)*>(picture.bytes.data());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = to_intensity(samples[i]);
  });
  return values;
}

namespace {

class RandomPartner final : public Partner {
 public:
  explicit RandomPartner(const ImageFormat& format) : description_(description_of(format)) {}

  std::string label() const override { return "a random picture"; }
  const FrameDescription& description() const override { return description_; }
  double mean(const std::vector<int>& /*channels*/) override { return 0.5; }
  std::shared_ptr<FrameBuffer> samples(Warnings& /*warnings*/) override {
    auto buffer = std::make_shared<FrameBuffer>();
    buffer->picture = random_picture(description_.format, 7);
    return buffer;
  }

 private:
  FrameDescription description_;
};

}  // namespace

FrameDescription with_partners(const ImageFormat& input, const Chain& chain) {
  FrameDescription frame = description_of(input);
  const Shape grey{input.shape.width, input.shape.height, 1, input.shape.depth};
  const std::map<std::string, ImageFormat> formats{{"other", input},
                                                   {"flat", input},
                                                   {"matte", {grey, PixelType::uint8}},
                                                   {"logo", {{21, 9, 4}, PixelType::uint8, Alpha::straight}}};
  for (const NamedStage& stage : chain) {
    for (const std::string& name : stage.images_read()) {
      if (formats.contains(name)) frame.partners[name] = std::make_shared<RandomPartner>(formats.at(name));
    }
  }
  return frame;
}

PlanOptions with_all_neighbours(const Chain& chain) {
  PlanOptions options;
  for (int offset = -frames_needed(chain); offset <= frames_needed(chain); ++offset) {
    if (offset != 0) options.neighbours.push_back({offset});
  }
  return options;
}

Plan plan_for(const ImageFormat& input, const Chain& chain, PixelType type, const PlanOptions& options) {
  OutputRequest request{chain.size(), type, input.alpha};
  if (!chain.empty() && chain.back().stage->only_observes()) request.side = chain.back().side_outputs.back();
  return make_plan(with_partners(input, chain), chain, {&request, 1}, options);
}

Picture run(Backend& backend, const Picture& input, const Chain& chain, PixelType type,
            const PlanOptions& options) {
  Job job;
  job.plan = plan_for(input.format, chain, type, options);
  if (frames_needed(chain) > 0) {
    const std::array others{random_picture(input.format, 1), random_picture(input.format, 2),
                            random_picture(input.format, 3)};
    const Clip clip{{-2, &others[0]}, {-1, &others[1]}, {0, &input}, {1, &others[2]}};
    return std::move(
        run_clip(backend, pool(), clip, {0}, chain, {{chain.size(), type, input.format.alpha}}, options.fuse)
            .at(0)
            .at(0));
  }
  job.input = {input.format, Encoding::pixels, pool().allocate(input.format.bytes())};
  std::memcpy(job.input.bytes.data(), input.bytes.data(), input.format.bytes());
  Warnings warnings;
  for (const auto& [name, partner] : with_partners(input.format, chain).partners)
    job.frames.push_back(partner->samples(warnings));
  run_now(backend, job);
  if (job.failure) throw std::runtime_error(job.failure->message);
  return std::move(job.outputs.at(0));
}

namespace {

std::vector<double> differences(const Picture& a, const Picture& b) {
  if (a.format != b.format) return {INFINITY};
  const std::vector<float> first = intensities(a);
  const std::vector<float> second = intensities(b);
  const std::size_t channels = a.format.shape.channels;
  const std::size_t alpha = a.format.alpha == Alpha::straight ? a.format.alpha_channel() : 0;
  std::vector<double> all(first.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    all[i] = std::abs(first[i] - second[i]) / std::max(1.0F, std::abs(first[i]));
    if (std::isnan(all[i])) return {INFINITY};
    if (i % channels < alpha) all[i] *= std::clamp(first[i - i % channels + alpha], 0.0F, 1.0F);
  }
  return all;
}

}  // namespace

double largest_difference(const Picture& a, const Picture& b) { return std::ranges::max(differences(a, b)); }

double root_mean_square_difference(const Picture& a, const Picture& b) {
  const std::vector<double> all = differences(a, b);
  return std::sqrt(std::inner_product(all.begin(), all.end(), all.begin(), 0.0) /
                   static_cast<double>(all.size()));
}

double tolerance_for(PixelType type) {
  if (size_of(type) == 1) return 1.001 / white_of(type);
  return type == PixelType::half ? 1.0 / 1000 : 1e-4;
}

bool agree(const NamedStage& stage, const Picture& a, const Picture& b) {
  constexpr double kAt55Decibels = 1.77e-3;
  // A view's matrix and sRGB's steep start multiply the last bits of the device's fast powers.
  if (stage.name == "colorspace")
    return largest_difference(a, b) <= std::max(tolerance_for(a.format.type), 2e-3);
  const bool groups_patches = stage.name == "denoise" && a.format.shape.is_volume();
  if (stage.name == "bm3d" || stage.name == "nlml" || stage.name == "mppca" || groups_patches)
    return root_mean_square_difference(a, b) <= kAt55Decibels;
  // Tensor cores hold the network's features in fp16.
  return largest_difference(a, b) <=
         tolerance_for(stage.name == "denoise" ? PixelType::uint8 : a.format.type);
}

}  // namespace pipeline::testing
