#pragma once

#include <span>

#include "cuda/backend/lane.h"

namespace pipeline {

// Page-locks a buffer and maps it into every device. Copies work without, only slower.
bool pin(HostBuffer& buffer);

// Decodes the JPEG inputs of `jobs` together, and leaves them with the lane for upload_input(). Waits.
void decode_inputs(Lane& lane, std::span<Job* const> jobs);

// Queues whatever turns job.input into pixels on the device.
DeviceBuffer upload_input(Lane& lane, Job& job);

// The frame's pixels on the lane's device. The first job to ask uploads them, and waits for that.
std::byte* share_on_device(Lane& lane, Job& job, SharedFrame& frame);

// Fills job.outputs from the plan's output images, and waits for them.
void download_outputs(Lane& lane, Job& job, const std::vector<DeviceBuffer>& images);

}  // namespace pipeline
