#include "cuda/backend/transfer.h"

#include <algorithm>

#include "cuda/codecs/bmp_rows.h"
#include "cuda/codecs/png_encoder.h"
#include "cuda/codecs/yuv_planes.h"
#include "cuda/runtime/error.h"
#include "runner/codec/buffers.h"
#include "runner/codec/device_forms.h"

namespace pipeline {
namespace {

// Below this, a staged copy costs less than pinning.
void pin_if_large(HostBuffer& buffer) {
  if (buffer.size() >= (std::size_t{256} << 10)) pin(buffer);
}

DeviceBuffer upload(Lane& lane, HostBuffer& bytes) {
  pin_if_large(bytes);
  DeviceBuffer copy = lane.allocate(bytes.size());
  lane.mark(Phase::upload);
  check(cudaMemcpyAsync(copy.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice, lane.stream()));
  return copy;
}

DeviceBuffer upload_picture(Lane& lane, Picture& input) {
  if (input.encoding == Encoding::yuv) {
    DeviceBuffer pixels = lane.allocate(input.format.bytes());
    yuv_to_pixels({input.format.shape, input.yuv}, upload(lane, input.bytes).get(), pixels.get(),
                  lane.stream());
    return pixels;
  }
  if (input.encoding == Encoding::bmp_rows) {
    DeviceBuffer pixels = lane.allocate(input.format.bytes());
    bmp_rows_to_pixels(upload(lane, input.bytes).get(), input.format, pixels.get(), lane.stream());
    return pixels;
  }
  decode_on_host(input, lane.host_pool());
  return upload(lane, input.bytes);
}

HostBuffer download(Lane& lane, const std::byte* device, std::size_t bytes) {
  HostBuffer copy = lane.host_pool().allocate(bytes);
  pin_if_large(copy);
  check(cudaMemcpyAsync(copy.data(), device, bytes, cudaMemcpyDeviceToHost, lane.stream()));
  return copy;
}

Picture download_picture(Lane& lane, const std::byte* pixels, const ImageFormat& format,
                         const EncodeRequest& request) {
  LaneCodecs& codecs = lane.codecs();
  if (request.encoding == Encoding::png_data) return encode_png(codecs.stream, pixels, format);
  if (request.encoding == Encoding::jpeg) {
    if (auto file = codecs.jpeg_encoder.encode(codecs.stream, pixels, format, request.jpeg))
      return std::move(*file);
  }
  if (request.encoding == Encoding::yuv) {
    const YuvPlanes planes(format.shape, request.yuv);
    const DeviceBuffer yuv = lane.allocate(planes.bytes());
    pixels_to_yuv(planes, pixels, yuv.get(), lane.stream());
    return {format, Encoding::yuv, download(lane, yuv.get(), planes.bytes()), request.yuv};
  }
  if (request.encoding == Encoding::bmp_rows) {
    const std::size_t bytes = bmp_stride(format) * format.shape.height;
    const DeviceBuffer rows = lane.allocate(bytes);
    pixels_to_bmp_rows(pixels, format, rows.get(), lane.stream());
    return {format, Encoding::bmp_rows, download(lane, rows.get(), bytes)};
  }
  return {format, Encoding::pixels, download(lane, pixels, format.bytes())};
}

}  // namespace

bool pin(HostBuffer& buffer) {
  const auto lock = [](void* data, std::size_t bytes) {
    if (cudaHostRegister(data, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped) == cudaSuccess)
      return true;
    cudaGetLastError();
    return false;
  };
  return buffer.pin(lock, [](void* data) { cudaHostUnregister(data); });
}

void decode_inputs(Lane& lane, std::span<Job* const> jobs) {
  HardwareJpegDecoder& decoder = HardwareJpegDecoder::of_device(lane.device().index());
  const ProfilerRange range(Phase::upload);
  const Clock::time_point start = Clock::now();
  std::vector<const Picture*> files;
  for (const Job* job : jobs) files.push_back(&job->input);
  std::vector<DecodedJpeg> results;
  try {
    // While another lane starts the decoder.
    const auto& requests = jobs.front()->encode_requests;
    if (!decoder.claim_start() &&
        std::ranges::count(requests, Encoding::jpeg, &EncodeRequest::encoding) != 0) {
      lane.codecs().jpeg_encoder.prepare(lane.stream());
    }
    results = decoder.decode(lane.codecs().stream, files);
  } catch (const CudaError& error) {
    if (error.code() != cudaErrorMemoryAllocation) throw;
    return;  // The host decodes them.
  }
  const Clock::duration share = (Clock::now() - start) / jobs.size();
  for (int i = 0; i < std::ssize(jobs); ++i) {
    if (results[i].memory) lane.codecs().decoded[jobs[i]] = std::move(results[i]);
    jobs[i]->spans.push_back({Phase::upload, start + i * share, start + (i + 1) * share, lane.track()});
  }
}

DeviceBuffer upload_input(Lane& lane, Job& job) {
  const ProfilerRange range(Phase::upload);
  Picture& input = job.input;
  if (const auto found = lane.codecs().decoded.find(&job); found != lane.codecs().decoded.end()) {
    DeviceBuffer pixels = lane.allocate(input.format.bytes());
    lane.mark(Phase::upload);
    convert_planes(found->second.planes, pixels.get(), lane.stream());
    return pixels;
  }
  return upload_picture(lane, input);
}

std::byte* share_on_device(Lane& lane, Job& job, SharedFrame& frame) {
  const std::scoped_lock lock(frame.mutex);
  std::shared_ptr<std::byte>& copy = frame.copies[&lane.device()];
  if (!copy) {
    const ProfilerRange range(Phase::upload);
    DeviceBuffer pixels = upload_picture(lane, frame.picture);
    lane.wait(job.spans);  // Other streams read it as soon as the lock is free.
    copy = std::move(pixels);
  }
  return copy.get();
}

void download_outputs(Lane& lane, Job& job, const std::vector<DeviceBuffer>& images) {
  const ProfilerRange range(Phase::download);
  lane.mark(Phase::download);
  job.measurements.clear();
  for (const PlannedMeasurement& measurement : job.plan.measurements) {
    HostBuffer& values =
        job.measurements.emplace_back(lane.host_pool().allocate(sizeof(float) * measurement.names.size()));
    pin(values);  // A copy to pageable memory would wait for the device.
    check(cudaMemcpyAsync(values.data(), images[measurement.image].get(), values.size(),
                          cudaMemcpyDeviceToHost, lane.stream()));
  }
  job.outputs.clear();
  for (std::size_t i = 0; i < job.plan.outputs.size(); ++i) {
    const std::byte* pixels = images[job.plan.outputs[i]].get();
    const ImageFormat& format = job.plan.images[job.plan.outputs[i]];
    const EncodeRequest request = job.encode_requests.empty() ? EncodeRequest() : job.encode_requests[i];
    job.outputs.push_back(download_picture(lane, pixels, format, request));
  }
  lane.wait(job.spans);
}

}  // namespace pipeline
