#pragma once

#include <span>

#include "cuda/backend/stream_context.h"

namespace pipeline {

// Starts up to kMostInBatch jobs whose inputs are JPEG files, with one set of launches and waits. A job that
// writes one JPEG file is usually finished, and has its outputs. Each other gets its pixels for run_job(), or
// null. What fails for any cause but a fault of the device is left to run_job() too.
std::vector<DeviceBuffer> start_jpeg_batch(StreamContext& context, std::span<Job* const> jobs);

}  // namespace pipeline
