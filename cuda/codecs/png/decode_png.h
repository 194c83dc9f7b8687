#pragma once

#include "cuda/codecs/inflate/inflate.h"
#include "cuda/codecs/png/unfilter.h"

namespace pipeline {

// From Encoding::png_stream. False leaves it to the host.
template <typename Queue>
bool decode_png(Queue& queue, const Picture& picture, std::byte* pixels) {
  const ImageFormat& format = picture.format;
  const PackedStream stream = {.bytes = static_cast<std::uint32_t>(picture.bytes.size()),
                               .data_bytes = static_cast<std::uint32_t>(filtered_bytes(format))};
  const int bands = ceil_div(format.shape.height, kUnfilterSide);
  const auto progress = queue.template allocate_zeros<std::uint32_t>(1 + bands);
  return inflating::inflate(
      queue, picture.bytes, {&stream, 1}, [&](const std::uint8_t* data, std::uint32_t* is_flawed) {
        const UnfilterOperands operands = {data, format, reinterpret_cast<std::uint8_t*>(pixels),
                                           progress.get(), is_flawed};
        const auto launch = [&]<int... kPixel>(std::integer_sequence<int, kPixel...>) {
          const int pixel = format.shape.channels * size_of(format.type);
          (queue.launch(UnfilterKernel<kPixel>{operands}, kPixel == pixel ? bands : 0), ...);
        };
        launch(std::integer_sequence<int, 1, 2, 3, 4, 6, 8>());
      });
}

}  // namespace pipeline
