#pragma once

#include <cstdint>

#include "stages/core/lowering.h"

namespace pipeline {

// `either` is Rician, but for windows with a negative sample.
enum class NoiseModel : std::uint8_t { gaussian, rician, either };

// Declares `noise`: a figure, or `auto`, which leaves the member empty.
Parameter& declare_noise(Parameters& parameters, std::optional<double>& noise);

// Makes a 1x1 image with the standard deviation of the image's noise, which it takes to be white.
std::shared_ptr<const Operation> make_noise_estimate(Shape input, int colours, NoiseModel model);

// The result stays on the device that measured it.
Lowering::Held measure_noise(Lowering& lowering, NoiseModel model = NoiseModel::gaussian);

// The median response to Immerkaer's mask, which cancels shading and straight edges, over a lattice of 3x3
// windows. Responses are counted in a histogram, so that the order of the work cannot change the result.
struct NoiseKernel {
  static constexpr int kBinShift = 19;  // A float's exponent and four more bits: 16 bins an octave.
  static constexpr int kFlat = 1 << (31 - kBinShift);  // The bin after the last, for windows of one value.
  static constexpr int kBins = kFlat + 1;

  int step = 1;
  int across = 0;
  int down = 0;
  int colours = 0;
  bool may_be_masked = false;
  NoiseModel model = NoiseModel::gaussian;

  // Rician noise spreads less where the signal is weak beside it, so each round corrects the next. The first
  // takes every window for dark.
  PIPELINE_HD int rounds() const { return model == NoiseModel::gaussian ? 1 : 4; }
  static constexpr float kFirstGuess = FLT_MAX;

  // The spread of samples with this mean, in units of the noise: a fit to that of the Rice distribution.
  // The floor is a little below that of pure noise, 0.655, because the mean of a window is noisy too.
  PIPELINE_HD float spread(float mean, bool has_negative, float guess) const {
    if (model == NoiseModel::gaussian || (model == NoiseModel::either && has_negative)) return 1;
    return greater(1 - 0.53F * (guess / mean) * (guess / mean), 0.62F);
  }

  // Calls count(bin, votes) for each colour channel of one window.
  template <typename Count>
  PIPELINE_HD void sample(const Source& source, int index, float guess, const Count& count) const {
    for (int group = 0; group < group_count(colours); ++group) {
      Pixel first;
      Pixel response;
      Pixel mean;
      bool varies[kGroup] = {};
      bool is_clipped[kGroup] = {};
      bool has_negative[kGroup] = {};
      for (int i = 0; i < 9; ++i) {
        const Pixel pixel =
            load_pixel(source, {}, index % across * step + i % 3, index / across * step + i / 3, group);
        if (i == 0) first = pixel;
        mean.add(pixel, 1.0F / 9);
        response.add(pixel, (i % 3 == 1 ? -2.0F : 1.0F) * (i / 3 == 1 ? -2.0F : 1.0F));
        for (int c = 0; c < kGroup; ++c) {
          varies[c] = varies[c] || pixel[c] != first[c];
          is_clipped[c] = is_clipped[c] || pixel[c] == 0 || pixel[c] == 1;
          has_negative[c] = has_negative[c] || pixel[c] < 0;
        }
      }
      for (int c = 0; c < kGroup; ++c) {
        if (group * kGroup + c >= colours) continue;
        // Clipping hides noise, so such a window decides only where there are few others.
        count(varies[c] ? same_bits<std::uint32_t>(
                              magnitude(response[c] / spread(mean[c], has_negative[c], guess))) >>
                              kBinShift
                        : kFlat,
              varies[c] && is_clipped[c] ? 1 : 4);
      }
    }
  }

  PIPELINE_HD float deviation(const std::uint32_t* histogram) const {
    std::uint32_t varied = 0;
    for (int bin = 0; bin < kFlat; ++bin) varied += histogram[bin];
    // Flat areas (black bars, a clipped sky) say nothing about the noise; but where little else is left, the
    // rest is the edges of a clean drawing.
    if (varied <= (may_be_masked ? 0 : histogram[kFlat] / 3)) return 0;
    float wanted = 0.5F * static_cast<float>(varied);
    std::uint32_t bin = 0;
    for (; static_cast<float>(histogram[bin]) < wanted; ++bin) wanted -= static_cast<float>(histogram[bin]);
    const auto low = same_bits<float>(bin << kBinShift);
    const auto high = same_bits<float>((bin + 1) << kBinShift);
    // The mask amplifies noise 6 times, and the median of a normal's magnitude is 0.6745 deviations.
    return (low + (high - low) * wanted / static_cast<float>(histogram[bin])) / (6 * 0.6745F);
  }
};

}  // namespace pipeline
