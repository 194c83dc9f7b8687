#pragma once

#include "cuda/backend/lane.h"

namespace pipeline {

// Page-locks a buffer and maps it into every device. Copies work without, only slower.
bool pin(HostBuffer& buffer);

// Queues whatever turns job.input into pixels on the device.
DeviceBuffer upload_input(Lane& lane, Job& job);

// Fills job.outputs from the plan's output images, and waits for them.
void download_outputs(Lane& lane, Job& job, const std::vector<DeviceBuffer>& images);

}  // namespace pipeline
