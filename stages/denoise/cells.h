#pragma once

// The arithmetic before and after the network, which every path shares.

#include "stages/denoise/curve.h"
#include "stages/denoise/network.h"

namespace pipeline {

// What the network takes and gives for 2x2 pixels: brightness and two opponent colours, each as a mean and
// three differences. Faint noise is then apart from the picture's brightness before fp16 rounds it.
using Cell = float[Network::kCellChannels];

// Channel i of a cell is coefficient i % 4 of opponent colour i / 4.
struct CellBasis {
  static constexpr int kChannels = 12;
  static constexpr float kDetailGain = 8;
  static constexpr float kFlag = 0.25F;

  PIPELINE_HD static void to_cell(const Pixel (&pixels)[4], float brightness_gain, float colour_gain,
                                  Cell& cell) {
    float opponent[4][3];
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Pixel& colour = pixels[i];
      opponent[i][0] = (colour[0] + colour[1] + colour[2]) * kRootThird;
      opponent[i][1] = (colour[0] - colour[2]) * kRootHalf;
      opponent[i][2] = (colour[0] - 2 * colour[1] + colour[2]) * kRootSixth;
    }
    PIPELINE_UNROLL
    for (int channel = 0; channel < kChannels; ++channel) {
      float sum = 0;
      PIPELINE_UNROLL
      for (int i = 0; i < 4; ++i) sum += haar(channel % 4, i) * opponent[i][channel / 4];
      const float mean_gain = channel == 0 ? brightness_gain : colour_gain;
      cell[channel] = sum * (channel % 4 == 0 ? mean_gain : kDetailGain);
    }
    cell[12] = cell[13] = cell[14] = cell[15] = 0;
  }

  // What a result adds to one of its pixels.
  PIPELINE_HD static Pixel change_of(const Cell& cell, int pixel, bool has_colour) {
    float opponent[3] = {};
    PIPELINE_UNROLL
    for (int channel = 0; channel < kChannels; ++channel)
      opponent[channel / 4] += haar(channel % 4, pixel) / kDetailGain * cell[channel];
    const float grey = opponent[0] * kRootThird;
    const float warm = has_colour ? opponent[1] * kRootHalf : 0;
    const float purple = has_colour ? opponent[2] * kRootSixth : 0;
    return {{grey + warm + purple, grey - 2 * purple, grey - warm + purple}};
  }

 private:
  static constexpr float kRootHalf = 0.707106781F;
  static constexpr float kRootThird = 0.577350269F;
  static constexpr float kRootSixth = 0.408248290F;

  PIPELINE_HD static float haar(int coefficient, int pixel) {
    const int shared = coefficient & pixel;
    return shared == 1 || shared == 2 ? -0.5F : 0.5F;
  }
};

struct CellKernel {
  static constexpr Border kBorder = Border::mirror;
  static constexpr float kGateGain = 4;

  ColourSet colours;
  float strength = 1;
  float chroma = 1;
  const Curve* curve = nullptr;

  // A pixel as the network sees it.
  PIPELINE_HD Pixel curved(const Source& source, const Curve& own, int x, int y) const {
    Pixel colour = without_firefly(source, own, x, y, load(source, x, y));
    PIPELINE_UNROLL
    for (int c = 0; c < 3; ++c) colour[c] = own(colour[c]);
    return colour;
  }

  // The cell whose corner is at (x, y).
  PIPELINE_HD void enter(const Source& source, int x, int y, Cell& cell) const {
    const Curve own = *curve;
    Pixel pixels[4];
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) pixels[i] = curved(source, own, x + i % 2, y + i / 2);
    CellBasis::to_cell(pixels, 0.5F, 2, cell);
    cell[12] = CellBasis::kFlag;  // Stands in for a bias, and shows where the picture ends.
    cell[13] = own.bends() ? CellBasis::kFlag : 0;
  }

  // The finished pixel, given the network's result for its cell. With a guide, the result changes that, as
  // far as its gate lets it.
  PIPELINE_HD Pixel leave(const Source& source, const Source* guide, int x, int y, int group,
                          const Cell& cell) const {
    Pixel pixel = load_pixel(source, {}, x, y, group);
    if (group != colours.group()) return pixel;
    const Pixel change = CellBasis::change_of(cell, y % 2 * 2 + x % 2, colours.count == 3);
    const float gate = guide == nullptr ? 1 : 1 / (1 + expf(-kGateGain * cell[CellBasis::kChannels]));

    const Curve own = *curve;
    const Pixel noisy = colour_of(pixel);
    Pixel clean = guide == nullptr ? without_firefly(source, own, x, y, noisy) : load(*guide, x, y);
    Pixel removed;
    PIPELINE_UNROLL
    for (int c = 0; c < 3; ++c) {
      clean[c] = own.moved(clean[c], gate * change[c]);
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
