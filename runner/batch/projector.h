#pragma once

#include <vector>

#include "runner/frame/picture.h"
#include "stages/core/projection_stage.h"

namespace pipeline {

// Reduces float frames sample by sample. Only the median needs to keep them.
class Projector {
 public:
  // Throws IoError when `count` frames would have to be kept, and do not fit the machine.
  Projector(ProjectionStage::Method method, const ImageFormat& format, std::size_t count);

  void add(Picture frame);
  Picture finish(HostPool& pool);

 private:
  ProjectionStage::Method method_;
  ImageFormat format_;
  std::size_t added_ = 0;
  std::vector<double> running_;
  std::vector<Picture> kept_;
};

}  // namespace pipeline
