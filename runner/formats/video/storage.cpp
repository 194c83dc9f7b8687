// Which container, encoder and pixel format an output gets.

#include "runner/formats/video/storage.h"

#include <algorithm>

#include "runner/base/text.h"
#include "runner/formats/video/frames.h"
#include "stages/core/parameters.h"

namespace pipeline {
namespace {

// By the encoder's name or the codec's: libx265 or hevc.
const AVCodec* find_video_encoder(const std::string& written) {
  const std::string name = to_lower(written);
  const AVCodec* encoder = avcodec_find_encoder_by_name(name.c_str());
  const AVCodecDescriptor* codec = avcodec_descriptor_get_by_name(name == "h265" ? "hevc" : name.c_str());
  if (encoder == nullptr && codec != nullptr) encoder = avcodec_find_encoder(codec->id);
  return encoder != nullptr && encoder->type == AVMEDIA_TYPE_VIDEO ? encoder : nullptr;
}

std::vector<AVPixelFormat> pixel_formats_of(const AVCodec& encoder) {
  const AVPixelFormat* each = nullptr;
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
  avcodec_get_supported_config(nullptr, &encoder, AV_CODEC_CONFIG_PIX_FORMAT, 0,
                               reinterpret_cast<const void**>(&each), nullptr);
#else
  each = encoder.pix_fmts;
#endif
  std::vector<AVPixelFormat> formats;
  for (; each != nullptr && *each != AV_PIX_FMT_NONE; ++each) {
    if ((describe_pixels(*each).flags & AV_PIX_FMT_FLAG_HWACCEL) == 0) formats.push_back(*each);
  }
  return formats;
}

// What the pixels would be kept in, if the encoder had it.
AVPixelFormat wanted_pixel_format(const ImageFormat& image, const VideoSource* source,
                                  const AVCodec& encoder) {
  const bool with_alpha = image.alpha != Alpha::none;
  if (source != nullptr && (is_yuv(source->stream->codecpar->format) || encoder.id == AV_CODEC_ID_FFV1))
    return static_cast<AVPixelFormat>(source->stream->codecpar->format);
  const bool is_deep = (source != nullptr ? image_type_of(*source) : image.type) != PixelType::uint8;
  if (encoder.id == AV_CODEC_ID_FFV1 ||
      (avcodec_descriptor_get(encoder.id)->props & AV_CODEC_PROP_LOSSY) == 0) {
    return is_deep ? (with_alpha ? AV_PIX_FMT_GBRAP16 : AV_PIX_FMT_GBRP16)
                   : (with_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24);
  }
  return is_deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
}

AVPixelFormat choose_pixel_format(const ImageFormat& image, const VideoSource* source, const AVCodec& encoder,
                                  const VideoOptions& options, std::string& notice) {
  std::vector<AVPixelFormat> formats = pixel_formats_of(encoder);
  if (!options.pixel_format.empty()) {
    const AVPixelFormat named = av_get_pix_fmt(to_lower(options.pixel_format).c_str());
    if (formats.empty() || std::ranges::count(formats, named) > 0) return named;
    throw IoError(std::string(encoder.name) + " cannot write the pixel format " + options.pixel_format);
  }
  const AVPixelFormat wanted = wanted_pixel_format(image, source, encoder);
  if (encoder.id == AV_CODEC_ID_H264 || encoder.id == AV_CODEC_ID_HEVC) {
    std::erase_if(formats, [&](AVPixelFormat each) {
      return image.shape.width % (1 << describe_pixels(each).log2_chroma_w) != 0 ||
             image.shape.height % (1 << describe_pixels(each).log2_chroma_h) != 0;
    });
  }
  if (formats.empty()) return wanted;
  formats.push_back(AV_PIX_FMT_NONE);
  const AVPixelFormat best =
      avcodec_find_best_pix_fmt_of_list(formats.data(), wanted, image.alpha != Alpha::none ? 1 : 0, nullptr);
  if (best != wanted && is_yuv(wanted)) {
    notice = std::string("written as ") + describe_pixels(best).name + ", since " + encoder.name +
             " has no " + describe_pixels(wanted).name + " for this size";
  }
  return best;
}

}  // namespace

bool can_write_video(std::string_view extension) {
  const FileFormat* format = format_with_extension(extension);
  return format != nullptr && format->videos.muxer != nullptr;
}

bool is_video_extension(std::string_view extension) {
  const FileFormat* format = format_with_extension(extension);
  return format != nullptr && format->videos.is_readable;
}

bool holds_rotation(std::string_view extension) {
  const FileFormat* format = format_with_extension(extension);
  return format != nullptr && format->videos.holds_rotation;
}

void check_video_options(const VideoOptions& options) {
  if (!options.codec.empty() && find_video_encoder(options.codec) == nullptr) {
    throw ParameterError("codec", "FFmpeg has no video encoder named " + in_quotes(options.codec) +
                                      "; try h264, hevc, vp9, prores or ffv1");
  }
  if (!options.pixel_format.empty() &&
      av_get_pix_fmt(to_lower(options.pixel_format).c_str()) == AV_PIX_FMT_NONE) {
    throw ParameterError("pixel_format", "FFmpeg has no pixel format named " +
                                             in_quotes(options.pixel_format) + "; try yuv420p or yuv422p10");
  }
}

const VideoSupport& container_for(std::string_view extension) {
  if (!can_write_video(extension))
    throw IoError("cannot write ." + std::string(extension) +
                  " videos; name the output .mp4, .mov, .mkv or .webm");
  return format_with_extension(extension)->videos;
}

const AVCodec& encoder_for(const VideoSupport& container, const VideoOptions& options) {
  const AVCodec* encoder = find_video_encoder(options.codec.empty() ? container.video_codec : options.codec);
  if (encoder == nullptr)
    throw IoError(std::string("this FFmpeg has no ") + container.video_codec + "; name another codec");
  return *encoder;
}

AVColorRange range_for(const VideoSource* source, int pixel_format) {
  if (!is_yuv(pixel_format)) return AVCOL_RANGE_JPEG;
  return source != nullptr && is_yuv(source->stream->codecpar->format) ? source->stream->codecpar->color_range
                                                                       : AVCOL_RANGE_MPEG;
}

AVChromaLocation chroma_location_for(const VideoSource* source) {
  return source != nullptr ? source->stream->codecpar->chroma_location : AVCHROMA_LOC_LEFT;
}

VideoStorage video_storage_for(const ImageFormat& image, const VideoSource* source, const WriteOptions& file,
                               const VideoOptions& options) {
  if (image.shape.channels - (image.alpha == Alpha::none ? 0 : 1) != (image.shape.channels < 3 ? 1 : 3))
    throw IoError("a video holds grey or RGB, with or without alpha, and no other channels");
  VideoStorage storage;
  const AVCodec& encoder = encoder_for(container_for(file.extension), options);
  storage.pixel_format = choose_pixel_format(image, source, encoder, options, storage.notice);
  const bool from_yuv = source != nullptr && is_yuv(source->stream->codecpar->format);
  const AVColorSpace matrix = from_yuv ? source->matrix : AVCOL_SPC_BT709;
  storage.matrix = matrix;
  storage.format = packed_format_for(storage.pixel_format, image.shape.width, image.shape.height);
  if (image.alpha != Alpha::none && !has_alpha(storage.pixel_format))
    storage.notice = "the video has no alpha, so the picture is laid over black";
  if (image.alpha == Alpha::none)
    storage.format = {{image.shape.width, image.shape.height, 3}, storage.format.type};
  if (is_yuv(storage.pixel_format) && !has_alpha(storage.pixel_format)) {
    storage.format.type = PixelType::float32;
    storage.request = {
        .encoding = Encoding::yuv,
        .yuv = yuv_layout(storage.pixel_format, matrix, range_for(source, storage.pixel_format),
                          chroma_location_for(source))};
  }
  return storage;
}

}  // namespace pipeline
