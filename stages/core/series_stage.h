#pragma once

#include <algorithm>
#include <span>

#include "stages/core/stage.h"

namespace pipeline {

// A stage that takes all the volumes of a 4-D file at once, as the channels of one image.
class SeriesStage : public Stage {
 public:
  Subject subject() const override { return Subject::all_channels; }
};

inline bool reads_whole_series(std::span<const NamedStage> stages) {
  return std::ranges::any_of(stages, [](const NamedStage& named) {
    return dynamic_cast<const SeriesStage*>(named.stage.get()) != nullptr;
  });
}

}  // namespace pipeline
