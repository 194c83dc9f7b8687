#pragma once

// Separable filters of any size. One pass filters the columns and stores the result transposed, so the same
// pass run twice does both axes and leaves the image upright.

#include <cfloat>
#include <vector>

#include "stages/cpu/stencil.h"
#include "stages/shared/separable_kernel.h"

namespace pipeline {

enum class Reduction : std::uint8_t {
  weighted,
  // These cost the same at any size.
  mean,
  minimum,
  maximum,
  // An exact mean of integer pixels: the first pass adds up their levels, and the second divides the total.
  level_sum,
  level_mean,
};

struct ColumnKernel {
  Reduction reduction = Reduction::weighted;
  Window window;                   // One pixel wide.
  const float* weights = nullptr;  // Padded with zeros to whole kWeightChunks.
  float total = 1;
  int kept_channel = -1;
  float white = 1;
  Extent first_pass;  // For level_mean: the window that the sums cover.

  static constexpr int kWeightChunk = 16;

  template <typename A>
  PIPELINE_HD A identity() const {
    return splat<A>(reduction == Reduction::minimum ? FLT_MAX
                                                    : (reduction == Reduction::maximum ? -FLT_MAX : 0.0F));
  }

  template <typename A>
  PIPELINE_HD A combine(A a, A b) const {
    if (reduction == Reduction::minimum) return lesser(a, b);
    return reduction == Reduction::maximum ? greater(a, b) : a + b;
  }

  // A sample as it enters a sum.
  template <typename V>
  PIPELINE_HD V term(V value) const {
    return reduction == Reduction::level_sum ? convert<V>(convert<IntOf<V>>(value * white + 0.5F)) : value;
  }

  // How many of the window's places at `at` count towards a mean.
  PIPELINE_HD int count(Extent extent, int at, int length) const {
    if (window.border != Border::shrink) return extent.size;
    return lesser(at + extent.after() + 1, length) - greater(at - extent.before, 0);
  }

  // The value of input pixel (x, y), from the reduction over its window.
  PIPELINE_HD float finish(double reduced, int x, int y, const Shape& input) const {
    if (reduction == Reduction::mean) return static_cast<float>(reduced / count(window.y, y, input.height));
    if (reduction != Reduction::level_mean) return static_cast<float>(reduced);
    const double mean = reduced / count(window.y, y, input.height) / count(first_pass, x, input.width);
    // Held clear of the next level, which the store's slack would otherwise reach.
    const double level = static_cast<int>(mean);
    const float slack = truncation_slack(white > 255 ? PixelType::uint16 : PixelType::uint8);
    return static_cast<float>(lesser(mean, level + 1 - 2 * slack) / white);
  }

  PIPELINE_HD float gain(int y, int height) const {
    return window.border == Border::shrink ? shrink_gain(weights, window.y.size, total, window.top(y), height)
                                           : 1;
  }

  // Output pixel (y, x) comes from input column x.
  PIPELINE_HD Pixel operator()(const Source& source, int y, int x, int group) const {
    const auto at = [&](int j) { return load_pixel(source, window.outside(), x, window.top(y) + j, group); };
    double reduced[kGroup];
    for (double& value : reduced) value = identity<double>();
    for (int j = 0; j < window.y.size; ++j) {
      const Pixel pixel = at(j);
      for (int c = 0; c < kGroup; ++c) {
        reduced[c] = combine<double>(
            reduced[c], reduction == Reduction::weighted ? weights[j] * pixel[c] : term(pixel[c]));
      }
    }
    Pixel result = at(window.y.before);
    for (int c = 0; c < kGroup; ++c) {
      if (group * kGroup + c == kept_channel) continue;
      result[c] = reduction == Reduction::weighted ? static_cast<float>(reduced[c]) * gain(y, source.height())
                                                   : finish(reduced[c], x, y, source.view.format.shape);
    }
    return result;
  }
};

// Whole columns in CPU memory; row j, plane c starts at in + (j * kGroup + c) * pitch.
struct ColumnStrip {
  static constexpr int kWidth = 32;

  float* in = nullptr;
  std::ptrdiff_t pitch = 0;
  float* out = nullptr;  // Transposed: column i, plane c starts at out + (i * kGroup + c) * out_pitch.
  std::ptrdiff_t out_pitch = 0;
  float* scratch = nullptr;  // Two vectors for each tap.
  Area area;                 // Of the result before it is transposed.
  int planes = 0;
  Shape input;
};

class ColumnFilter final : public Operation {
 public:
  // `weights` is for Reduction::weighted.
  ColumnFilter(Shape input, const ColumnKernel& kernel, std::vector<float> weights = {});
  ColumnFilter(const ColumnFilter&) = delete;
  ColumnFilter& operator=(const ColumnFilter&) = delete;

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override { return {0, input_.height}; }
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  Shape input_;
  Shape output_;
  std::vector<float> weights_;
  ColumnKernel kernel_;
};

}  // namespace pipeline
