#pragma once

// Between FFmpeg's frames and pictures.

#include "runner/formats/video/ffmpeg.h"

struct SwsContext;

namespace pipeline {

const AVPixFmtDescriptor& describe_pixels(int pixel_format);
bool is_yuv(int pixel_format);
bool has_alpha(int pixel_format);
// Whether Encoding::yuv can hold it.
bool is_plain_yuv(int pixel_format);

// The tag, or without one what players take a picture of this size to be.
AVColorSpace matrix_for(AVColorSpace tag, int width, int height);

// Throws IoError for a matrix that is not a weighted sum.
YuvLayout yuv_layout(int pixel_format, AVColorSpace matrix, AVColorRange range, AVChromaLocation location,
                     FieldOrder order, int height);

// RGB or RGBA of 8 or 16 bits, for the pixel formats that are not plain YUV.
ImageFormat packed_format_for(int pixel_format, int width, int height);

// As the frame's own marks have it.
FieldOrder marked_field_order(const AVFrame& frame);
void mark_field_order(AVFrame& frame, FieldOrder order);

// In the same pixel format, as the ffmpeg program scales it.
AvFrame resized(const AVFrame& frame, int width, int height);

// For a frame that is on the card. Where it cannot stay there, the picture has no planes.
Picture keep_on_card(const AVFrame& frame, AVColorSpace matrix, FieldOrder order, DecoderCard& card);

class FrameConverter {
 public:
  Picture to_picture(const AVFrame& frame, AVColorSpace matrix, FieldOrder order, HostPool& pool);
  // `frame` has its size, pixel format and range, and gets its buffers here.
  void to_frame(const Picture& picture, AVColorSpace matrix, AVFrame& frame);

 private:
  void convert(const AVFrame& from, AVFrame& to, AVColorSpace matrix, bool full_range);

  std::shared_ptr<SwsContext> scaler_;
  std::pair<int, int> scaler_formats_;
  std::pair<int, int> scaler_size_;
};

}  // namespace pipeline
