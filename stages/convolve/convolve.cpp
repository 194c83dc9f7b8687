#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "stages/convolve/filters.h"
#include "stages/families.h"
#include "stages/shared/kernel_operation.h"
#include "stages/shared/separable.h"
#include "stages/volume/filters.h"

namespace pipeline {
namespace {

// Flipped, the centre of an even kernel leans the other way.
Extent flipped_extent(std::size_t size) { return {static_cast<int>(size), static_cast<int>(size - 1) / 2}; }

double sum_of(const Numbers& numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

class Convolve final : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    const auto bounded = [](Parameter& parameter) {
      parameter.range(-kLargestIntensity, kLargestIntensity).at_most(Window::kMaxSide);
    };
    bounded(parameters.add("kernel", kernel_,
                           "The weights, as a list of rows; for a volume also a list of such slices."));
    bounded(parameters.add("row", row_, "In place of `kernel`: the weights along x."));
    bounded(parameters.add("column", column_, "In place of `kernel`: the weights along y."));
    bounded(parameters.add("stack", stack_, "For a volume: the weights along z, which multiply the others."));
    parameters.add("scale", scale_, "Multiplies the weights; may be a fraction such as 1/16.")
        .as(ParameterKind::intensity)
        .range(-kLargestIntensity, kLargestIntensity);
    declare_border(parameters, border_);
  }

  void prepare() override {
    if (kernel_.empty() ? row_.empty() && column_.empty() && stack_.empty()
                        : !row_.empty() || !column_.empty())
      throw ParameterError("kernel", "give either `kernel`, or `row` and `column`");
    slices_ = 1 + std::erase(kernel_, Numbers{});
    if (slices_ > 1 && !stack_.empty()) throw ParameterError("stack", "the kernel has slices of its own");
    if (stack_.size() == 1) scale_ *= std::exchange(stack_[0], 1);
    if (stack_.empty()) stack_ = {1};
    if (kernel_.empty()) {
      if (row_.empty()) row_ = {1};
      if (column_.empty()) column_ = {1};
    } else if (slices_ == 1) {
      factor_kernel();
    }
    const std::size_t width = kernel_.empty() ? row_.size() : kernel_[0].size();
    window_ = {flipped_extent(width),
               flipped_extent(kernel_.empty() ? column_.size() : kernel_.size() / slices_), border_};
    total_ = kernel_.empty() ? sum_of(row_) * sum_of(column_) : 0;
    for (const Numbers& row : kernel_) total_ += sum_of(row);
    total_ *= sum_of(stack_);
  }

  void lower(Lowering& lowering) const override {
    if (needs_whole_sums(lowering)) {
      // A factored kernel has fractions in it.
      lower_scaled(lowering, -1, 1, kernel_.empty() && is_separable());
      return lowering.map({.opcode = Opcode::affine, .k = {static_cast<float>(scale_)}});
    }
    // Alpha through a kernel that does not average would make an opaque picture vanish.
    if (std::abs(total_ * scale_ - 1) > 0.01)
      return lower_scaled(lowering, lowering.format().alpha_channel(), scale_, is_separable());
    lowering.weighted_by_alpha([&] { lower_scaled(lowering, -1, scale_, is_separable()); });
  }

 private:
  // Sets row_ and column_ if the kernel is their product.
  void factor_kernel() {
    const auto by_size = [](double value) { return std::abs(value); };
    const auto& row = *std::ranges::max_element(
        kernel_, {}, [&](const Numbers& each) { return by_size(std::ranges::max(each, {}, by_size)); });
    const auto pivot = std::ranges::max_element(row, {}, by_size);
    if (*pivot == 0) return;
    Numbers column;
    for (const Numbers& each : kernel_) {
      column.push_back(each[pivot - row.begin()] / *pivot);
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (std::abs(column.back() * row[i] - each[i]) > 1e-7 * std::abs(each[i])) return;
      }
    }
    row_ = row;
    column_ = column;
  }

  // Cut windows can be normalised axis by axis only when no weights cancel.
  bool is_separable() const {
    const auto is_positive = [](const Numbers& weights) { return std::ranges::min(weights) > 0; };
    return !row_.empty() && (border_ != Border::shrink || (scale_ > 0 && is_positive(row_) &&
                                                           is_positive(column_) && is_positive(stack_)));
  }

  std::size_t depth() const { return slices_ * stack_.size(); }

