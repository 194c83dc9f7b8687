#include "runner/app/preview/before_and_after.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "runner/chain/cpu_backend.h"
#include "runner/chain/findings.h"
#include "runner/frame/buffers.h"
#include "runner/frame/strided.h"
#include "stages/noise/estimate.h"
#include "stages/noise/profile.h"

namespace pipeline {
namespace {

// Measures as `noise: auto` does.
class NoiseGauge final : public Stage {
 public:
  void declare(Parameters& /*parameters*/) override {}
  Subject subject() const override { return Subject::main_layer; }
  void lower(Lowering& lowering) const override {
    if (lowering.format().shape.is_volume()) {
      measure_noise(lowering);
    } else {
      measure_noise_profile(lowering);
    }
  }
};

// The picture is only lent.
std::optional<double> noise_of(Picture& picture, HostPool& pool) {
  const std::vector<NamedStage> stages{{"noise", std::make_shared<NoiseGauge>()}};
  const OutputRequest request{stages.size(), PixelType::uint8, picture.format.alpha};
  Job job{.plan = make_plan(description_of(picture.format), stages, std::span(&request, 1))};
  const auto lent = job.frames.emplace_back(std::make_shared<FrameBuffer>());
  std::swap(lent->picture, picture);
  make_cpu_backend(pool)->submit(job, [] {});
  std::swap(lent->picture, picture);
  Findings findings;
  if (!job.failure) findings.add(job);
  return findings.measured.empty() ? std::nullopt : std::optional(findings.measured.front().means.front());
}

Picture middle_slice(Picture volume, HostPool& pool) {
  if (!volume.format.shape.is_volume()) return volume;
  ImageFormat format = volume.format;
  const int middle = std::exchange(format.shape.depth, 1) / 2;
  Picture slice = allocate_picture(format, pool);
  std::memcpy(slice.bytes.data(), volume.bytes.data() + middle * format.bytes(), format.bytes());
  return slice;
}

std::span<const float> floats_of(const Picture& picture) {
  return {reinterpret_cast<const float*>(picture.bytes.data()), picture.format.shape.samples()};
}

// As 16 bits, with `black` at 0 and `black + range` at the top.
Picture windowed(const Picture& floats, double black, double range, HostPool& pool) {
  Picture result = allocate_picture({floats.format.shape, PixelType::uint16, floats.format.alpha}, pool);
  std::ranges::transform(
      floats_of(floats), reinterpret_cast<std::uint16_t*>(result.bytes.data()), [&](float value) {
        const double share = (value - black) / range;
        return static_cast<std::uint16_t>(share > 0 ? std::lround(UINT16_MAX * std::min(share, 1.0)) : 0);
      });
  return result;
}

// The same share of two pictures, around their middles.
Region middle_of(const Shape& shape, const Shape& other, int longest_side) {
  const auto shown = [longest_side](int side, int other_side) {
    const double share = std::min(1.0, static_cast<double>(longest_side) / std::max(side, other_side));
    return std::max(1, static_cast<int>(std::lround(side * share)));
  };
  const int width = shown(shape.width, other.width);
  const int height = shown(shape.height, other.height);
  return {(shape.width - width) / 2, (shape.height - height) / 2, width, height};
}

double root_mean_square_difference(const Picture& a, const Picture& b) {
  const Shape& shape = a.format.shape;
  const int colors = color_channels(a.format);
  std::vector<double> first(shape.row_samples());
  std::vector<double> second(first.size());
  double sum = 0;
  for (int row = 0; row < shape.rows(); ++row) {
    read_row(a, row, first);
    read_row(b, row, second);
    for (std::size_t pixel = 0; pixel < first.size(); pixel += shape.channels) {
      for (std::size_t i = pixel; i < pixel + colors; ++i)
        sum += (first[i] - second[i]) * (first[i] - second[i]);
    }
  }
  return std::sqrt(sum / static_cast<double>(shape.pixels() * colors));
}

}  // namespace

Picture one_channel(const Picture& picture, int channel, HostPool& pool) {
  ImageFormat format{picture.format.shape, picture.format.type};
  format.shape.channels = 1;
  Picture result = allocate_picture(format, pool);
  StridedSamples from = packed_samples(picture.bytes.data(), picture.format);
  from.data += static_cast<std::size_t>(channel) * size_of(format.type);
  copy_on_host({format.shape, from, packed_samples(result.bytes.data(), format)});
  return result;
}

void show_before_and_after(Picture before, Picture after, const ShowOptions& options, HostPool& pool,
                           PreviewSample& sample) {
  sample.noise_before = noise_of(before, pool);
  sample.noise_after = noise_of(after, pool);
  const bool are_alike = before.format.shape == after.format.shape && before.format.type == after.format.type;
  if (are_alike) sample.removed_deviation = root_mean_square_difference(before, after);

  before = middle_slice(std::move(before), pool);
  after = middle_slice(std::move(after), pool);
  const Region region = middle_of(after.format.shape, before.format.shape, options.longest_side);
  sample.x = region.x;
  sample.y = region.y;
  sample.is_whole = region.width == after.format.shape.width && region.height == after.format.shape.height;

  const auto [black, white] = options.has_own_units ? std::ranges::minmax(floats_of(before))
                                                    : std::ranges::minmax_result<float>{0, 1};
  const double range = white > black ? static_cast<double>(white) - black : 1;
  if (are_alike) {
    // Three deviations each way reach from black to white.
    const double gain = *sample.removed_deviation > 0 ? 1 / (6 * *sample.removed_deviation) : 1 / range;
    sample.removed = show_signed_difference(before, after, region, gain, pool);
    sample.removed_gain = gain * range;
  }
  if (options.has_own_units) {
    before = windowed(before, black, range, pool);
    after = windowed(after, black, range, pool);
  }
  sample.before =
      show_picture(before, middle_of(before.format.shape, after.format.shape, options.longest_side), pool);
  sample.after = show_picture(after, region, pool);
}

}  // namespace pipeline
