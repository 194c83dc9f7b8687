// One layer as an implicit matrix product. A block keeps the sums of one tile of pixels and some columns in
// registers, while chunks of the input's channels stream through shared memory.

#include "cuda/runtime/error.h"
#include "stages/denoise/cuda_convolution.h"
#include "stages/denoise/tensor_cores.cuh"
#include "stages/denoise/tensor_layout.h"

namespace pipeline {
namespace {

struct Convolution {
  const uint4* input;
  const uint4* weights;
  uint4* output;
  int width;  // Of the smaller of the two images.
  int height;
  int output_planes;
  ProductShape product;
  Layer::Finish finish;
  bool is_backwards;
};

// Four warps, with kSquares squares of 8x8 pixels side by side.
template <Layer::Kind kLayerKind, int kTileColumns, int kTileSquares>
struct ConvolutionTile {
  static constexpr Layer::Kind kKind = kLayerKind;
  static constexpr int kColumns = kTileColumns;
  static constexpr int kSquares = kTileSquares;
  static constexpr int kStages = kKind == Layer::Kind::up ? 3 : 2;
  static constexpr int kBlocksPerMultiprocessor =
      4;  // One's loads and stores hide behind the others' products.
  static constexpr int kThreads = 128;
  static constexpr int kWidth = 8 * kSquares;
  static constexpr int kHeight = 8;

  static constexpr int kSlices = ProductShape::slices(kKind);
  static constexpr int kPlanes = ProductShape::chunk_channels(kKind) / kPlaneChannels;
  static constexpr int kHalo = kKind == Layer::Kind::same ? 1 : 0;
  static constexpr int kStride = kKind == Layer::Kind::down ? 2 : 1;
  static constexpr int kSpread = kKind == Layer::Kind::up ? 2 : 1;
  static constexpr int kLoadedWidth = kWidth * kStride + 2 * kHalo;
  static constexpr int kLoadedHeight = kHeight * kStride + 2 * kHalo;
  static constexpr int kPlanePixels = kLoadedWidth * kLoadedHeight;
  static constexpr int kPixelBytes = 16 * kPlanes * kPlanePixels;
  static constexpr int kSliceBytes = 32 * kColumns;
  static constexpr int kStageBytes = kPixelBytes + kSlices * kSliceBytes;
  static constexpr int kSharedBytes = kStages * kStageBytes;
  static_assert(kSharedBytes <= 48 << 10, "more would need each card's consent");

  // Going down, a row's even pixels come before its odd ones, so that each tap reads a run.
  __device__ static int place_of(int x, int y) {
    return y * kLoadedWidth + (kStride == 2 ? x % 2 * kWidth + x / 2 : x);
  }
  __device__ static int first_pixel_of(int slice) {
    if constexpr (kKind == Layer::Kind::up) return 2 * slice * kPlanePixels;
    constexpr int kSide = kKind == Layer::Kind::same ? 3 : 2;
    return place_of(slice % kSide, slice / kSide);
  }
};

// Copies a block's chunks into shared memory.
template <typename Tile>
class ChunkLoader {
 public:
  __device__ ChunkLoader(const Convolution& layer, int left, int top, int first_column)
      : pixels_(layer.input),
        weights_(layer.weights + 2 * first_column),
        plane_size_(layer.width * layer.height * Tile::kStride * Tile::kStride),
        slice_size_(2 * layer.product.columns) {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int index = round * Tile::kThreads + static_cast<int>(threadIdx.x);
      const int x = left * Tile::kStride - Tile::kHalo + index % Tile::kLoadedWidth;
      const int y = top * Tile::kStride - Tile::kHalo + index / Tile::kLoadedWidth;
      const int width = layer.width * Tile::kStride;
      const bool exists = x >= 0 && x < width && y >= 0 && y < layer.height * Tile::kStride;
      offsets_[round] = exists ? y * width + x : -1;
    }
  }

  __device__ void start_next(std::uint32_t stage) {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int index = round * Tile::kThreads + static_cast<int>(threadIdx.x);
      if (index >= Tile::kPlanePixels) break;
      const int place = Tile::place_of(index % Tile::kLoadedWidth, index / Tile::kLoadedWidth);
#pragma unroll
      for (int plane = 0; plane < Tile::kPlanes; ++plane) {
        start_copy(stage + 16 * (plane * Tile::kPlanePixels + place),
                   pixels_ + plane * plane_size_ + max(offsets_[round], 0), offsets_[round] >= 0);
      }
    }
    constexpr unsigned kPerSlice = Tile::kSliceBytes / 16;
#pragma unroll
    for (unsigned first = 0; first < Tile::kSlices * kPerSlice; first += Tile::kThreads) {
      const unsigned index = first + threadIdx.x % Tile::kThreads;
      if (index >= Tile::kSlices * kPerSlice) break;
      start_copy(stage + Tile::kPixelBytes + 16 * index,
                 weights_ + index / kPerSlice * slice_size_ + index % kPerSlice);
    }
    pixels_ += Tile::kPlanes * plane_size_;
    weights_ += Tile::kSlices * slice_size_;
  }

 private:
  static constexpr int kRounds = (Tile::kPlanePixels + Tile::kThreads - 1) / Tile::kThreads;

  const uint4* pixels_;
  const uint4* weights_;
  int plane_size_;
  int slice_size_;
  int offsets_[kRounds];
};

