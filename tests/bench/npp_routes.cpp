#include "tests/bench/npp_routes.h"

#include <nppi_filtering_functions.h>
#include <nppi_geometry_transforms.h>

#include <cmath>
#include <memory>

#include "cuda/runtime/error.h"

namespace pipeline::bench {
namespace {

constexpr NppiSize kSize{kWidth, kHeight};
constexpr NppiPoint kOrigin{0, 0};
constexpr NppiBorderType kClamp = NPP_BORDER_REPLICATE;
constexpr int kDivisor = 4096;  // Of the routes with integer weights.

template <typename T>
std::shared_ptr<T> on_device(const std::vector<T>& values) {
  void* data = nullptr;
  check(cudaMalloc(&data, values.size() * sizeof(T)));
  check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return {static_cast<T*>(data), cudaFree};
}

std::shared_ptr<Npp32s> as_integers(const std::vector<float>& weights) {
  std::vector<Npp32s> integers;
  integers.reserve(weights.size());
  for (const float weight : weights) integers.push_back(static_cast<Npp32s>(std::lround(weight * kDivisor)));
  return on_device(integers);
}

NppStreamContext context_for(cudaStream_t stream) {
  static const cudaDeviceProp card = [] {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0));
    return properties;
  }();
  return {stream,
          0,
          card.multiProcessorCount,
          card.maxThreadsPerMultiProcessor,
          card.maxThreadsPerBlock,
          card.sharedMemPerBlock,
          card.major,
          card.minor,
          cudaStreamNonBlocking,
          0};
}

// call(in, step, out, context)
template <typename T = Npp8u, typename Call>
NppRoute one_call(const char* name, const Call& call) {
  return {name, [call](const NppBuffers& buffers) {
            return call(static_cast<const T*>(buffers.in), static_cast<int>(sizeof(T)) * 3 * kWidth,
                        static_cast<T*>(buffers.out), context_for(buffers.stream));
          }};
}

// call(function, in, step, out, context), first for the rows and then for the columns.
template <typename T, typename Function, typename Call>
NppRoute two_calls(const char* name, Function rows, Function columns, const Call& call) {
  const auto bound = [&](Function function) {
    return one_call<T>(name, [=](auto... arguments) { return call(function, arguments...); }).run;
  };
  return {name, [first = bound(rows), second = bound(columns)](const NppBuffers& buffers) {
            const int status = first({buffers.in, nullptr, buffers.between, buffers.stream});
            return status != 0 ? status : second({buffers.between, nullptr, buffers.out, buffers.stream});
          }};
}

template <typename T, typename Plain, typename Bordered, typename Gauss>
NppRoutes separable(const std::vector<float>& taps, Plain rows, Plain columns, Bordered bordered_rows,
                    Bordered bordered_columns, Gauss gauss) {
  const auto weights = on_device(taps);
  const int count = static_cast<int>(taps.size());
  return {two_calls<T>("FilterRow + FilterColumn", rows, columns,
                       [=](auto filter, auto in, int step, auto out, auto context) {
                         return filter(in, step, out, step, kSize, weights.get(), count, count / 2, context);
                       }),
          two_calls<T>("FilterRowBorder + FilterColumnBorder", bordered_rows, bordered_columns,
                       [=](auto filter, auto in, int step, auto out, auto context) {
                         return filter(in, step, kSize, kOrigin, out, step, kSize, weights.get(), count,
                                       count / 2, kClamp, context);
                       }),
          one_call<T>("FilterGaussAdvancedBorder", [=](auto in, int step, auto out, auto context) {
            return gauss(in, step, kSize, kOrigin, out, step, kSize, count, weights.get(), kClamp, context);
          })};
}

}  // namespace

