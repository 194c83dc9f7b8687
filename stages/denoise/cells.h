#pragma once

// The arithmetic before and after the network, which every path shares.

#include "stages/denoise/curve.h"
#include "stages/denoise/network.h"

namespace pipeline {

// What the network takes and gives for 2x2 pixels: brightness and two opponent colours, each as a mean and
// three differences. Faint noise is then apart from the picture's brightness before fp16 rounds it.
using Cell = float[Network::kCellChannels];

struct CellKernel {
  static constexpr Border kBorder = Border::mirror;

  ColourSet colours;
  float strength = 1;
  float chroma = 1;
  const Curve* curve = nullptr;

  // The cell whose corner is at (x, y).
  PIPELINE_HD void enter(const Source& source, int x, int y, Cell& cell) const {
    const Curve own = *curve;
    float opponent[4][3];
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      Pixel colour = without_firefly(source, own, x + i % 2, y + i / 2, load(source, x + i % 2, y + i / 2));
      PIPELINE_UNROLL
      for (int c = 0; c < 3; ++c) colour[c] = own(colour[c]);
      opponent[i][0] = (colour[0] + colour[1] + colour[2]) * kRootThird;
      opponent[i][1] = (colour[0] - colour[2]) * kRootHalf;
      opponent[i][2] = (colour[0] - 2 * colour[1] + colour[2]) * kRootSixth;
    }
    PIPELINE_UNROLL
    for (int channel = 0; channel < 12; ++channel) {
      float sum = 0;
      PIPELINE_UNROLL
      for (int i = 0; i < 4; ++i) sum += haar(channel % 4, i) * opponent[i][channel / 4];
      const float mean_gain = channel == 0 ? 0.5F : 2;
      cell[channel] = sum * (channel % 4 == 0 ? mean_gain : kDetailGain);
    }
    cell[12] = kFlag;  // Stands in for a bias, and shows where the picture ends.
    cell[13] = own.bends() ? kFlag : 0;
    cell[14] = cell[15] = 0;
  }

  // The finished pixel, given the network's result for its cell.
  PIPELINE_HD Pixel leave(const Source& source, int x, int y, int group, const Cell& cell) const {
    Pixel pixel = load_pixel(source, {}, x, y, group);
    if (group != colours.group()) return pixel;
    float opponent[3] = {};
    PIPELINE_UNROLL
    for (int channel = 0; channel < 12; ++channel)
      opponent[channel / 4] += haar(channel % 4, y % 2 * 2 + x % 2) / kDetailGain * cell[channel];
    const float grey = opponent[0] * kRootThird;
    const float warm = colours.count == 3 ? opponent[1] * kRootHalf : 0;
    const float purple = colours.count == 3 ? opponent[2] * kRootSixth : 0;
    const float change[3] = {grey + warm + purple, grey - 2 * purple, grey - warm + purple};

    const Curve own = *curve;
    const Pixel noisy = colour_of(pixel);
    Pixel clean = without_firefly(source, own, x, y, noisy);
    Pixel removed;
    PIPELINE_UNROLL
    for (int c = 0; c < 3; ++c) {
      clean[c] = own.moved(clean[c], change[c]);
      removed[c] = magnitude(noisy[c]) <= kLargestSample ? noisy[c] - clean[c] : 0;
    }
    const float grain = 0.2126F * removed[0] + 0.7152F * removed[1] + 0.0722F * removed[2];
    PIPELINE_UNROLL
    for (int c = 0; c < kGroup; ++c) {
      if (colours.count == 3 && c < 3)
        pixel[c] = clean[c] + (1 - strength) * grain + (1 - chroma) * (removed[c] - grain);
      if (colours.count == 1 && c == colours.first % kGroup)
        pixel[c] = clean[0] + (1 - strength) * removed[0];
    }
    return pixel;
  }

 private:
  static constexpr float kRootHalf = 0.707106781F;
  static constexpr float kRootThird = 0.577350269F;
  static constexpr float kRootSixth = 0.408248290F;
  static constexpr float kDetailGain = 8;
  static constexpr float kFlag = 0.25F;

  PIPELINE_HD static float haar(int coefficient, int pixel) {
    const int shared = coefficient & pixel;
    return shared == 1 || shared == 2 ? -0.5F : 0.5F;
  }

  // Grey goes through the network as three equal channels.
  PIPELINE_HD Pixel colour_of(const Pixel& pixel) const {
    if (colours.count == 3) return pixel;
    float grey = 0;
    PIPELINE_UNROLL
    for (int c = 0; c < kGroup; ++c) grey = c == colours.first % kGroup ? pixel[c] : grey;
    return {{grey, grey, grey}};
  }

  PIPELINE_HD Pixel load(const Source& source, int x, int y) const {
    return colour_of(load_pixel(source, {kBorder, {}}, x, y, colours.group()));
  }

  // A sample far above its second brightest neighbour takes that one's value, as does one past
  // kLargestSample. The second, so that two fireflies side by side go, and a thin line stays.
  PIPELINE_HD Pixel without_firefly(const Source& source, const Curve& own, int x, int y,
                                    Pixel colour) const {
    const auto is_suspect = [&](int c) {
      return !(colour[c] <= own.dimmest_firefly && colour[c] >= -kLargestSample);
    };
    if (!is_suspect(0) && !is_suspect(1) && !is_suspect(2)) return colour;
    x = resolve(kBorder, x, source.width());
    y = resolve(kBorder, y, source.height());
    Pixel first{{own.black, own.black, own.black}};
    Pixel second = first;
    PIPELINE_NO_UNROLL
    for (int i = 0; i < 9; ++i) {
      if (i == 4) continue;
      const Pixel neighbour = load(source, x + i % 3 - 1, y + i / 3 - 1);
      PIPELINE_UNROLL
      for (int c = 0; c < 3; ++c) {
        if (!(neighbour[c] <= kLargestSample)) continue;
        second[c] = greater(second[c], lesser(first[c], neighbour[c]));
        first[c] = greater(first[c], neighbour[c]);
      }
    }
    PIPELINE_UNROLL
    for (int c = 0; c < 3; ++c) {
      const bool fits = magnitude(colour[c]) <= kLargestSample &&
                        colour[c] - own.black <= 4 * (second[c] - own.black + own.toe);
      if (is_suspect(c) && !fits) colour[c] = second[c];
    }
    return colour;
  }
};

}  // namespace pipeline