  // The weight at place (i, j, k) of the window.
  float flipped(std::size_t i, std::size_t j, std::size_t k, double scale) const {
    const std::size_t x = window_.x.size - 1 - i;
    const std::size_t y = window_.y.size - 1 - j;
    const std::size_t z = depth() - 1 - k;
    if (slices_ > 1) return static_cast<float>(scale * kernel_[z * window_.y.size + y][x]);
    return static_cast<float>(scale * stack_[z] * (kernel_.empty() ? row_[x] * column_[y] : kernel_[y][x]));
  }

  void lower_scaled(Lowering& lowering, int kept_channel, double scale, bool by_axis) const {
    const bool is_volume = lowering.format().shape.is_volume();
    if (depth() > 1 && !is_volume) throw StageError("weights along z need a volume");
    const VolumeWindow deep{window_.x, window_.y, flipped_extent(depth()), border_};
    if (by_axis) {
      SeparableFilter filter{
          window_, {row_.rbegin(), row_.rend()}, {column_.rbegin(), column_.rend()}, kept_channel};
      for (float& weight : filter.column) weight = static_cast<float>(weight * scale);
      if (!is_volume) return lower_separable(lowering, filter);
      return lower_volume_separable(
          lowering, deep, {filter.row, filter.column, {stack_.rbegin(), stack_.rend()}}, kept_channel);
    }
    if (!is_volume) return lower_dense(lowering, kept_channel, scale);
    const std::size_t width = window_.x.size;
    const std::size_t height = window_.y.size;
    std::vector<float> weights(width * height * depth());
    for (std::size_t n = 0; n < weights.size(); ++n)
      weights[n] = flipped(n % width, n / width % height, n / width / height, scale);
    lower_volume_weighted(lowering, deep, std::move(weights), kept_channel);
  }

  void lower_dense(Lowering& lowering, int kept_channel, double scale) const {
    PerPlane<DenseFilter> filter{{.window = window_, .total = static_cast<float>(total_ * scale)},
                                 kept_channel};
    const Window loaded = filter.loaded_window();
    std::vector<float> weights(static_cast<std::size_t>(loaded.x.size) * loaded.y.size);
    for (std::size_t i = 0; i < static_cast<std::size_t>(window_.x.size); ++i) {
      for (int j = 0; j < window_.y.size; ++j) {
        const float weight = flipped(i, j, 0, scale);
        weights[i * loaded.y.size + j] = weight;
        filter.least_total += 1e-4F * std::abs(weight);
      }
    }
    if (filter.is_unrolled()) {
      std::ranges::copy(weights, filter.unrolled);
      weights.clear();
    }
    lowering.apply<KernelOperation<PerPlane<DenseFilter>>>(filter, std::move(weights));
  }

  Matrix kernel_;
  Numbers row_;
  Numbers column_;
  Numbers stack_;
  std::size_t slices_ = 1;  // Of kernel_, one below the other.
  double scale_ = 1;
  Window window_;
  double total_ = 0;  // Before the scale.
};

class Sobel final : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.choice("direction", direction_, {"magnitude", "x", "y"},
                      "The gradient's length, or its part along one axis.");
    parameters.add("scale", scale_, "Multiplies the result.")
        .as(ParameterKind::intensity)
        .range(-kLargestIntensity, kLargestIntensity);
    declare_border(parameters, border_);
  }

  void lower(Lowering& lowering) const override {
    const SobelFilter filter{centred_window({3}, border_), direction_, static_cast<float>(scale_)};
    lowering.apply<KernelOperation<PerPlane<SobelFilter>>>(
        PerPlane<SobelFilter>{filter, lowering.format().alpha_channel()});
  }

 private:
  SobelFilter::Direction direction_ = SobelFilter::Direction::magnitude;
  double scale_ = 1;
};

}  // namespace

void add_convolve_stages(Registry& registry) {
  registry.add<Convolve>({"convolve",
                          "Convolution with your own weights.",
                          "The kernel is flipped, as in `scipy.ndimage.convolve`. One that is a row times a "
                          "column runs as those two. Weights that add up "
                          "to 1 filter alpha and weigh colours by it; other kernels leave alpha as it is. "
                          "Under `border: shrink`, where the weights add "
                          "up to 0, the pixel itself stands in for what is missing.",
                          {{"kernel", Matrix{{-2, -1, 0}, {-1, 1, 1}, {0, 1, 2}}}}});
  registry.add<Sobel>(
      {"sobel",
       "Finds edges.",
       "The values of `scipy.ndimage.sobel`: a step from 0 to 1 gives 4. `x` and `y` are signed, so write "
       "them to a float format. Alpha "
       "is left as it is. Under `border: shrink` the pixel itself stands in for what is missing.",
       {{"direction", std::string("magnitude")}}});
}

}  // namespace pipeline
