#pragma once

#include "cuda/backend/stream_context.h"

namespace pipeline {

// Runs a job whose images do not fit the device. They stay on the host, and each pass crosses the bus in
// bands of rows, with their halos, that take at most `device_bytes`. The pixels are those of an undivided
// run.
void run_in_bands(StreamContext& context, Job& job, std::size_t device_bytes);

}  // namespace pipeline
