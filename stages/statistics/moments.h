#pragma once

// The statistics of an image. Strips of pixels are summed up first, then strips of those sums, in one order.

#include <cfloat>
#include <cmath>

#include "stages/core/measuring_stage.h"
#include "stages/noise/estimate.h"

namespace pipeline {

// Of one channel. The sums are taken around the first value, so that a large offset costs no digits.
class Moments {
 public:
  static constexpr int kValues = static_cast<int>(Statistic::noise);

  // `values` are by Statistic.
  PIPELINE_HD void add(const float (&values)[kValues]) {
    const auto& [count, minimum, maximum, mean, deviation, clipped] = values;
    if (count == 0) return;
    if (count_ == 0) origin_ = mean;
    const double offset = mean - origin_;
    count_ += count;
    sum_ += count * offset;
    squares_ += count * (offset * offset + static_cast<double>(deviation) * deviation);
    clipped_ += static_cast<double>(count) * clipped;
    minimum_ = lesser(minimum_, minimum);
    maximum_ = greater(maximum_, maximum);
  }

  PIPELINE_HD float operator[](Statistic statistic) const {
    if (count_ == 0) return 0;
    if (statistic == Statistic::count) return static_cast<float>(count_);
    if (statistic == Statistic::minimum) return minimum_;
    if (statistic == Statistic::maximum) return maximum_;
    if (statistic == Statistic::clipped) return static_cast<float>(clipped_ / count_);
    const double offset = sum_ / count_;
    if (statistic == Statistic::mean) return static_cast<float>(origin_ + offset);
    const double variance = squares_ / count_ - offset * offset;
    return variance > 0 ? lesser(static_cast<float>(sqrt(variance)), FLT_MAX) : 0;
  }

 private:
  double origin_ = 0;
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double clipped_ = 0;
  float minimum_ = FLT_MAX;
  float maximum_ = -FLT_MAX;
};

struct OptionalMask {
  Source image;
  bool is_given = false;

  // A picture serves for each slice of a volume.
  PIPELINE_HD bool covers(int x, int y) const {
    return !is_given || load_pixel(image, {}, x, y % image.height(), 0)[0] > 0;
  }
};

// Each strip becomes Moments::kValues pixels side by side.
struct MomentsKernel {
  static constexpr int kWidth = 8;
  static constexpr int kHeight = 64;

  bool reads_moments = false;  // Its source is the result of an earlier round.
  ClipLevels levels;
  OptionalMask mask;

  PIPELINE_HD void run(const Source& source, const Sink& sink, int strip, int y, int group) const {
    Moments moments[kGroup];
    const int columns = reads_moments ? source.width() / Moments::kValues : source.width();
    for (int row = y * kHeight; row < lesser((y + 1) * kHeight, source.height()); ++row) {
      for (int column = strip * kWidth; column < lesser((strip + 1) * kWidth, columns); ++column) {
        if (reads_moments) {
          add_moments(source, column, row, group, moments);
        } else if (mask.covers(column, row)) {
          add_pixel(load_pixel(source, {}, column, row, group), channels_in_group(source.channels, group),
                    moments);
        }
      }
    }
    for (int i = 0; i < Moments::kValues; ++i) {
      Pixel pixel;
      for (int c = 0; c < kGroup; ++c) pixel[c] = moments[c][static_cast<Statistic>(i)];
      store_pixel(sink, strip * Moments::kValues + i, y, group, pixel);
    }
  }

 private:
  PIPELINE_HD void add_pixel(const Pixel& pixel, int channels, Moments (&moments)[kGroup]) const {
    for (int c = 0; c < channels; ++c) {
      const float value = pixel[c];
      moments[c].add({1, value, value, value, 0, value <= levels.low || value >= levels.high ? 1.0F : 0.0F});
    }
  }

  PIPELINE_HD static void add_moments(const Source& source, int column, int row, int group,
                                      Moments (&moments)[kGroup]) {
    float values[kGroup][Moments::kValues] = {};
    for (int i = 0; i < Moments::kValues; ++i) {
      const Pixel pixel = load_pixel(source, {}, column * Moments::kValues + i, row, group);
      for (int c = 0; c < kGroup; ++c) values[c][i] = pixel[c];
    }
    for (int c = 0; c < kGroup; ++c) moments[c].add(values[c]);
  }
};

// NoiseKernel's estimate, but for each channel alone and within a mask. It joins the image's moments.
struct ChannelNoiseKernel {
  int step = 1;
  int across = 0;
  int down = 0;
  Shape input;
  ClipLevels levels;
  OptionalMask mask;
  Source moments;

  // Calls count(entry, votes). The channels' histograms lie one after the other.
  template <typename Count>
  PIPELINE_HD void sample(const Source& source, int left, int top, int group, const Count& count) const {
    if (top % input.height + 2 >= input.height) return;
    for (int i = 0; i < 9; ++i) {
      if (!mask.covers(left + i % 3, top + i / 3)) return;
    }
    Pixel first;
    Pixel response;
    bool varies[kGroup] = {};
    bool is_clipped[kGroup] = {};
    for (int i = 0; i < 9; ++i) {
      const Pixel pixel = load_pixel(source, {}, left + i % 3, top + i / 3, group);
      if (i == 0) first = pixel;
      response.add(pixel, (i % 3 == 1 ? -2.0F : 1.0F) * (i / 3 == 1 ? -2.0F : 1.0F));
      for (int c = 0; c < kGroup; ++c) {
        varies[c] = varies[c] || pixel[c] != first[c];
        is_clipped[c] = is_clipped[c] || pixel[c] <= levels.low || pixel[c] >= levels.high;
      }
    }
    for (int c = 0; c < channels_in_group(input.channels, group); ++c) {
      const auto bin = static_cast<int>(same_bits<std::uint32_t>(magnitude(response[c])) << 1 >>
                                        (NoiseKernel::kBinShift + 1));
      count((group * kGroup + c) * NoiseKernel::kBins + (varies[c] ? bin : int{NoiseKernel::kFlat}),
            varies[c] && is_clipped[c] ? 1U : 4U);
    }
  }

  PIPELINE_HD void finish(const std::uint32_t* histograms, const Sink& sink, int group) const {
    for (int i = 0; i < Moments::kValues; ++i)
      store_pixel(sink, i, 0, group, load_pixel(moments, {}, i, 0, group));
    NoiseKernel estimator;
    estimator.may_be_masked = input.is_volume();
    Pixel noise;
    for (int c = 0; c < channels_in_group(input.channels, group); ++c) {
      const int first_bin = (group * kGroup + c) * NoiseKernel::kBins;
      const float deviation = estimator.deviation(histograms + first_bin);
      noise[c] = deviation < FLT_MAX ? deviation : FLT_MAX;
    }
    store_pixel(sink, static_cast<int>(Statistic::noise), 0, group, noise);
  }

  std::size_t histogram_entries() const {
    return static_cast<std::size_t>(input.channels) * NoiseKernel::kBins;
  }
};

}  // namespace pipeline
