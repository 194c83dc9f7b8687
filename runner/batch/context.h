#pragma once

#include "runner/batch/config/config.h"
#include "runner/batch/partners.h"
#include "runner/engine/engine.h"

namespace pipeline {

// What the files of a batch have in common.
struct BatchContext {
  const Config& config;
  HostPool& pool;
  Backend& backend;
  bool fuse = true;
  // Whether the backend may decode and encode. Goldens are compared with pixels from the host's codecs.
  bool uses_device_codecs = false;
  std::shared_ptr<PartnerFiles> partners = std::make_shared<PartnerFiles>();

  // Adds what the stages need beside the file itself. `name` is its path below the folder that was searched.
  FrameDescription for_stages(FrameDescription frame, const std::string& name, FrameNumber number,
                              bool is_array = false) const {
    partners->attach(frame, config, pool, name, number, is_array);
    return frame;
  }
};

}  // namespace pipeline
