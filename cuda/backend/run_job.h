#pragma once

#include "cuda/backend/stream_context.h"

namespace pipeline {

// Device memory for running a plan undivided.
std::size_t device_bytes_for(const Plan& plan);

// Decodes the JPEG inputs of `jobs` together, and waits. Each gets its pixels, or null if it is left to its
// job.
std::vector<DeviceBuffer> decode_ahead(StreamContext& context, std::span<Job* const> jobs);

// Runs a job in the fastest way that the device's memory allows, and waits for it.
void run_job(StreamContext& context, Job& job, DeviceBuffer decoded_input);

}  // namespace pipeline
