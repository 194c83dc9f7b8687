#pragma once

#include "runner/app/preview/samples.h"

namespace pipeline {

struct ShowOptions {
  int longest_side = 0;
  bool has_own_units = false;  // Floats that span any range. That of `before` becomes black to white.
};

Picture one_channel(const Picture& picture, int channel, HostPool& pool);

// Fills in the sample's pictures and figures. Of a volume it shows the middle slice.
void show_before_and_after(Picture before, Picture after, const ShowOptions& options, HostPool& pool,
                           PreviewSample& sample);

}  // namespace pipeline
