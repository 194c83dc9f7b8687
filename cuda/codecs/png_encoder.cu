#include <cstring>

#include "cuda/codecs/checksums.h"
#include "cuda/codecs/png_encoder.h"
#include "cuda/runtime/error.h"
#include "runner/formats/deflate/fast_deflate.h"
#include "runner/formats/png/png_rows.h"
#include "runner/frame/buffers.h"

// A block filters each row, and a thread then takes each piece of the result three times: to count its
// tokens, from which the host makes the code; to measure it in that code; and to write it in its place.
namespace pipeline {
namespace {

using fast_deflate::Bits;
using fast_deflate::Code;
using fast_deflate::kPieceBytes;
using fast_deflate::kTokens;

constexpr int kThreads = 128;

unsigned blocks_for(std::size_t bytes) {
  return (fast_deflate::piece_count(bytes) + kThreads - 1) / kThreads;
}

__device__ std::size_t my_piece() { return std::size_t{blockIdx.x} * kThreads + threadIdx.x; }

__device__ void add_to(std::uint64_t* total, std::uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(total), value);
}

__global__ void filter_rows_kernel(const std::uint8_t* __restrict__ pixels, int row_bytes, int pixel_bytes,
                                   int swap, std::uint8_t* __restrict__ filtered) {
  __shared__ std::uint32_t costs[kPngFilters];
  if (threadIdx.x < kPngFilters) costs[threadIdx.x] = 0;
  __syncthreads();

  const std::uint8_t* row = pixels + std::size_t{blockIdx.x} * row_bytes;
  const bool has_above = blockIdx.x > 0;
  const auto residual = [&](PngFilter filter, int at) {
    at ^= swap;  // PNG has the high byte of a 16-bit sample first.
    const bool has_left = at >= pixel_bytes;
    return png_residual(filter, row[at], has_left ? row[at - pixel_bytes] : 0,
                        has_above ? row[at - row_bytes] : 0,
                        has_left && has_above ? row[at - row_bytes - pixel_bytes] : 0);
  };
  std::uint32_t mine[kPngFilters] = {};
  for (int at = threadIdx.x; at < row_bytes; at += kThreads) {
#pragma unroll
    for (int filter = 1; filter < kPngFilters; ++filter) {
      mine[filter] += residual_cost(residual(static_cast<PngFilter>(filter), at));
    }
  }
#pragma unroll
  for (int filter = 1; filter < kPngFilters; ++filter) atomicAdd(&costs[filter], mine[filter]);
  __syncthreads();

  const PngFilter filter = cheapest_filter(costs);
  std::uint8_t* to = filtered + std::size_t{blockIdx.x} * (row_bytes + 1);
  if (threadIdx.x == 0) to[0] = static_cast<std::uint8_t>(filter);
  for (int at = threadIdx.x; at < row_bytes; at += kThreads) to[1 + at] = residual(filter, at);
}

struct Census {
  fast_deflate::TokenCounts counts;
  AdlerSums adler;
};

// Adapts a function of one token to what tokenize() calls.
template <typename Function>
struct EachToken {
  Function token;

  __device__ void literals(std::uint64_t word) {
#pragma unroll
    for (int i = 0; i < 8; ++i) token(static_cast<int>(word >> 8 * i & 0xff));
  }
};

template <typename Function>
__device__ void for_my_tokens(const std::uint8_t* data, std::size_t bytes, Function function) {
  EachToken<Function> sink = {function};
  if (my_piece() < fast_deflate::piece_count(bytes)) fast_deflate::tokenize(data, bytes, my_piece(), sink);
}

__global__ void census_kernel(const std::uint8_t* __restrict__ data, std::size_t bytes, Census* census) {
  __shared__ std::uint32_t counts[kTokens];
  __shared__ std::uint32_t sums[2];
  for (int token = threadIdx.x; token < kTokens; token += kThreads) counts[token] = 0;
  if (threadIdx.x < 2) sums[threadIdx.x] = 0;
  __syncthreads();

  for_my_tokens(data, bytes, [](int token) { atomicAdd(&counts[token], 1); });
  if (const std::size_t start = my_piece() * kPieceBytes; start < bytes) {
    const std::size_t end = fast_deflate::piece_end(my_piece(), bytes);
    const AdlerSums share = adler_share(data + start, end - start, bytes - end);
    atomicAdd(&sums[0], static_cast<std::uint32_t>(share.plain));
    atomicAdd(&sums[1], static_cast<std::uint32_t>(share.weighted % kAdlerModulus));
  }
  __syncthreads();

  for (int token = threadIdx.x; token < kTokens; token += kThreads) {
    if (counts[token] != 0) add_to(&census->counts[token], counts[token]);
  }
  if (threadIdx.x == 0) {
    add_to(&census->adler.plain, sums[0]);
    add_to(&census->adler.weighted, sums[1]);
  }
}

// Threads read the table at different places, which shared memory serves at once and a parameter does not.
__device__ void share_tokens(const Code& code, uint2* shared) {
  for (int token = threadIdx.x; token < kTokens; token += kThreads) {
    shared[token] = {code.tokens[token].value, code.tokens[token].count};
  }
  __syncthreads();
}

// Gives each piece's offset within its block, and each block's length, in bits.
__global__ void measure_kernel(const std::uint8_t* __restrict__ data, std::size_t bytes,
                               const __grid_constant__ Code code, std::uint32_t* piece_offsets,
                               std::uint32_t* block_bits) {
  __shared__ uint2 tokens[kTokens];
  __shared__ std::uint32_t lengths[kThreads];
  share_tokens(code, tokens);
  std::uint32_t length = 0;
  for_my_tokens(data, bytes, [&](int token) { length += tokens[token].y; });
  lengths[threadIdx.x] = length;
  __syncthreads();

  std::uint32_t offset = 0;
  for (unsigned i = 0; i < threadIdx.x; ++i) offset += lengths[i];
  piece_offsets[my_piece()] = offset;
  if (threadIdx.x == kThreads - 1) block_bits[blockIdx.x] = offset + length;
}

// Into zeroed words, the first and last of which it shares with its neighbours.
class BitWriter {
 public:
  __device__ BitWriter(std::uint32_t* words, std::uint64_t bit)
      : at_(words + bit / 32), pending_bits_(bit % 32) {}