// Calls visit(stored, sums) for each pixel and plane that this thread has. Channels 2i and 2i + 1 are
// sums[4i] and sums[4i + 1].
template <typename Tile, typename Visit>
__device__ __forceinline__ void for_each_output(const Convolution& layer, int left, int top, int first_column,
                                                float (&sums)[Tile::kSquares][Tile::kColumns / 2],
                                                const Visit& visit) {
  const int lane = static_cast<int>(threadIdx.x % 32);
#pragma unroll
  for (int part = 0; part < Tile::kColumns / ProductShape::kColumnGroup; ++part) {
    const int group = first_column / ProductShape::kColumnGroup + part;
    const int place_in_cell = Tile::kSpread == 2 ? group % 4 : 0;
    const int plane = group / (Tile::kSpread * Tile::kSpread) * 4 + lane % 4;
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int y = top + static_cast<int>(threadIdx.x / 32) * 2 + row;
      const int line = (plane * layer.height + y) * Tile::kSpread + place_in_cell / 2;
#pragma unroll
      for (int square = 0; square < Tile::kSquares; ++square) {
        const int x = left + square * 8 + lane / 4;
        if (x < layer.width && y < layer.height && plane < layer.output_planes) {
          visit(layer.output[(line * layer.width + x) * Tile::kSpread + place_in_cell % 2],
                &sums[square][part * 16 + row * 2]);
        }
      }
    }
  }
}

template <typename Tile>
__global__ void __launch_bounds__(Tile::kThreads, Tile::kBlocksPerMultiprocessor)
    convolve(const __grid_constant__ Convolution layer) {
  extern __shared__ uint4 stages[];
  const auto shared = static_cast<std::uint32_t>(__cvta_generic_to_shared(stages));
  const auto first_column = static_cast<int>(blockIdx.x) * Tile::kColumns;
  const auto left = static_cast<int>(blockIdx.y) * Tile::kWidth;
  const auto top =
      static_cast<int>(layer.is_backwards ? gridDim.z - 1 - blockIdx.z : blockIdx.z) * Tile::kHeight;

  ChunkLoader<Tile> loader(layer, left, top, first_column);
  const auto start_chunk = [&](int chunk) {
    if (chunk < layer.product.chunks) loader.start_next(shared + chunk % Tile::kStages * Tile::kStageBytes);
    end_copy_group();
  };
  wait_for_earlier_kernel();
#pragma unroll
  for (int chunk = 0; chunk < Tile::kStages - 1; ++chunk) start_chunk(chunk);

  float sums[Tile::kSquares][Tile::kColumns / 2] = {};
  if (layer.finish == Layer::Finish::add) {
    for_each_output<Tile>(layer, left, top, first_column, sums, [](const uint4& stored, float* own) {
      const uint4 loaded = stored;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float2 pair = __half22float2(reinterpret_cast<const __half2*>(&loaded)[i]);
        own[4 * i] = pair.x;
        own[4 * i + 1] = pair.y;
      }
    });
  }

  constexpr std::uint32_t kRowPitch = 16 * Tile::kLoadedWidth * Tile::kStride;
  for (int chunk = 0; chunk < layer.product.chunks; ++chunk) {
    wait_for_copies<Tile::kStages - 2>();
    start_chunk(chunk + Tile::kStages - 1);
    const std::uint32_t stage = shared + chunk % Tile::kStages * Tile::kStageBytes;
    begin_products(sums);
#pragma unroll
    for (int slice = 0; slice < Tile::kSlices; ++slice) {
      add_products(sums, {stage + 16 * Tile::first_pixel_of(slice), kRowPitch, 16 * Tile::kPlanePixels},
                   stage + Tile::kPixelBytes + slice * Tile::kSliceBytes);
    }
    finish_products(sums);
  }

  const float lowest = layer.finish == Layer::Finish::relu ? 0.0F : -65504.0F;
  for_each_output<Tile>(layer, left, top, first_column, sums, [&](uint4& stored, const float* own) {
    uint4 packed;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      reinterpret_cast<__half2*>(&packed)[i] =
          __floats2half2_rn(fmaxf(own[4 * i], lowest), fmaxf(own[4 * i + 1], lowest));
    }
    stored = packed;
  });
}

template <typename Tile>
void launch_tiles(const Convolution& layer, CudaContext& context) {
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  // Only code that was compiled for Hopper or later waits for the kernel before it.
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, convolve<Tile>));
  const cudaLaunchConfig_t launch{
      .gridDim = dim3(layer.product.columns / Tile::kColumns, ceil_div(layer.width, Tile::kWidth),
                      ceil_div(layer.height, Tile::kHeight)),
      .blockDim = dim3(Tile::kThreads),
      .dynamicSmemBytes = Tile::kSharedBytes,
      .stream = context.stream(),
      .attrs = &overlap,
      .numAttrs = compiled.ptxVersion >= 90 ? 1U : 0U};
  check(cudaLaunchKernelEx(&launch, convolve<Tile>, layer));
}

}  // namespace

void convolve_on_cuda(const CudaConvolution& convolution, CudaContext& context) {
  using enum Layer::Kind;
  const Layer& layer = *convolution.layer;
  const Convolution arguments{static_cast<const uint4*>(convolution.input),
                              static_cast<const uint4*>(convolution.weights),
                              static_cast<uint4*>(convolution.output),
                              convolution.width,
                              convolution.height,
                              layer.outputs / kPlaneChannels,
                              ProductShape(layer),
                              layer.finish,
                              convolution.is_backwards};
  if (layer.kind == down) return launch_tiles<ConvolutionTile<down, 64, 2>>(arguments, context);
  if (layer.kind == up) return launch_tiles<ConvolutionTile<up, 64, 2>>(arguments, context);
  if (layer.outputs < 64) return launch_tiles<ConvolutionTile<same, 32, 4>>(arguments, context);
  launch_tiles<ConvolutionTile<same, 64, 2>>(arguments, context);
}

}  // namespace pipeline
