#pragma once

#include "cuda/backend/stream_context.h"

namespace pipeline {

// Its warnings join the job's notes.
void decode_input_on_host(Job& job, HostPool& pool);

// The device memory that the job's codecs take, and how to do without them.
std::size_t codec_bytes(const Job& job);
void leave_to_host_codecs(StreamContext& context, Job& job);

// Queues whatever turns job.input into pixels on the device.
DeviceBuffer upload_input(StreamContext& context, Job& job);

// The frame's pixels on the stream's device. The first job to ask uploads them, and waits for that.
std::byte* share_on_device(StreamContext& context, Job& job, FrameBuffer& frame);

// Gives a picture that was left on the device its bytes on the host too. Waits.
void bring_to_host(StreamContext& context, Job& job, Picture& picture);

// Fills job.outputs from the plan's output images, and waits for them.
void download_outputs(StreamContext& context, Job& job, std::vector<DeviceBuffer>& images);

}  // namespace pipeline
