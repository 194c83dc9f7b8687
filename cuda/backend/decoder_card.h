#pragma once

#include "cuda/backend/device.h"
#include "runner/frame/decoder_card.h"

namespace pipeline {

class DeviceDecoderCard final : public DecoderCard {
 public:
  explicit DeviceDecoderCard(Device& device) : device_(device) {}

  CUctx_st* context() override;
  std::shared_ptr<const CardPlanes> keep(const VideoSurface& surface, const Shape& shape,
                                         const YuvLayout& layout) override;

 private:
  Device& device_;
};

}  // namespace pipeline
