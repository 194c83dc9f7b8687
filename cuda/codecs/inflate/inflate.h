#pragma once

// Inflates zlib streams on the device, in parallel within each. docs/architecture.md tells the method.

#include <algorithm>
#include <span>

#include "cuda/codecs/inflate/cells.h"
#include "cuda/codecs/inflate/find_blocks.h"
#include "cuda/codecs/inflate/measure_runs.h"
#include "runner/frame/buffers.h"
#include "stages/core/operands.h"

namespace pipeline::inflating {

// Streams with shorter blocks than this, on average, are left to the host.
inline constexpr std::size_t kLeastBlockBytes = 1024;

inline bool has_zlib_header(ByteView stream) {
  constexpr std::size_t kShortest = 8;
  constexpr int kDeflate = 8;
  constexpr int kHasDictionary = 0x20;
  return stream.size() >= kShortest && (stream[0] & 0x8f) == kDeflate && (stream[1] & kHasDictionary) == 0 &&
         (stream[0] << 8 | stream[1]) % 31 == 0;
}

// `streams` lie in `input`, their data follows each other, and both totals are within kMaxPackedBytes.
// Calls then(data, is_flawed) to queue the kernels that use the data; they get rubbish if a stream is
// damaged, and may set *is_flawed. Waits. False means that the host must decode them, and may be able to.
template <typename Queue, typename Then>
bool inflate(Queue& queue, const HostBuffer& input, std::span<const PackedStream> streams, const Then& then) {
  const auto is_zlib = [&](const PackedStream& stream) {
    return has_zlib_header(view_of(input).subspan(stream.offset, stream.bytes));
  };
  if (!std::ranges::all_of(streams, is_zlib)) return false;
  const auto stream_count = static_cast<std::uint32_t>(streams.size());
  const auto word_count = static_cast<std::uint32_t>((input.size() + 3) / 4);
  const auto piece_capacity =
      static_cast<std::uint32_t>(input.size() / kLeastBlockBytes + 4 * stream_count + 16);
  // Many streams are work enough, and the blocks of each are then taken in turn.
  const std::uint32_t start_capacity = stream_count == 1 ? piece_capacity : 0;
  const std::size_t data_bytes = streams.back().data_offset + streams.back().data_bytes;

  const auto words =
      queue.upload(std::span(reinterpret_cast<const std::uint32_t*>(input.data()), word_count));
  const auto stream_list = queue.upload(streams);
  const auto verdicts = queue.template allocate_zeros<Verdict>(stream_count);
  const auto counts = queue.template allocate_zeros<Counts>(1);
  const auto found_starts = queue.template allocate<std::uint32_t>(start_capacity + 1);
  const auto runs = queue.template allocate<Run>(stream_count + start_capacity);
  const auto pieces = queue.template allocate<Piece>(piece_capacity);
  const auto cells = queue.template allocate<std::uint32_t>(data_bytes);
  const auto data = queue.template allocate<std::uint8_t>(data_bytes);
  const Records records = {.input = {words.get(), word_count},
                           .streams = stream_list.get(),
                           .stream_count = stream_count,
                           .verdicts = verdicts.get(),
                           .counts = counts.get(),
                           .found_starts = found_starts.get(),
                           .start_capacity = start_capacity,
                           .runs = runs.get(),
                           .pieces = pieces.get(),
                           .piece_capacity = piece_capacity};

  if (start_capacity != 0)
    queue.launch(FindBlocksKernel{records}, ceil_div(word_count, FindBlocksKernel::kWordsInBlock));
  queue.launch(MeasureRunsKernel{records}, stream_count + start_capacity);
  queue.launch(PlaceRunsKernel{records}, ceil_div(stream_count, PlaceRunsKernel::kThreads));
  queue.launch(WriteCellsKernel{records, cells.get()}, piece_capacity);
  const std::uint32_t blocks_for_stream = ceil_div(
      std::ranges::max(streams, {}, &PackedStream::data_bytes).data_bytes, ResolveCellsKernel::kCellsInBlock);
  queue.launch(ResolveCellsKernel{records, blocks_for_stream, cells.get(), data.get()},
               std::size_t{stream_count} * blocks_for_stream);
  then(static_cast<const std::uint8_t*>(data.get()), &verdicts.get()->is_flawed);

  return std::ranges::equal(queue.fetch(verdicts.get(), stream_count), streams,
                            [](const Verdict& verdict, const PackedStream& stream) {
                              return verdict.is_placed != 0 && verdict.is_flawed == 0 &&
                                     adler_of({verdict.plain_sum, verdict.weighted_sum}, stream.data_bytes) ==
                                         verdict.stated_adler;
                            });
}

}  // namespace pipeline::inflating
