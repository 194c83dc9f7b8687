#include "runner/formats/video/frames.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libswscale/swscale.h>
}

#include "runner/formats/video/nvdec.h"
#include "runner/formats/video/yuv.h"

namespace pipeline {
namespace {

bool is_full_range(int pixel_format, AVColorRange range) {
  return range == AVCOL_RANGE_JPEG ||
         std::string_view(describe_pixels(pixel_format).name).starts_with("yuvj");
}

Subsampling subsampling_of(const AVPixFmtDescriptor& pixels) {
  return {1 << pixels.log2_chroma_w, 1 << pixels.log2_chroma_h};
}

AVPixelFormat plain_yuv_with(Subsampling subsampling, int bits) {
  for (const auto* each = av_pix_fmt_desc_next(nullptr); each != nullptr; each = av_pix_fmt_desc_next(each)) {
    if (subsampling_of(*each) == subsampling && each->comp[0].depth == bits &&
        is_plain_yuv(av_pix_fmt_desc_get_id(each))) {
      return av_pix_fmt_desc_get_id(each);
    }
  }
  return AV_PIX_FMT_NONE;
}

// The plain form of a YUV format with its samples in another order, such as NVDEC's NV12; or none.
AVPixelFormat plain_twin_of(int pixel_format) {
  if (is_plain_yuv(pixel_format)) return static_cast<AVPixelFormat>(pixel_format);
  if (!is_yuv(pixel_format) || has_alpha(pixel_format)) return AV_PIX_FMT_NONE;
  const AVPixFmtDescriptor& own = describe_pixels(pixel_format);
  return plain_yuv_with(subsampling_of(own), own.comp[0].depth);
}

// Without its planes.
Picture yuv_picture_for(const AVFrame& frame, AVPixelFormat plain, AVColorSpace matrix, FieldOrder order) {
  return {.format = {{frame.width, frame.height, 3}, PixelType::float32},
          .encoding = Encoding::yuv,
          .yuv = yuv_layout(plain, matrix, frame.color_range, frame.chroma_location, order, frame.height)};
}

// A frame that points into the picture.
AvFrame frame_over(const Picture& picture, AVPixelFormat plain_yuv) {
  const bool with_alpha = picture.format.alpha != Alpha::none;
  const AVPixelFormat packed = picture.format.type == PixelType::uint8
                                   ? (with_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24)
                                   : (with_alpha ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGB48);
  const AVPixelFormat format = picture.encoding == Encoding::yuv ? plain_yuv : packed;
  AvFrame frame = make_frame();
  frame->format = format;
  frame->width = picture.format.shape.width;
  frame->height = picture.format.shape.height;
  av_check(av_image_fill_arrays(frame->data, frame->linesize,
                                reinterpret_cast<const std::uint8_t*>(picture.bytes.data()), format,
                                frame->width, frame->height, 1),
           "the frame is too large");
  return frame;
}

}  // namespace

const AVPixFmtDescriptor& describe_pixels(int pixel_format) {
  const AVPixFmtDescriptor* descriptor = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(pixel_format));
  if (descriptor == nullptr) throw IoError("the video has no frame that can be decoded");
  return *descriptor;
}

bool is_yuv(int pixel_format) {
  const AVPixFmtDescriptor& pixels = describe_pixels(pixel_format);
  return pixels.nb_components >= 3 && (pixels.flags & AV_PIX_FMT_FLAG_RGB) == 0 &&
         !std::string_view(pixels.name).starts_with("xyz");
}

