#pragma once

#include <string>
#include <vector>

#include "runner/app/preview/samples.h"

namespace pipeline {

// The samples for one value of a sweep, or all that there are without one.
struct PreviewVariant {
  std::string label;
  std::vector<PreviewSample> samples;
};

std::string preview_html(const std::string& title, const std::vector<PreviewVariant>& variants);

}  // namespace pipeline
