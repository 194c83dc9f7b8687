#pragma once

// The ways that NPP offers to do each piece of work on a 3840x2160 RGB frame.

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <vector>

namespace pipeline::bench {

inline constexpr int kWidth = 3840;
inline constexpr int kHeight = 2160;
// Routes without a border rule read up to this many rows beyond the frame.
inline constexpr int kMarginRows = 16;

struct NppBuffers {
  const void* in;
  void* between;
  void* out;
  cudaStream_t stream;
};

struct NppRoute {
  std::string name;
  std::function<int(const NppBuffers&)> run;  // Returns NPP's status.
};

using NppRoutes = std::vector<NppRoute>;

NppRoutes npp_separable_8bit(const std::vector<float>& taps);
NppRoutes npp_separable_float(const std::vector<float>& taps);
NppRoutes npp_box(int side);
NppRoutes npp_median(int side);
NppRoutes npp_convolve(const std::vector<float>& weights, int side);
NppRoutes npp_bilateral(int radius, float sigma, float range);
NppRoutes npp_lanczos_to_half();

}  // namespace pipeline::bench