bool has_alpha(int pixel_format) {
  return (describe_pixels(pixel_format).flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}

bool is_plain_yuv(int pixel_format) {
  const AVPixFmtDescriptor& pixels = describe_pixels(pixel_format);
  return is_yuv(pixel_format) && pixels.flags == AV_PIX_FMT_FLAG_PLANAR && pixels.comp[2].plane == 2 &&
         pixels.comp[0].shift == 0;
}

AVColorSpace matrix_for(AVColorSpace tag, int width, int height) {
  if (tag != AVCOL_SPC_UNSPECIFIED && tag != AVCOL_SPC_RESERVED && tag != AVCOL_SPC_RGB) return tag;
  return width >= 1280 || height > 576 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

YuvLayout yuv_layout(int pixel_format, AVColorSpace matrix, AVColorRange range, AVChromaLocation location,
                     FieldOrder order, int height) {
  const auto [red, blue] = [&]() -> std::pair<float, float> {
    if (matrix == AVCOL_SPC_BT709) return {0.2126F, 0.0722F};
    if (matrix == AVCOL_SPC_BT470BG || matrix == AVCOL_SPC_SMPTE170M) return {0.299F, 0.114F};
    if (matrix == AVCOL_SPC_BT2020_NCL) return {0.2627F, 0.0593F};
    if (matrix == AVCOL_SPC_SMPTE240M) return {0.212F, 0.087F};
    if (matrix == AVCOL_SPC_FCC) return {0.3F, 0.11F};
    const char* name = av_color_space_name(matrix);
    throw IoError(std::string("the colour matrix ") + (name != nullptr ? name : "of this video") +
                  " is not supported");
  }();
  const AVPixFmtDescriptor& pixels = describe_pixels(pixel_format);
  const bool by_fields = has_fields(order) && pixels.log2_chroma_h == 1 && height % 4 == 0;
  return {.subsampling = subsampling_of(pixels),
          .bits = pixels.comp[0].depth,
          .full_range = is_full_range(pixel_format, range),
          .is_cosited_x = location != AVCHROMA_LOC_CENTER && location != AVCHROMA_LOC_TOP &&
                          location != AVCHROMA_LOC_BOTTOM,
          .is_cosited_y = !by_fields && (location == AVCHROMA_LOC_TOPLEFT || location == AVCHROMA_LOC_TOP),
          .has_fields = by_fields,
          .red_share = red,
          .blue_share = blue};
}

ImageFormat packed_format_for(int pixel_format, int width, int height) {
  return {{width, height, has_alpha(pixel_format) ? 4 : 3},
          describe_pixels(pixel_format).comp[0].depth > 8 ? PixelType::uint16 : PixelType::uint8,
          has_alpha(pixel_format) ? Alpha::straight : Alpha::none};
}

FieldOrder marked_field_order(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  const bool is_interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
  const bool is_top_first = (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
#else
  const bool is_interlaced = frame.interlaced_frame != 0;
  const bool is_top_first = frame.top_field_first != 0;
#endif
  if (!is_interlaced) return FieldOrder::progressive;
  return is_top_first ? FieldOrder::top_first : FieldOrder::bottom_first;
}

void mark_field_order(AVFrame& frame, FieldOrder order) {
#ifdef AV_FRAME_FLAG_INTERLACED
  if (has_fields(order)) frame.flags |= AV_FRAME_FLAG_INTERLACED;
  if (order == FieldOrder::top_first) frame.flags |= AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
  frame.interlaced_frame = has_fields(order) ? 1 : 0;
  frame.top_field_first = order == FieldOrder::top_first ? 1 : 0;
#endif
}

AvFrame resized(const AVFrame& frame, int width, int height) {
  constexpr std::string_view kDoing = "cannot scale a frame";
  AvFrame result = make_frame();
  result->format = frame.format;
  result->width = width;
  result->height = height;
  av_check(av_frame_get_buffer(result.get(), 0), kDoing);
  av_check(av_frame_copy_props(result.get(), &frame), kDoing);
  const auto format = static_cast<AVPixelFormat>(frame.format);
  const std::unique_ptr<SwsContext, decltype(&sws_freeContext)> scaler(
      sws_getContext(frame.width, frame.height, format, width, height, format,
                     SWS_BICUBIC | SWS_ACCURATE_RND | SWS_BITEXACT, nullptr, nullptr, nullptr),
      sws_freeContext);
  if (!scaler) throw IoError(std::string(kDoing));
  av_check(
      sws_scale(scaler.get(), frame.data, frame.linesize, 0, frame.height, result->data, result->linesize),
      kDoing);
  return result;
}

Picture keep_on_card(const AVFrame& frame, AVColorSpace matrix, FieldOrder order, DecoderCard& card) {
  const AVPixelFormat plain = plain_twin_of(pixel_format_of(frame));
  if (plain == AV_PIX_FMT_NONE) return {};
  Picture picture = yuv_picture_for(frame, plain, matrix, order);
  picture.encoding = Encoding::card_yuv;
  picture.card_planes = card.keep(surface_of(frame), picture.format.shape, picture.yuv);
  return picture;
}

void FrameConverter::convert(const AVFrame& from, AVFrame& to, AVColorSpace matrix, bool full_range) {
  if (from.format == to.format) {
    av_check(av_frame_copy(&to, &from), "cannot copy a frame");
    return;
  }
  const std::pair formats{from.format, to.format};
  const std::pair size{from.width, from.height};
  if (!scaler_ || formats != scaler_formats_ || size != scaler_size_) {
    constexpr int kExactly =
        SWS_BILINEAR | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP;
    scaler_.reset(
        sws_getContext(from.width, from.height, static_cast<AVPixelFormat>(from.format), to.width, to.height,
                       static_cast<AVPixelFormat>(to.format), kExactly, nullptr, nullptr, nullptr),
        sws_freeContext);
    if (!scaler_)
      throw IoError(std::string("cannot convert ") + describe_pixels(from.format).name + " to " +
                    describe_pixels(to.format).name);
    scaler_formats_ = formats;
    scaler_size_ = size;
    if (is_yuv(from.format) != is_yuv(to.format)) {
      const int* table = sws_getCoefficients(matrix);
      const int range = full_range ? 1 : 0;
      sws_setColorspaceDetails(scaler_.get(), table, range, table, range, 0, 1 << 16, 1 << 16);
    }
  }
  av_check(sws_scale(scaler_.get(), from.data, from.linesize, 0, from.height, to.data, to.linesize),
           "cannot convert a frame");
}

Picture FrameConverter::to_picture(const AVFrame& frame, AVColorSpace matrix, FieldOrder order,
                                   HostPool& pool) {
  const AVPixelFormat plain = plain_twin_of(frame.format);
  const bool is_packed = plain == AV_PIX_FMT_NONE;
  Picture picture = is_packed ? Picture{packed_format_for(frame.format, frame.width, frame.height)}
                              : yuv_picture_for(frame, plain, matrix, order);
  picture.bytes = pool.allocate(is_packed ? picture.format.bytes()
                                          : YuvPlanes(picture.format.shape, picture.yuv).bytes());
  convert(frame, *frame_over(picture, plain), matrix, is_full_range(frame.format, frame.color_range));
  return picture;
}

void FrameConverter::to_frame(const Picture& picture, AVColorSpace matrix, AVFrame& frame) {
  av_check(av_frame_get_buffer(&frame, 0), "cannot make a frame");
  // The pictures of one video may differ in depth.
  const AVPixFmtDescriptor& pixels = describe_pixels(frame.format);
  const bool is_like_frame =
      picture.yuv.bits == pixels.comp[0].depth && picture.yuv.subsampling == subsampling_of(pixels);
  const AVPixelFormat planes =
      is_like_frame ? plain_twin_of(frame.format) : plain_yuv_with(picture.yuv.subsampling, picture.yuv.bits);
  convert(*frame_over(picture, planes), frame, matrix, is_full_range(frame.format, frame.color_range));
}

}  // namespace pipeline
