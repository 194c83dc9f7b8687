#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "runner/batch/config/settings.h"
#include "runner/frame/array.h"

namespace pipeline {

// Over every channel, alpha too, with integers scaled to 0..1, or by the range that is given.
struct Figures {
  double max_error = 0;
  double fraction = 0;  // Of the pixels with a sample past the allowed error.
  double psnr = 0;      // For a peak of 1; infinite for equal pictures.
  double ssim = 1;
  int worst_x = 0;
  int worst_y = 0;
  // The peak of PSNR and SSIM as it is stored, for arrays and where one is given. An array's max_error is in
  // its own units, and a picture's is a share of the peak.
  std::optional<double> range;
  double max_sample_error = 0;  // Between what read_row() gives.
};

struct Comparison {
  std::string failure;             // Empty when the comparison holds.
  std::optional<Figures> figures;  // None for pictures of different formats.
  bool identical = false;
};

// For pictures that stand for arrays.
struct OwnUnits {
  double range;  // What a sample of 1 stands for.
  double step;   // Between two stored integers; 0 for floats.
  std::function<std::string(int x, int y)> index_at;
};

Comparison compare_pictures(const Picture& expected, const Picture& actual, const Tolerances& tolerances,
                            const OwnUnits* units = nullptr);

// With the pictures that show it: the slices below each other, divided by the expected values' range.
struct ArrayComparison {
  Comparison comparison;
  std::optional<Picture> expected;  // None when the sizes differ.
  Picture actual;
};

// Compares values at the same indices, whatever the types that store them.
ArrayComparison compare_arrays(const Array& expected, const Array& actual, const Tolerances& tolerances,
                               HostPool& pool);

// "max error 3/255, PSNR 51.20 dB, SSIM 0.9991"
std::string describe(const Figures& figures);

// Row `y` as intensities. A volume's slices follow each other.
void read_row(const Picture& picture, std::size_t y, std::span<double> row);

// Mean SSIM as scikit-image computes it by default, for a data range of `peak`: a uniform 7x7 window wherever
// it fits, sample covariance, K1 = 0.01 and K2 = 0.03, averaged over the channels. The window is cut to a
// smaller picture, and samples that are not finite count as 0.
double mean_ssim(const Picture& a, const Picture& b, double peak = 1);

}  // namespace pipeline
