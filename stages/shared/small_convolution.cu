// A thread takes eight samples of a row, whichever channels they are, and walks down the image. Each row that
// it loads is added to the sums of all the output rows that it touches.

#include <algorithm>

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/words.cuh"
#include "stages/shared/small_convolution.cuh"

namespace pipeline {
namespace {

constexpr int kThreads = 64;
constexpr int kSamples = 8;
constexpr int kMaxSide = 5;

// Bytes enter the sums as the tiny floats of tiny_byte(); the weights and the result share the scaling back.
constexpr float kWeightScale = 0x1p100F;
constexpr auto kResultScale = static_cast<float>(1 / (kTinyByte * kWeightScale * 255));

struct SmallConvolution {
  float weights[kMaxSide][kMaxSide] = {};  // [row][column], centred.
  // Where in a row the eight samples before it and the eight after it come from; -1 for zeros.
  int before[kSamples] = {};
  int after[kSamples] = {};
  Border border = Border::clamp;
  Quantizer quantizer;
};

// The thread's own samples, and those on each side.
struct RowWords {
  uint2 words[3] = {};

  __device__ float sample(int i) const {
    const uint2 pair = words[(i + kSamples) / kSamples];
    return tiny_byte((i + kSamples) % kSamples < 4 ? pair.x : pair.y, (i + kSamples) % 4);
  }
};

__device__ __forceinline__ uint2 gather_samples(const std::uint8_t* row, const int (&places)[kSamples]) {
  std::uint32_t words[2] = {};
#pragma unroll
  for (int i = 0; i < kSamples; ++i) {
    if (places[i] >= 0) words[i / 4] |= static_cast<std::uint32_t>(__ldg(row + places[i])) << (i % 4 * 8);
  }
  return {words[0], words[1]};
}

template <int kSide, int kChannels>
__global__ void __launch_bounds__(kThreads) convolve_bytes(ImageView in, ImageView out, Tiling tiling,
                                                           const __grid_constant__ SmallConvolution filter) {
  constexpr int kReach = kSide / 2;
  const int across = in.format.shape.width * kChannels / kSamples;
  const int column = tiling.origin().x + static_cast<int>(threadIdx.x);
  const int top = tiling.origin().y;
  const int end = min(top + tiling.height, out.rows.first + out.rows.count);

  // Each row, and what lies beside it, is found once for the block. One more than is used gets loaded.
  __shared__ const std::uint8_t* rows[kThreads];
  __shared__ uint2 before[kThreads];
  __shared__ uint2 after[kThreads];
  const int y = resolve(filter.border, top - kReach + static_cast<int>(threadIdx.x), in.format.shape.height);
  const auto* found = y < 0 ? nullptr : in.row<const std::uint8_t>(y);
  rows[threadIdx.x] = found;
  if (y >= 0 && tiling.origin().x == 0) before[threadIdx.x] = gather_samples(found, filter.before);
  if (y >= 0 && tiling.origin().x + kThreads >= across)
    after[threadIdx.x] = gather_samples(found, filter.after);
  __syncthreads();
  if (column >= across) return;

  const auto load = [&](int step) {
    if (rows[step] == nullptr) return RowWords{};
    const uint2* own = reinterpret_cast<const uint2*>(rows[step]) + column;
    RowWords result{{before[step], __ldg(own), after[step]}};
    if (column > 0) result.words[0] = __ldg(own - 1);
    if (column + 1 < across) result.words[2] = __ldg(own + 1);
    return result;
  };

  float sums[kSide][kSamples] = {};  // sums[j] has had rows 0 to j of its window.
  auto* to = reinterpret_cast<uint2*>(out.row<std::uint8_t>(top)) + column;
  RowWords next = load(0);
#pragma unroll 1
  for (int step = 1; step <= end - top + 2 * kReach; ++step) {
    float samples[kSamples + 2 * kReach * kChannels];
#pragma unroll
    for (int i = 0; i < kSamples + 2 * kReach * kChannels; ++i)
      samples[i] = next.sample(i - kReach * kChannels);
    next = load(step);
#pragma unroll
    for (int j = kSide - 1; j >= 0; --j) {
#pragma unroll
      for (int n = 0; n < kSamples; ++n) {
        float sum = j == 0 ? 0 : sums[j - 1][n];
#pragma unroll
        for (int i = 0; i < kSide; ++i) sum = fmaf(filter.weights[j][i], samples[n + i * kChannels], sum);
        sums[j][n] = sum;
      }
    }
    if (step < kSide) continue;
    const auto word = [&](int n) {
      const auto& sum = sums[kSide - 1];
      return pack<std::uint8_t>({sum[n] * kResultScale, sum[n + 1] * kResultScale, sum[n + 2] * kResultScale,
                                 sum[n + 3] * kResultScale},
                                filter.quantizer);
    };
    *to = {word(0), word(4)};
    to += across;
  }
}

template <int kSide>
auto kernel_for(int channels) {
  if (channels == 1) return convolve_bytes<kSide, 1>;
  return channels == 3 ? convolve_bytes<kSide, 3> : convolve_bytes<kSide, 4>;
}

}  // namespace

bool try_small_convolution(const Operands& operands, CudaContext& context, const Window& window,
                           const std::function<float(int, int)>& weight) {
  const Source& source = operands.sources[0];
  const Sink& sink = operands.sink;
  const ImageFormat& format = source.view.format;
  const int channels = format.shape.channels;
  const int reach = std::max(1, window.reach());
  if (reach > kMaxSide / 2 || window.border > Border::zero || source.prologue.size > 0 ||
      sink.epilogue.size > 0 || format.type != PixelType::uint8 ||
      sink.view.format.type != PixelType::uint8 || channels == 2 || channels > kGroup ||
      format.row_bytes() % kSamples != 0) {
    return false;
  }

  SmallConvolution filter{.border = window.border, .quantizer = sink.quantizer};
  for (int j = 0; j < window.y.size; ++j) {
    for (int i = 0; i < window.x.size; ++i) {
      if (std::abs(weight(i, j)) > FLT_MAX / kWeightScale) return false;
      filter.weights[j + reach - window.y.before][i + reach - window.x.before] = weight(i, j) * kWeightScale;
    }
  }
  const auto samples = static_cast<int>(format.row_bytes());
  const auto place_of = [&](int sample) {
    const int c = modulo(sample, channels);
    const int x = resolve(window.border, (sample - c) / channels, format.shape.width);
    return x < 0 ? -1 : x * channels + c;
  };
  for (int i = 0; i < kSamples; ++i) {
    filter.before[i] = place_of(i - kSamples);
    filter.after[i] = place_of(samples + i);
  }
  const Tiling tiling(kThreads, 16 * reach, samples / kSamples, sink.view.rows, 1);
  launch(reach == 1 ? kernel_for<3>(channels) : kernel_for<5>(channels), tiling.grid(), kThreads, 0, context,
         source.view, sink.view, tiling, filter);
  return true;
}

}  // namespace pipeline
