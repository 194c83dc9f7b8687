#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "cuda/codecs/codec_stream.h"
#include "cuda/codecs/jpeg_color.h"
#include "cuda/codecs/nvjpeg_library.h"

namespace pipeline {

struct DecodedJpeg {
  DeviceBuffer memory;  // Null for a file that the hardware did not decode.
  JpegPlanes planes;
};

// A device's JPEG engines, which work side by side only on the files of one batch. Starts on first use, and
// lets its callers take turns.
class HardwareJpegDecoder {
 public:
  static HardwareJpegDecoder& of_device(int index);

  // One result for each file. Waits.
  std::vector<DecodedJpeg> decode(CodecStream& stream, std::span<const Picture* const> files);

  // Becomes true once the device has turned out to have no engines, or nvJPEG to be absent.
  bool is_missing() const { return is_missing_; }

  // Starting takes most of a second. True only for the first caller, who should go on to decode().
  bool claim_start() { return !is_claimed_.exchange(true); }

 private:
  bool start();
  bool decode_batch(CodecStream& stream, std::span<const Picture* const> files,
                    std::span<const DecodedJpeg> results);

  std::mutex mutex_;
  NvjpegHandle handle_;
  std::unique_ptr<nvjpegJpegState, NvjpegDestroy<&Nvjpeg::destroy_decoder>> state_;
  std::size_t batch_size_ = 0;  // That the state is set up for.
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> is_missing_ = false;
};

}  // namespace pipeline
