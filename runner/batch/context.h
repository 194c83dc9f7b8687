#pragma once

#include "runner/batch/config/config.h"
#include "runner/engine/engine.h"

namespace pipeline {

// What the files of a batch have in common.
struct BatchContext {
  const Config& config;
  HostPool& pool;
  Backend& backend;
  bool fuse = true;
  // Whether the backend may decode and encode. `check` compares pixels from the host's codecs.
  bool uses_device_codecs = false;
};

}  // namespace pipeline
