#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "runner/app/check/comparison.h"

namespace pipeline {
namespace {

constexpr std::size_t kWindow = 7;
constexpr double kC1 = 0.01 * 0.01;
constexpr double kC2 = 0.03 * 0.03;

using Row = std::vector<double>;

// The sums of a, b, a * a + b * b and a * b. Each window is summed afresh: a running sum would carry the
// rounding error of one very bright sample across the picture.
struct Moments {
  explicit Moments(std::size_t size) : a(size), b(size), squares(size), product(size) {}

  std::array<Row*, 4> all() { return {&a, &b, &squares, &product}; }

  Row a;
  Row b;
  Row squares;
  Row product;
};

void read_finite_row(const Picture& picture, std::size_t y, double peak, Row& row) {
  read_row(picture, y, row);
  for (double& sample : row) sample = std::isfinite(sample) ? sample / peak : 0;
}

void sum_down(const std::vector<Row>& rows_a, const std::vector<Row>& rows_b, Moments& columns) {
  for (Row* sums : columns.all()) std::ranges::fill(*sums, 0);
  for (std::size_t r = 0; r < rows_a.size(); ++r) {
    for (std::size_t i = 0; i < columns.a.size(); ++i) {
      const double a = rows_a[r][i];
      const double b = rows_b[r][i];
      columns.a[i] += a;
      columns.b[i] += b;
      columns.squares[i] += a * a + b * b;
      columns.product[i] += a * b;
    }
  }
}

void sum_across(const Row& columns, std::size_t taps, std::size_t channels, Row& windows) {
  std::ranges::fill(windows, 0);
  for (std::size_t tap = 0; tap < taps; ++tap) {
    for (std::size_t i = 0; i < windows.size(); ++i) windows[i] += columns[i + tap * channels];
  }
}

double sum_of_ssim(const Moments& windows, double count) {
  const double to_sample_variance = count > 1 ? count / (count - 1) : 1;
  double total = 0;
  for (std::size_t i = 0; i < windows.a.size(); ++i) {
    const double a = windows.a[i] / count;
    const double b = windows.b[i] / count;
    const double variances = to_sample_variance * (windows.squares[i] / count - a * a - b * b);
    const double covariance = to_sample_variance * (windows.product[i] / count - a * b);
    total += (2 * a * b + kC1) * (2 * covariance + kC2) / ((a * a + b * b + kC1) * (variances + kC2));
  }
  return total;
}

}  // namespace

double mean_ssim(const Picture& a, const Picture& b, double peak) {
  const Shape& shape = a.format.shape;
  const std::size_t height = shape.pixels() / shape.width;
  const std::size_t window_width = std::min<std::size_t>(kWindow, shape.width);
  const std::size_t window_height = std::min(kWindow, height);

  std::vector<Row> rows_a(window_height, Row(shape.row_samples()));
  std::vector<Row> rows_b = rows_a;
  Moments columns(shape.row_samples());
  Moments windows((shape.width - window_width + 1) * shape.channels);
  double total = 0;
  for (std::size_t y = 0; y < height; ++y) {
    read_finite_row(a, y, peak, rows_a[y % window_height]);
    read_finite_row(b, y, peak, rows_b[y % window_height]);
    if (y + 1 < window_height) continue;
    sum_down(rows_a, rows_b, columns);
    for (std::size_t m = 0; m < columns.all().size(); ++m) {
      sum_across(*columns.all().at(m), window_width, shape.channels, *windows.all().at(m));
    }
    total += sum_of_ssim(windows, static_cast<double>(window_width * window_height));
  }
  return total / static_cast<double>(windows.a.size() * (height - window_height + 1));
}

}  // namespace pipeline
