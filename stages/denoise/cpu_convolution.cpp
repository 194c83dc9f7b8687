#include "stages/denoise/cpu_convolution.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "stages/cpu/isa.h"

namespace pipeline {
namespace {

float weight_at(const Layer& layer, int output, int input, int tap) {
  // A table, since without F16C each conversion is a call.
  static const std::vector<float> values = [] {
    std::vector<float> all(1 << 16);
    for (std::size_t bits = 0; bits < all.size(); ++bits)
      all[bits] = static_cast<float>(same_bits<Half>(static_cast<std::uint16_t>(bits)));
    return all;
  }();
  return values[layer.half_at(output, input, tap)];
}

// Three taps as the six factors of Winograd's F(4, 3), for the points 0, 1, -1, 2, -2 and infinity.
std::array<double, 6> winograd_factors(double a, double b, double c) {
  return {a / 4, (a + b + c) / -6, (a - b + c) / -6, (a + 2 * b + 4 * c) / 24, (a - 2 * b + 4 * c) / 24, c};
}

// The index of the input pixel under a tap, or -1.
int pixel_under(const CpuConvolution& convolution, int x, int y, int tap) {
  const int width = convolution.width;
  if (convolution.layer->kind == Layer::Kind::down) return (2 * y + tap / 2) * 2 * width + 2 * x + tap % 2;
  if (convolution.layer->kind == Layer::Kind::up)
    return tap == y % 2 * 2 + x % 2 ? y / 2 * width + x / 2 : -1;
  x += tap % 3 - 1;
  y += tap / 3 - 1;
  return x >= 0 && x < width && y >= 0 && y < convolution.height ? y * width + x : -1;
}

}  // namespace

std::vector<float> weight_panels(const Layer& layer) {
  constexpr int kColumns = CpuConvolution::kPanelColumns;
  const int depth = layer.inputs * (layer.kind == Layer::Kind::down ? 4 : 1);
  const std::size_t product_size = static_cast<std::size_t>(depth) * CpuConvolution::stored_channels(layer);
  const int products = layer.kind == Layer::Kind::same ? 36 : (layer.kind == Layer::Kind::up ? 4 : 1);
  std::vector<float> panels(products * product_size);
  for (int first = 0; first < layer.outputs; first += kColumns) {
    for (int index = 0; index < depth * kColumns; ++index) {
      const int row = index / kColumns;
      const auto weight = [&](int tap) {
        return weight_at(layer, first + index % kColumns, row % layer.inputs, tap);
      };
      float* to = &panels[static_cast<std::size_t>(first) * depth + index];
      if (layer.kind != Layer::Kind::same) {
        for (int product = 0; product < products; ++product)
          to[product * product_size] = weight(product + row / layer.inputs);
        continue;
      }
      const auto line = [&](int y) {
        return winograd_factors(weight(3 * y), weight(3 * y + 1), weight(3 * y + 2));
      };
      const std::array lines{line(0), line(1), line(2)};
      for (int x = 0; x < 6; ++x) {
        const auto column = winograd_factors(lines[0][x], lines[1][x], lines[2][x]);
        for (int y = 0; y < 6; ++y) to[(6 * y + x) * product_size] = static_cast<float>(column[y]);
      }
    }
  }
  return panels;
}

void convolve_plainly(const CpuConvolution& convolution, CpuContext& context) {
  const Layer& layer = *convolution.layer;
  const int spread = layer.kind == Layer::Kind::up ? 2 : 1;
  const int width = convolution.width * spread;
  const std::ptrdiff_t channels = CpuConvolution::stored_channels(layer);
  context.parallel_for(layer.outputs, [&](std::size_t output) {
    std::vector<std::vector<double>> taps(static_cast<std::size_t>(layer.side()) * layer.side());
    for (int tap = 0; tap < std::ssize(taps); ++tap) {
      for (int input = 0; input < layer.inputs; ++input)
        taps[tap].push_back(weight_at(layer, static_cast<int>(output), input, tap));
    }
    for (int pixel = 0; pixel < width * convolution.height * spread; ++pixel) {
      float& stored = convolution.output[pixel * channels + output];
      double sum = layer.finish == Layer::Finish::add ? stored : 0;
      for (int tap = 0; tap < std::ssize(taps); ++tap) {
        if (const std::ptrdiff_t under = pixel_under(convolution, pixel % width, pixel / width, tap);
            under >= 0)
          sum = std::transform_reduce(taps[tap].begin(), taps[tap].end(),
                                      convolution.input + under * layer.inputs, sum);
      }
      stored = static_cast<float>(layer.finish == Layer::Finish::relu ? std::max(sum, 0.0) : sum);
    }
  });
}

void convolve_fast(const CpuConvolution& convolution, const std::vector<float>& panels, CpuContext& context) {
  const int side = convolution.layer->kind == Layer::Kind::same ? 4 : 1;
  const int rows = ceil_div(convolution.width, side) * ceil_div(convolution.height, side);
  context.parallel_for(ceil_div(rows, ProductRows::kMost), [&](std::size_t index) {
    const int first = static_cast<int>(index) * ProductRows::kMost;
    run_simd(ProductRows{convolution, panels.data(), first, std::min(ProductRows::kMost, rows - first)});
  });
}

}  // namespace pipeline
