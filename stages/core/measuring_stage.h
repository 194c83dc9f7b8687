#pragma once

#include <limits>

#include "stages/core/lowering.h"

namespace pipeline {

// The channels of a measurement are those of the image, and these are its columns.
enum class Statistic : std::uint8_t { count, minimum, maximum, mean, deviation, clipped, noise };
inline constexpr int kStatistics = static_cast<int>(Statistic::noise) + 1;

// A sample at one of these, or past it, counts as clipped.
struct ClipLevels {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// A stage whose one side output is a row of statistics. A batch joins those rows into one table.
class MeasuringStage : public Stage {
 public:
  Subject subject() const final { return Subject::all_channels; }
  bool only_observes() const final { return true; }
  void lower(Lowering& /*lowering*/) const final {}

  // As Scope::channels.
  virtual const std::string& channels() const = 0;
  // Leaves the image as it is.
  virtual Lowering::Held measure(Lowering& lowering, ClipLevels levels) const = 0;
};

// Null for any other stage.
inline const MeasuringStage* as_measuring(const NamedStage& named) {
  return dynamic_cast<const MeasuringStage*>(named.stage.get());
}

}  // namespace pipeline