  __device__ void put(Bits bits) {
    pending_ |= std::uint64_t{bits.value} << pending_bits_;
    pending_bits_ += bits.count;
    if (pending_bits_ < 32) return;
    atomicOr(at_++, static_cast<std::uint32_t>(pending_));
    pending_ >>= 32;
    pending_bits_ -= 32;
  }
  __device__ void finish() {
    if (pending_ != 0) atomicOr(at_, static_cast<std::uint32_t>(pending_));
  }

 private:
  std::uint32_t* at_;
  std::uint64_t pending_ = 0;
  std::uint32_t pending_bits_;
};

__global__ void write_kernel(const std::uint8_t* __restrict__ data, std::size_t bytes,
                             const __grid_constant__ Code code, const std::uint32_t* piece_offsets,
                             const std::uint32_t* block_bits, std::uint32_t* stream) {
  __shared__ uint2 tokens[kTokens];
  __shared__ std::uint64_t block_offset;
  if (threadIdx.x == 0) block_offset = code.header_bits;
  share_tokens(code, tokens);
  std::uint64_t before = 0;
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += kThreads) before += block_bits[block];
  if (before != 0) add_to(&block_offset, before);
  __syncthreads();

  const bool is_first = my_piece() == 0;
  BitWriter writer(stream, is_first ? 0 : block_offset + piece_offsets[my_piece()]);
  if (is_first) fast_deflate::put_header(code, writer);
  for_my_tokens(data, bytes, [&](int token) { writer.put({tokens[token].x, tokens[token].y}); });
  if (my_piece() + 1 == fast_deflate::piece_count(bytes)) fast_deflate::put_trailer(code, writer);
  writer.finish();
}

__global__ void crc_kernel(const std::uint8_t* __restrict__ stream, std::size_t bytes, std::uint32_t* crc) {
  const std::size_t start = my_piece() * kPieceBytes;
  if (start >= bytes) return;
  const std::size_t end = fast_deflate::piece_end(my_piece(), bytes);
  atomicXor(crc, crc_share(stream + start, end - start, bytes - end));
}

template <typename T>
T* as(const DeviceBuffer& buffer) {
  return reinterpret_cast<T*>(buffer.get());
}

Code code_for(CodecStream& stream, const std::uint8_t* data, std::size_t bytes) {
  const DeviceBuffer on_device = stream.allocate_zeros(sizeof(Census));
  census_kernel<<<blocks_for(bytes), kThreads, 0, stream.get()>>>(data, bytes, as<Census>(on_device));
  check(cudaGetLastError());
  Census census;
  std::memcpy(&census, stream.fetch(on_device.get(), sizeof census), sizeof census);
  return fast_deflate::make_code(census.counts, adler_of(census.adler, bytes));
}

}  // namespace

Picture encode_png(CodecStream& stream, const std::byte* pixels, const ImageFormat& format) {
  const std::size_t bytes = filtered_bytes(format);
  const DeviceBuffer filtered = stream.allocate(bytes);
  auto* data = as<std::uint8_t>(filtered);
  const int sample = size_of(format.type);
  filter_rows_kernel<<<format.shape.height, kThreads, 0, stream.get()>>>(
      reinterpret_cast<const std::uint8_t*>(pixels), static_cast<int>(format.row_bytes()),
      format.shape.channels * sample, sample - 1, data);
  const Code code = code_for(stream, data, bytes);

  const unsigned blocks = blocks_for(bytes);
  const DeviceBuffer offsets = stream.allocate(sizeof(std::uint32_t) * blocks * (kThreads + 1));
  auto* block_bits = as<std::uint32_t>(offsets);
  std::uint32_t* piece_offsets = block_bits + blocks;
  // The CRC, then the stream in whole words.
  constexpr std::size_t kCrc = sizeof(std::uint32_t);
  const DeviceBuffer result = stream.allocate_zeros(kCrc + code.stream_bytes + 3);
  auto* crc = as<std::uint32_t>(result);
  measure_kernel<<<blocks, kThreads, 0, stream.get()>>>(data, bytes, code, piece_offsets, block_bits);
  write_kernel<<<blocks, kThreads, 0, stream.get()>>>(data, bytes, code, piece_offsets, block_bits, crc + 1);
  crc_kernel<<<blocks_for(code.stream_bytes), kThreads, 0, stream.get()>>>(as<std::uint8_t>(result) + kCrc,
                                                                           code.stream_bytes, crc);
  check(cudaGetLastError());

  const auto* fetched = reinterpret_cast<const std::uint8_t*>(stream.fetch(crc, kCrc + code.stream_bytes));
  Picture picture = {format, Encoding::png_data, stream.host_pool().allocate(code.stream_bytes + kCrc)};
  std::memcpy(picture.bytes.data(), fetched + kCrc, code.stream_bytes);
  const ByteView type = bytes_of("IDAT");
  store_number(
      data_of(picture.bytes) + code.stream_bytes, kCrc, ByteOrder::big,
      load_number(fetched, kCrc, ByteOrder::little) ^ crc_share(type.data(), type.size(), code.stream_bytes));
  return picture;
}

}  // namespace pipeline