NppRoutes npp_separable_8bit(const std::vector<float>& taps) {
  NppRoutes routes = separable<Npp8u>(taps, nppiFilterRow32f_8u_C3R_Ctx, nppiFilterColumn32f_8u_C3R_Ctx,
                                      nppiFilterRowBorder32f_8u_C3R_Ctx, nppiFilterColumnBorder32f_8u_C3R_Ctx,
                                      nppiFilterGaussAdvancedBorder_8u_C3R_Ctx);
  const int count = static_cast<int>(taps.size());
  routes.push_back(two_calls<Npp8u>(
      "FilterRow + FilterColumn, integer", nppiFilterRow_8u_C3R_Ctx, nppiFilterColumn_8u_C3R_Ctx,
      [count, weights = as_integers(taps)](auto filter, auto in, int step, auto out, auto context) {
        return filter(in, step, out, step, kSize, weights.get(), count, count / 2, kDivisor, context);
      }));
  return routes;
}

NppRoutes npp_separable_float(const std::vector<float>& taps) {
  return separable<Npp32f>(taps, nppiFilterRow_32f_C3R_Ctx, nppiFilterColumn_32f_C3R_Ctx,
                           nppiFilterRowBorder_32f_C3R_Ctx, nppiFilterColumnBorder_32f_C3R_Ctx,
                           nppiFilterGaussAdvancedBorder_32f_C3R_Ctx);
}

NppRoutes npp_box(int side) {
  const NppiSize mask{side, side};
  const NppiPoint anchor{side / 2, side / 2};
  return {one_call("FilterBox",
                   [=](auto in, int step, auto out, auto context) {
                     return nppiFilterBox_8u_C3R_Ctx(in, step, out, step, kSize, mask, anchor, context);
                   }),
          one_call("FilterBoxBorder", [=](auto in, int step, auto out, auto context) {
            return nppiFilterBoxBorder_8u_C3R_Ctx(in, step, kSize, kOrigin, out, step, kSize, mask, anchor,
                                                  kClamp, context);
          })};
}

NppRoutes npp_median(int side) {
  const NppiSize mask{side, side};
  const NppiPoint anchor{side / 2, side / 2};
  Npp32u bytes = 0;
  nppiFilterMedianGetBufferSize_8u_C3R_Ctx(kSize, mask, &bytes, context_for(nullptr));
  const auto scratch = on_device(std::vector<Npp8u>(bytes + 1));
  return {one_call("FilterMedian", [=](auto in, int step, auto out, auto context) {
    return nppiFilterMedian_8u_C3R_Ctx(in, step, out, step, kSize, mask, anchor, scratch.get(), context);
  })};
}

NppRoutes npp_convolve(const std::vector<float>& weights, int side) {
  const NppiSize mask{side, side};
  const NppiPoint anchor{side / 2, side / 2};
  const auto floats = on_device(weights);
  const auto integers = as_integers(weights);
  return {one_call("Filter32f",
                   [=](auto in, int step, auto out, auto context) {
                     return nppiFilter32f_8u_C3R_Ctx(in, step, out, step, kSize, floats.get(), mask, anchor,
                                                     context);
                   }),
          one_call("FilterBorder32f",
                   [=](auto in, int step, auto out, auto context) {
                     return nppiFilterBorder32f_8u_C3R_Ctx(in, step, kSize, kOrigin, out, step, kSize,
                                                           floats.get(), mask, anchor, kClamp, context);
                   }),
          one_call("Filter, integer", [=](auto in, int step, auto out, auto context) {
            return nppiFilter_8u_C3R_Ctx(in, step, out, step, kSize, integers.get(), mask, anchor, kDivisor,
                                         context);
          })};
}

NppRoutes npp_bilateral(int radius, float sigma, float range) {
  return {one_call("FilterBilateralGaussBorder", [=](auto in, int step, auto out, auto context) {
    return nppiFilterBilateralGaussBorder_8u_C3R_Ctx(in, step, kSize, kOrigin, out, step, kSize, radius, 1,
                                                     255 * 255 * range * range, sigma * sigma, kClamp,
                                                     context);
  })};
}

NppRoutes npp_lanczos_to_half() {
  return {one_call("Resize", [](auto in, int step, auto out, auto context) {
    return nppiResize_8u_C3R_Ctx(in, step, kSize, {0, 0, kWidth, kHeight}, out, step / 2,
                                 {kWidth / 2, kHeight / 2}, {0, 0, kWidth / 2, kHeight / 2},
                                 NPPI_INTER_LANCZOS, context);
  })};
}

}  // namespace pipeline::bench
