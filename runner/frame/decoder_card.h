#pragma once

#include <array>
#include <memory>

#include "runner/frame/picture.h"

struct CUctx_st;

namespace pipeline {

// A frame as a card's video decoder leaves it, in the card's memory.
struct VideoSurface {
  struct Plane {
    const std::byte* first = nullptr;
    std::ptrdiff_t row_step = 0;  // In bytes, like the next.
    int sample_step = 0;
  };

  std::array<Plane, 3> planes;
  int shift = 0;  // Unused bits below each sample.
};

// The bytes of Encoding::yuv, on a card. Any thread may use them.
class CardPlanes {
 public:
  virtual ~CardPlanes() = default;

  virtual int card() const = 0;
  virtual const std::byte* data() const = 0;
  virtual HostBuffer download(HostPool& pool) const = 0;
};

// What a backend lends a video decoder, so that decoded frames need not leave its card.
class DecoderCard {
 public:
  virtual ~DecoderCard() = default;

  // Waits for the card to start. Null if it cannot.
  virtual CUctx_st* context() = 0;
  // Copies the surface, after the work on the context's default stream, and waits. Null if the card is full.
  virtual std::shared_ptr<const CardPlanes> keep(const VideoSurface& surface, const Shape& shape,
                                                 const YuvLayout& layout) = 0;
};

}  // namespace pipeline
