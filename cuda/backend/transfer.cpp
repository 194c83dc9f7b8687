#include "cuda/backend/transfer.h"

#include <algorithm>

#include "cuda/codecs/bmp_rows.h"
#include "cuda/codecs/jpeg/decoder.h"
#include "cuda/codecs/jpeg/encoder.h"
#include "cuda/codecs/png_encoder.h"
#include "cuda/codecs/yuv_planes.h"
#include "cuda/codecs/zlib_codecs.h"
#include "cuda/runtime/error.h"
#include "runner/formats/device_forms.h"
#include "runner/frame/buffers.h"

namespace pipeline {
namespace {

void pin_if_large(HostBuffer& buffer) {
  if (buffer.size() >= kLeastPinnedBytes) pin(buffer);
}

DeviceBuffer upload(StreamContext& context, HostBuffer& bytes) {
  pin_if_large(bytes);
  DeviceBuffer copy = context.allocate(bytes.size());
  context.mark(Phase::upload);
  context.codecs().send({bytes.data(), bytes.size()}, copy.get());
  return copy;
}

DeviceBuffer upload_picture(StreamContext& context, Picture& input) {
  const bool is_here = input.card_planes && input.card_planes->card() == context.device().index();
  if (!is_here) take_off_card(input, context.host_pool());
  if (is_here || input.encoding == Encoding::yuv) {
    DeviceBuffer pixels = context.allocate(input.format.bytes());
    const DeviceBuffer uploaded = is_here ? DeviceBuffer() : upload(context, input.bytes);
    context.mark(Phase::upload);
    yuv_to_pixels({input.format.shape, input.yuv}, is_here ? input.card_planes->data() : uploaded.get(),
                  pixels.get(), context.stream());
    return pixels;
  }
  if (input.encoding == Encoding::bmp_rows) {
    DeviceBuffer pixels = context.allocate(input.format.bytes());
    bmp_rows_to_pixels(upload(context, input.bytes).get(), input.format, pixels.get(), context.stream());
    return pixels;
  }
  decode_on_host(input, context.host_pool());
  return upload(context, input.bytes);
}

// Null where the host must step in.
DeviceBuffer decode_on_device(StreamContext& context, Picture& input) {
  DeviceBuffer pixels = context.allocate(input.format.bytes());
  if (input.encoding == Encoding::jpeg) {
    context.mark(Phase::upload);
    JpegDecodeRequest request = {view_of(input.bytes), input.format, pixels.get()};
    decode_jpegs_on_device(context.codecs(), {&request, 1});
    return request.is_decoded ? std::move(pixels) : DeviceBuffer();
  }
  pin_if_large(input.bytes);
  context.mark(Phase::upload);
  return inflate_on_device(context.codecs(), input, pixels.get()) ? std::move(pixels) : DeviceBuffer();
}

// Waits.
HostBuffer download(StreamContext& context, const std::byte* device, std::size_t bytes) {
  HostBuffer copy = context.host_pool().allocate(bytes);
  if (bytes < kLeastPinnedBytes) {
    std::copy_n(context.codecs().fetch(device, bytes), bytes, copy.data());
    return copy;
  }
  pin(copy);
  check(cudaMemcpyAsync(copy.data(), device, bytes, cudaMemcpyDeviceToHost, context.stream()));
  context.codecs().wait();
  return copy;
}

// Waits.
Picture download_picture(StreamContext& context, const std::byte* pixels, const ImageFormat& format,
                         const EncodeRequest& request) {
  CodecStream& codecs = context.codecs();
  if (request.encoding == Encoding::png_data) return encode_png(codecs, pixels, format);
  if (request.encoding == Encoding::jpeg) {
    JpegEncodeRequest jpeg = {pixels, format, request.jpeg};
    encode_jpegs_on_device(codecs, {&jpeg, 1});
    if (jpeg.file) return std::move(*jpeg.file);
  }
  if (request.encoding == Encoding::row_blocks) {
    auto packed = deflate_on_device(codecs, pixels, format, request.blocks);
    // What shrinks more is mostly repeats. The host finds those quickly, and about a fifth better.
    if (packed && packed->bytes.size() > format.bytes() / 4) return std::move(*packed);
  }
  if (request.encoding == Encoding::yuv) {
    const YuvPlanes planes(format.shape, request.yuv);
    const DeviceBuffer yuv = context.allocate(planes.bytes());
    pixels_to_yuv(planes, pixels, yuv.get(), context.stream());
    return {format, Encoding::yuv, download(context, yuv.get(), planes.bytes()), request.yuv};
  }
  if (request.encoding == Encoding::bmp_rows) {
    const std::size_t bytes = bmp_stride(format) * format.shape.height;
    const DeviceBuffer rows = context.allocate(bytes);
    pixels_to_bmp_rows(pixels, format, rows.get(), context.stream());
    return {format, Encoding::bmp_rows, download(context, rows.get(), bytes)};
  }
  return {format, Encoding::pixels, download(context, pixels, format.bytes())};
}

}  // namespace

void decode_input_on_host(Job& job, HostPool& pool) {
  std::ranges::move(decode_on_host(job.input, pool), std::back_inserter(job.plan.notes));
}

std::size_t codec_bytes(const Job& job) {
  // For each of a picture's bytes, JPEG takes a coefficient of two and inflating a cell of four. Both also
  // take a plain byte and their records.
  const int for_each_byte = job.input.encoding == Encoding::jpeg ? 6 : 10;
  std::size_t bytes = is_shared_with_host(job.input.encoding) ? for_each_byte * job.input.format.bytes() : 0;
  for (std::size_t i = 0; i < job.encode_requests.size(); ++i) {
    if (is_shared_with_host(job.encode_requests[i].encoding))
      bytes = std::max(bytes, 4 * job.plan.images[job.plan.outputs[i]].bytes());
  }
  return bytes;
}

void leave_to_host_codecs(StreamContext& context, Job& job) {
  if (is_shared_with_host(job.input.encoding)) decode_input_on_host(job, context.host_pool());
  for (EncodeRequest& request : job.encode_requests) {
    if (is_shared_with_host(request.encoding)) request.encoding = Encoding::pixels;
  }
}

DeviceBuffer upload_input(StreamContext& context, Job& job) {
  const ProfilerRange range(Phase::upload);
  Picture& input = job.input;
  if (is_shared_with_host(input.encoding)) {
    if (DeviceBuffer pixels = decode_on_device(context, input)) return pixels;
    decode_input_on_host(job, context.host_pool());
  }
  return upload_picture(context, input);
}

std::byte* share_on_device(StreamContext& context, Job& job, FrameBuffer& frame) {
  const std::scoped_lock lock(frame.mutex);
  if (frame.picture.on_device) return frame.picture.on_device.get();
  std::shared_ptr<std::byte>& copy = frame.copies[&context.device()];
  if (!copy) {
    const ProfilerRange range(Phase::upload);
    DeviceBuffer pixels = upload_picture(context, frame.picture);
    context.wait(job.spans);  // Other streams read it as soon as the lock is free.
    copy = std::move(pixels);
  }
  return copy.get();
}

void bring_to_host(StreamContext& context, Job& job, Picture& picture) {
  if (!picture.on_device || picture.bytes.size() > 0) return;
  context.mark(Phase::download);
  picture.bytes = download(context, picture.on_device.get(), picture.format.bytes());
  context.append_spans(job.spans);
}

void download_outputs(StreamContext& context, Job& job, std::vector<DeviceBuffer>& images) {
  const ProfilerRange range(Phase::download);
  context.mark(Phase::download);
  job.measurements.clear();
  for (const PlannedMeasurement& measurement : job.plan.measurements) {
    HostBuffer& values =
        job.measurements.emplace_back(context.host_pool().allocate(sizeof(float) * measurement.names.size()));
    pin(values);  // A copy to pageable memory would wait for the device.
    check(cudaMemcpyAsync(values.data(), images[measurement.image].get(), values.size(),
                          cudaMemcpyDeviceToHost, context.stream()));
  }
  job.outputs.clear();
  bool has_waited = false;
  for (std::size_t i = 0; i < job.plan.outputs.size(); ++i) {
    DeviceBuffer& pixels = images[job.plan.outputs[i]];
    const ImageFormat& format = job.plan.images[job.plan.outputs[i]];
    const EncodeRequest request = job.encode_requests.empty() ? EncodeRequest() : job.encode_requests[i];
    if (request.may_stay_on_device && context.device().is_only_one()) {
      job.outputs.push_back({.format = format, .on_device = std::move(pixels)});
    } else {
      job.outputs.push_back(download_picture(context, pixels.get(), format, request));
      has_waited = true;
    }
  }
  context.codecs().release_fetched();
  has_waited ? context.append_spans(job.spans) : context.wait(job.spans);
}

}  // namespace pipeline
