#pragma once

#include <map>
#include <memory>
#include <string>

#include "cuda/backend/resident_backend.h"
#include "runner/app/library/array_frames.h"
#include "runner/batch/context.h"

namespace pipeline {

// The arrays that one call gives.
struct CallersArrays {
  const BatchContext& context;
  ResidentBackend* resident = nullptr;  // Null where the input is in host memory.
  ArrayFrames input;
  std::map<std::string, ArrayFrames> images;
  std::string name;
};

// The frames in order, each with `reach` neighbours each way along T. `arrays` must outlive it.
std::unique_ptr<SequenceSource> make_array_source(const CallersArrays& arrays, int reach);

bool is_only_a_mask(const Config& config, const std::string& image);

// The first frame's description, as that source gives it.
FrameDescription describe_first_frame(const CallersArrays& arrays);

// `samples` must have no negative stride.
ArrayView view_of(const StridedSamples& samples, const Shape& shape);

}  // namespace pipeline
