#pragma once

#include "cuda/backend/device.h"
#include "runner/frame/video_card.h"

namespace pipeline {

class DeviceVideoCard final : public VideoCard {
 public:
  explicit DeviceVideoCard(Device& device) : device_(device) {}

  CUctx_st* context() override;
  std::shared_ptr<const CardPlanes> keep(const VideoSurface& surface, const Shape& shape,
                                         const YuvLayout& layout) override;

 private:
  Device& device_;
};

}  // namespace pipeline
