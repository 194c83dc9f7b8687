#include "runner/formats/video/nvdec.h"

// What FFmpeg's header takes from cuda.h, which a build for the CPU lacks.
#define CUDA_VERSION 12000
using CUcontext = CUctx_st*;
using CUstream = struct CUstream_st*;

extern "C" {
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
}

#undef CUDA_VERSION

namespace pipeline {

void decode_on(DecoderCard& card, AVCodecContext& decoder) {
  CUctx_st* context = card.context();
  if (context == nullptr) return;
  decoder.hw_device_ctx = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
  if (decoder.hw_device_ctx == nullptr) return;
  void* own = reinterpret_cast<AVHWDeviceContext*>(decoder.hw_device_ctx->data)->hwctx;
  static_cast<AVCUDADeviceContext*>(own)->cuda_ctx = context;
  if (av_hwdevice_ctx_init(decoder.hw_device_ctx) < 0) av_buffer_unref(&decoder.hw_device_ctx);
}

AVPixelFormat pixel_format_of(const AVFrame& frame) {
  if (!is_on_card(frame)) return static_cast<AVPixelFormat>(frame.format);
  return reinterpret_cast<const AVHWFramesContext*>(frame.hw_frames_ctx->data)->sw_format;
}

VideoSurface surface_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(pixel_format_of(frame));
  VideoSurface surface{.shift = pixels.comp[0].shift};
  for (std::size_t i = 0; i < surface.planes.size(); ++i) {
    const AVComponentDescriptor& part = pixels.comp[i];
    surface.planes[i] = {reinterpret_cast<const std::byte*>(frame.data[part.plane]) + part.offset,
                         frame.linesize[part.plane], part.step};
  }
  return surface;
}

void bring_to_host(AvFrame& frame) {
  if (!is_on_card(*frame)) return;
  constexpr std::string_view kDoing = "NVDEC failed";
  AvFrame on_host = make_frame();
  av_check(av_hwframe_transfer_data(on_host.get(), frame.get(), 0), kDoing);
  av_check(av_frame_copy_props(on_host.get(), frame.get()), kDoing);
  // On a card FFmpeg crops only the right and the bottom.
  av_check(av_frame_apply_cropping(on_host.get(), AV_FRAME_CROP_UNALIGNED), kDoing);
  frame = std::move(on_host);
}

}  // namespace pipeline
