#pragma once

// One layer on the CPU. Features are floats, as [y][x][channel].

#include "stages/core/operation.h"
#include "stages/denoise/layer.h"

namespace pipeline {

struct CpuConvolution {
  static constexpr int kPanelColumns = 16;
  static constexpr int kLeastChannels = 32;  // Two of the widest vectors.

  // The tail's output is padded with zeros.
  PIPELINE_HD static int stored_channels(const Layer& layer) {
    return round_up(layer.outputs, kLeastChannels);
  }

  const Layer* layer = nullptr;
  const float* input = nullptr;
  float* output = nullptr;
  int width = 0;  // Of the smaller of the two images.
  int height = 0;
};

// Some rows of the layer's matrix products. A row is a square of 4x4 outputs for a 3x3 layer, and otherwise a
// pixel of the smaller image.
struct ProductRows : CpuConvolution {
  static constexpr int kMost = 24;

  const float* panels = nullptr;
  int first = 0;
  int count = 0;
};

// The right side of the products, as [product][panel][depth][kPanelColumns].
std::vector<float> weight_panels(const Layer& layer);

// The definition, summed in doubles.
void convolve_plainly(const CpuConvolution& convolution, CpuContext& context);
void convolve_fast(const CpuConvolution& convolution, const std::vector<float>& panels, CpuContext& context);

}  // namespace pipeline
