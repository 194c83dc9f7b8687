#pragma once

#include <mutex>
#include <optional>

#include "cuda/codecs/codec_stream.h"
#include "cuda/codecs/nvjpeg_library.h"
#include "runner/frame/picture.h"

namespace pipeline {

// What the encoders of one device share. Starts nvJPEG on first use. Thread-safe.
class JpegEncoderHandle {
 public:
  // Null when nvJPEG is missing.
  nvjpegHandle_t get();

 private:
  std::mutex mutex_;
  std::optional<NvjpegHandle> handle_;
};

// Belongs to one stream.
class JpegEncoder {
 public:
  explicit JpegEncoder(JpegEncoderHandle& shared) : shared_(shared) {}

  // Does the slow part of the first encode(), for a thread that has time now. False when nvJPEG is missing.
  bool prepare(cudaStream_t stream);

  // `pixels` are 8-bit RGB on the device. Waits. Gives nothing when nvJPEG is missing or refuses.
  std::optional<Picture> encode(CodecStream& stream, const std::byte* pixels, const ImageFormat& format,
                                const JpegSettings& settings);

 private:
  bool start(cudaStream_t stream);
  bool configure(const JpegSettings& settings, cudaStream_t stream);

  JpegEncoderHandle& shared_;
  nvjpegHandle_t handle_ = nullptr;
  std::unique_ptr<nvjpegEncoderState, NvjpegDestroy<&Nvjpeg::destroy_encoder>> state_;
  std::unique_ptr<nvjpegEncoderParams, NvjpegDestroy<&Nvjpeg::destroy_settings>> parameters_;
  std::optional<bool> is_usable_;
  std::optional<JpegSettings> settings_;
};

}  // namespace pipeline
