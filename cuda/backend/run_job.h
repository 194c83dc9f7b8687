#pragma once

#include "cuda/backend/stream_context.h"

namespace pipeline {

// Device memory for running a plan undivided.
std::size_t device_bytes_for(const Plan& plan);

// Runs a job in the fastest way that the device's memory allows, and waits for it.
void run_job(StreamContext& context, Job& job, DeviceBuffer decoded_input);

}  // namespace pipeline
