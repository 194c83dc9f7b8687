#pragma once

// Deflates many streams at once on the device. Unlike the coder for PNG it looks for repeats, which
// OpenEXR's blocks need to come out as small as libdeflate makes them.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "cuda/codecs/deflate/deflate_parts.h"
#include "runner/frame/buffers.h"

namespace pipeline::device_deflate {

// Each stream is first cut into `sections` of equal size, for data whose kind changes there.
inline std::vector<Part> parts_of(std::span<const PackedStream> streams, std::uint32_t sections) {
  constexpr std::uint32_t kMost = DeflatePartsKernel::kMostPartBytes;
  std::vector<Part> parts;
  for (const PackedStream& stream : streams) {
    const std::uint64_t count = sections * ((stream.data_bytes + sections * kMost - 1) / (sections * kMost));
    const auto start_of = [&](std::uint64_t part) {
      return static_cast<std::uint32_t>(stream.data_bytes * part / count);
    };
    for (std::uint64_t part = 0; part < count; ++part)
      parts.push_back({stream.data_offset + start_of(part), start_of(part + 1) - start_of(part),
                       part + 1 == count ? 1U : 0U});
  }
  return parts;
}

// Puts the parts in order and frames them. The result has room for `words` and for the frames.
inline void join_parts(std::span<const Part> parts, std::span<const CodedPart> coded,
                       std::span<const std::uint32_t> words, std::span<PackedStream> streams,
                       HostBuffer& result) {
  constexpr std::array<std::uint8_t, 2> kZlibHeader = {0x78, 0x01};
  constexpr std::array<std::uint8_t, 4> kEmptyLength = {0, 0, 0xff, 0xff};
  std::uint8_t* at = data_of(result);
  const auto put = [&at](ByteView bytes) { at = std::ranges::copy(bytes, at).out; };
  std::size_t index = 0;
  for (PackedStream& stream : streams) {
    stream.offset = at - data_of(result);
    put(kZlibHeader);
    AdlerSums sums;
    for (bool is_last = false; !is_last; ++index) {
      const CodedPart& part = coded[index];
      put({reinterpret_cast<const std::uint8_t*>(&words[part.first_word]), part.bytes});
      sums.weighted += part.adler.weighted + sums.plain % kAdlerModulus * parts[index].data_bytes;
      sums.plain += part.adler.plain;
      is_last = parts[index].is_last != 0;
      if (!is_last) put(kEmptyLength);
    }
    store_number(at, 4, ByteOrder::big, adler_of(sums, stream.data_bytes));
    at += 4;
    stream.bytes = at - data_of(result) - stream.offset;
  }
  result.shrink(at - data_of(result));
}

// `data` is on the device, and `streams` cover it. Gives their bytes and sets where each lies, or gives
// nothing when one of them would not shrink. Waits.
template <typename Queue>
std::optional<HostBuffer> deflate(Queue& queue, const std::uint8_t* data, std::span<PackedStream> streams,
                                  int sections, HostPool& pool) {
  const std::vector<Part> parts = parts_of(streams, sections);
  const std::size_t data_bytes = streams.back().data_offset + streams.back().data_bytes;
  const auto capacity = static_cast<std::uint32_t>(data_bytes / 4 + parts.size());
  const auto part_list = queue.upload(std::span(parts));
  const auto choices = queue.template allocate<std::uint16_t>(data_bytes);
  const auto coded_parts = queue.template allocate<CodedPart>(parts.size());
  const auto count_and_words = queue.template allocate_zeros<std::uint32_t>(1 + capacity);
  std::uint32_t* words = count_and_words.get() + 1;
  queue.launch(DeflatePartsKernel{part_list.get(), data, choices.get(), coded_parts.get(),
                                  count_and_words.get(), words, capacity},
               parts.size());

  const std::span<const CodedPart> fetched = queue.fetch(coded_parts.get(), parts.size());
  const std::vector<CodedPart> coded(fetched.begin(), fetched.end());
  std::size_t word_count = 0;
  for (const CodedPart& part : coded) word_count += (part.bytes + 3) / 4;
  if (word_count > capacity) return std::nullopt;
  HostBuffer result = pool.allocate(4 * word_count + 6 * parts.size());
  join_parts(parts, coded, queue.fetch(words, word_count), streams, result);
  const auto has_shrunk = [](const PackedStream& stream) { return stream.bytes < stream.data_bytes; };
  if (!std::ranges::all_of(streams, has_shrunk)) return std::nullopt;
  return result;
}

}  // namespace pipeline::device_deflate
