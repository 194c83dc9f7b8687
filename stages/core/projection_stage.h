#pragma once

#include "stages/core/stage.h"

namespace pipeline {

// A stage that reduces an axis. Within a volume it is an operation. Where the axis runs across frames, the
// source of those frames does the work.
class ProjectionStage : public Stage {
 public:
  enum class Method : std::uint8_t { max, mean, median, min, sum };
  enum class Along : std::uint8_t { z, t };

  Subject subject() const final { return Subject::geometry; }
  bool changes_geometry() const final { return true; }

  Method method() const { return method_; }
  Along axis() const { return axis_; }

 protected:
  Method method_ = Method::max;
  Along axis_ = Along::z;
};

// Null for any other stage.
inline const ProjectionStage* as_projection(const NamedStage& named) {
  return dynamic_cast<const ProjectionStage*>(named.stage.get());
}

}  // namespace pipeline
