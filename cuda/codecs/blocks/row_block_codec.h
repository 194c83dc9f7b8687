#pragma once

#include "cuda/codecs/blocks/predictors.h"
#include "cuda/codecs/deflate/deflate.h"
#include "cuda/codecs/inflate/inflate.h"

namespace pipeline {

// Calls visit() with an unsigned integer of a sample's size.
template <typename Visit>
void with_sample_bits(const ImageFormat& format, const Visit& visit) {
  if (size_of(format.type) == 1) visit(std::uint8_t{});
  if (size_of(format.type) == 2) visit(std::uint16_t{});
  if (size_of(format.type) == 4) visit(std::uint32_t{});
}

// From Encoding::row_blocks. False leaves it to the host, as does a NaN that must be replaced and counted.
template <typename Queue>
bool decode_row_blocks(Queue& queue, const Picture& picture, std::byte* pixels) {
  const RowBlocks& blocks = picture.blocks;
  const BlockGeometry geometry(picture.format, blocks);
  return inflating::inflate(
      queue, picture.bytes, blocks.streams, [&](const std::uint8_t* data, std::uint32_t* is_flawed) {
        if (blocks.coding == RowBlocks::Coding::openexr) {
          return queue.launch(
              ExrRestoreKernel{geometry, data, reinterpret_cast<std::uint16_t*>(pixels), is_flawed},
              blocks.streams.size());
        }
        with_sample_bits(picture.format, [&]<typename Sample>(Sample) {
          queue.launch(RowRestoreKernel<Sample>{geometry, reinterpret_cast<const Sample*>(data),
                                                reinterpret_cast<Sample*>(pixels), is_flawed},
                       geometry.height);
        });
      });
}

// `blocks` has the places of its streams' data. Gives nothing when one of them would not shrink.
template <typename Queue>
std::optional<Picture> encode_row_blocks(Queue& queue, const std::byte* pixels, const ImageFormat& format,
                                         RowBlocks blocks, HostPool& pool) {
  const BlockGeometry geometry(format, blocks);
  const bool is_exr = blocks.coding == RowBlocks::Coding::openexr;
  const auto predicted = queue.template allocate<std::uint8_t>(format.bytes());
  const std::uint8_t* data = predicted.get();
  if (is_exr) {
    queue.launch(ExrPredictKernel{geometry, reinterpret_cast<const std::uint16_t*>(pixels), predicted.get()},
                 geometry.height);
  } else if (geometry.has_differences) {
    with_sample_bits(format, [&]<typename Sample>(Sample) {
      queue.launch(RowDifferencesKernel<Sample>{geometry, reinterpret_cast<const Sample*>(pixels),
                                                reinterpret_cast<Sample*>(predicted.get())},
                   geometry.height);
    });
  } else {
    data = reinterpret_cast<const std::uint8_t*>(pixels);
  }
  auto bytes = device_deflate::deflate(queue, data, blocks.streams, is_exr ? 2 : 1, pool);
  if (!bytes) return std::nullopt;
  return Picture{.format = format,
                 .encoding = Encoding::row_blocks,
                 .bytes = std::move(*bytes),
                 .blocks = std::move(blocks)};
}

}  // namespace pipeline
