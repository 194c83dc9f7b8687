#include "cuda/codecs/jpeg_decoder.h"

#include <map>
#include <utility>

#include "runner/formats/jpeg/jpeg_headers.h"
#include "runner/frame/buffers.h"

namespace pipeline {
namespace {

std::size_t round_up(int value, std::size_t step) { return (value + step - 1) / step * step; }

// Rounded up to whole coded units, with rows aligned as the engines like them.
DecodedJpeg allocate_planes(CodecStream& stream, const Picture& file) {
  const auto headers = read_jpeg_headers(view_of(file.bytes));
  JpegPlanes planes = {.shape = file.format.shape};
  if (headers) planes.subsampling = headers->common_subsampling().value_or(Subsampling{});
  planes.luma_pitch = round_up(planes.shape.width, 512);
  planes.chroma_pitch = planes.luma_pitch / planes.subsampling.x;
  const std::size_t rows = round_up(planes.shape.height, 16);
  const std::size_t luma_bytes = planes.luma_pitch * rows;
  const std::size_t chroma_bytes =
      planes.shape.channels == 1 ? 0 : planes.chroma_pitch * rows / planes.subsampling.y;

  DeviceBuffer memory = stream.allocate(luma_bytes + 2 * chroma_bytes);
  planes.luma = reinterpret_cast<std::uint8_t*>(memory.get());
  if (chroma_bytes != 0) {
    planes.blue = planes.luma + luma_bytes;
    planes.red = planes.blue + chroma_bytes;
  }
  return {std::move(memory), planes};
}

}  // namespace

HardwareJpegDecoder& HardwareJpegDecoder::of_device(int index) {
  static std::mutex mutex;
  // Never destroyed: that would take a third of a second, just before the process ends.
  static auto& decoders = *new std::map<int, HardwareJpegDecoder>;
  const std::scoped_lock lock(mutex);
  return decoders[index];
}

bool HardwareJpegDecoder::start() {
  handle_ = make_nvjpeg_handle(NVJPEG_BACKEND_HARDWARE);
  nvjpegJpegState_t state = nullptr;
  if (!handle_ || !accepted(Nvjpeg::get()->create_decoder(handle_.get(), &state))) return false;
  state_ = {state, {current_context()}};
  return true;
}

bool HardwareJpegDecoder::decode_batch(CodecStream& stream, std::span<const Picture* const> files,
                                       std::span<const DecodedJpeg> results) {
  std::vector<const unsigned char*> data;
  std::vector<std::size_t> lengths;
  std::vector<nvjpegImage_t> images;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const JpegPlanes& planes = results[i].planes;
    data.push_back(data_of(files[i]->bytes));
    lengths.push_back(files[i]->bytes.size());
    images.push_back({{planes.luma, planes.blue, planes.red},
                      {planes.luma_pitch, planes.chroma_pitch, planes.chroma_pitch}});
  }
  const Nvjpeg& api = *Nvjpeg::get();
  // A state must also be set up again after a batch that failed.
  const bool is_set_up =
      std::exchange(batch_size_, 0) == files.size() ||
      accepted(api.start_batches(handle_.get(), state_.get(), static_cast<int>(files.size()), 1,
                                 NVJPEG_OUTPUT_UNCHANGED));
  if (!is_set_up || !accepted(api.decode_batch(handle_.get(), state_.get(), data.data(), lengths.data(),
                                               images.data(), stream.get())))
    return false;
  batch_size_ = files.size();
  // Before anyone else's turn: nvJPEG can hang when a state has batches under way on two streams.
  stream.wait();
  return true;
}

std::vector<DecodedJpeg> HardwareJpegDecoder::decode(CodecStream& stream,
                                                     std::span<const Picture* const> files) {
  std::vector<DecodedJpeg> results(files.size());
  if (is_missing_) return results;
  for (std::size_t i = 0; i < files.size(); ++i) results[i] = allocate_planes(stream, *files[i]);
  // The engines do not wait for the stream, on which the memory may still be in use.
  stream.wait();

  const std::scoped_lock lock(mutex_);
  if (!state_ && !is_missing_) is_missing_ = !start();
  if (!is_missing_ && decode_batch(stream, files, results)) return results;
  // Alone, so that a file's route does not depend on its company.
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (is_missing_ || !decode_batch(stream, files.subspan(i, 1), std::span(results).subspan(i, 1)))
      results[i] = {};
  }
  return results;
}

}  // namespace pipeline
