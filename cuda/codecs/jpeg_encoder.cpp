#include "cuda/codecs/jpeg_encoder.h"

#include "runner/frame/buffers.h"

namespace pipeline {

nvjpegHandle_t JpegEncoderHandle::get() {
  const std::scoped_lock lock(mutex_);
  if (!handle_) handle_ = make_nvjpeg_handle(NVJPEG_BACKEND_DEFAULT);
  return handle_->get();
}

bool JpegEncoder::prepare(cudaStream_t stream) {
  if (!is_usable_) is_usable_ = start(stream);
  return *is_usable_;
}

bool JpegEncoder::start(cudaStream_t stream) {
  handle_ = shared_.get();
  nvjpegEncoderState_t state = nullptr;
  if (handle_ == nullptr || !accepted(Nvjpeg::get()->create_encoder(handle_, &state, stream))) return false;
  state_ = {state, {current_context()}};
  nvjpegEncoderParams_t parameters = nullptr;
  if (!accepted(Nvjpeg::get()->create_settings(handle_, &parameters, stream))) return false;
  parameters_ = {parameters, {current_context()}};
  return true;
}

bool JpegEncoder::configure(const JpegSettings& settings, cudaStream_t stream) {
  if (settings_ == settings) return true;
  settings_.reset();
  const nvjpegChromaSubsampling_t halved = settings.subsampling.y == 2 ? NVJPEG_CSS_420 : NVJPEG_CSS_422;
  const Nvjpeg& api = *Nvjpeg::get();
  if (accepted(api.set_quality(parameters_.get(), settings.quality, stream)) &&
      accepted(api.set_subsampling(parameters_.get(), settings.subsampling.x == 2 ? halved : NVJPEG_CSS_444,
                                   stream))) {
    settings_ = settings;
  }
  return settings_.has_value();
}

std::optional<Picture> JpegEncoder::encode(CodecStream& stream, const std::byte* pixels,
                                           const ImageFormat& format, const JpegSettings& settings) {
  if (!prepare(stream.get()) || !configure(settings, stream.get())) return std::nullopt;

  const Nvjpeg& api = *Nvjpeg::get();
  const nvjpegImage_t image = {{reinterpret_cast<unsigned char*>(const_cast<std::byte*>(pixels))},
                               {format.row_bytes()}};
  if (!accepted(api.encode(handle_, state_.get(), parameters_.get(), &image, NVJPEG_INPUT_RGBI,
                           format.shape.width, format.shape.height, stream.get()))) {
    return std::nullopt;
  }
  stream.wait();
  std::size_t bytes = 0;
  if (!accepted(api.retrieve(handle_, state_.get(), nullptr, &bytes, stream.get()))) return std::nullopt;
  Picture file = {format, Encoding::jpeg, stream.host_pool().allocate(bytes)};
  if (!accepted(api.retrieve(handle_, state_.get(), data_of(file.bytes), &bytes, stream.get())))
    return std::nullopt;
  stream.wait();
  file.bytes.shrink(bytes);
  return file;
}

}  // namespace pipeline
