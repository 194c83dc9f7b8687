// Which container, encoder and pixel format an output gets.

#include "runner/formats/video/storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runner/base/text.h"
#include "runner/formats/color_tags.h"
#include "runner/formats/video/encoder_settings.h"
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

bool is_jpeg_range(int pixel_format) {
  return std::string_view(describe_pixels(pixel_format).name).starts_with("yuvj");
}

std::vector<AVPixelFormat> pixel_formats_of(const AVCodec& encoder) {
  if (encoder.id == AV_CODEC_ID_WRAPPED_AVFRAME) {  // Y4M's.
    return {AV_PIX_FMT_YUV420P,   AV_PIX_FMT_YUV422P,   AV_PIX_FMT_YUV444P,   AV_PIX_FMT_YUV411P,
            AV_PIX_FMT_YUVJ420P,  AV_PIX_FMT_YUVJ422P,  AV_PIX_FMT_YUVJ444P,  AV_PIX_FMT_YUVA444P,
            AV_PIX_FMT_YUV420P9,  AV_PIX_FMT_YUV422P9,  AV_PIX_FMT_YUV444P9,  AV_PIX_FMT_YUV420P10,
            AV_PIX_FMT_YUV422P10, AV_PIX_FMT_YUV444P10, AV_PIX_FMT_YUV420P12, AV_PIX_FMT_YUV422P12,
            AV_PIX_FMT_YUV444P12, AV_PIX_FMT_YUV420P14, AV_PIX_FMT_YUV422P14, AV_PIX_FMT_YUV444P14,
            AV_PIX_FMT_YUV420P16, AV_PIX_FMT_YUV422P16, AV_PIX_FMT_YUV444P16, AV_PIX_FMT_GRAY8,
            AV_PIX_FMT_GRAY9,     AV_PIX_FMT_GRAY10,    AV_PIX_FMT_GRAY12,    AV_PIX_FMT_GRAY16};
  }
  if (std::string_view(encoder.name) == "mjpeg")
    return {AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_YUVJ422P, AV_PIX_FMT_YUVJ444P};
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
  const bool is_y4m = encoder.id == AV_CODEC_ID_WRAPPED_AVFRAME;
  if (source != nullptr) {
    const auto own = static_cast<AVPixelFormat>(source->stream->codecpar->format);
    const bool is_grey = describe_pixels(own).nb_components == 1 && own != AV_PIX_FMT_PAL8;
    if (is_yuv(own) || encoder.id == AV_CODEC_ID_FFV1 || (is_y4m && is_grey)) return own;
  }
  const bool is_deep = (source != nullptr ? image_type_of(*source) : image.type) != PixelType::uint8;
  if (encoder.id == AV_CODEC_ID_FFV1 ||
      (!is_y4m && (avcodec_descriptor_get(encoder.id)->props & AV_CODEC_PROP_LOSSY) == 0)) {
    return is_deep ? (with_alpha ? AV_PIX_FMT_GBRAP16 : AV_PIX_FMT_GBRP16)
                   : (with_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24);
  }
  const auto formats = pixel_formats_of(encoder);
  if (with_alpha && !is_y4m &&
      std::ranges::any_of(formats, [](int each) { return is_yuv(each) && has_alpha(each); }))
    return is_deep ? AV_PIX_FMT_YUVA420P10 : AV_PIX_FMT_YUVA420P;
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
  if (const AVPixelFormat asked = pixel_format_of_profile(encoder, options);
      std::ranges::count(formats, asked) > 0) {
    const bool is_prores_4444 = encoder.id == AV_CODEC_ID_PRORES && asked == AV_PIX_FMT_YUV444P10;
    return is_prores_4444 && image.alpha != Alpha::none ? AV_PIX_FMT_YUVA444P10 : asked;
  }
  const AVPixelFormat wanted = wanted_pixel_format(image, source, encoder);
  const bool is_listed = std::ranges::count(formats, wanted) > 0;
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
  if (best != wanted && is_yuv(wanted) && !(is_jpeg_range(best) && encoder.id == AV_CODEC_ID_MJPEG)) {
    notice = std::string("written as ") + describe_pixels(best).name + ", since " + encoder.name +
             " has no " + describe_pixels(wanted).name +
             (is_listed ? " for this size; `resize` with `even: true` avoids that" : "");
  }
  return best;
}

AVColorSpace choose_matrix(const Shape& shape, const VideoSource* source, const VideoSupport& container,
                           const AVCodec& encoder, const WriteOptions& file) {
  if (encoder.id == AV_CODEC_ID_MJPEG) return AVCOL_SPC_BT470BG;  // JPEG has no other.
  if (is_converted(file) && container.holds_color_tags)
    return file.color.primaries == "bt2020" ? AVCOL_SPC_BT2020_NCL : AVCOL_SPC_BT709;
  if (source != nullptr && is_yuv(source->stream->codecpar->format)) return source->matrix;
  return container.holds_color_tags ? AVCOL_SPC_BT709
                                    : matrix_for(AVCOL_SPC_UNSPECIFIED, shape.width, shape.height);
}

Lost find_pixel_losses(const ImageFormat& image, const VideoSource* source, int pixel_format,
                       const VideoOptions& options) {
  Lost lost;
  if (image.alpha != Alpha::none && !has_alpha(pixel_format))
    lost.emplace_back("the video has no alpha, so the picture is laid over black");
  const int bits = describe_pixels(pixel_format).comp[0].depth;
  const int bits_before =
      source != nullptr ? describe_pixels(source->stream->codecpar->format).comp[0].depth : 0;
  if (bits < bits_before && options.pixel_format.empty())
    lost.push_back(
        fmt::format("the video is written with less depth: {} bits for the input's {}", bits, bits_before));
  return lost;
}

}  // namespace

bool is_video_extension(std::string_view extension) {
  const FileFormat* format = format_with_extension(extension);
  return format != nullptr && format->videos.muxer != nullptr;
}

bool holds_rotation(std::string_view extension) {
  const FileFormat* format = format_with_extension(extension);
  return format != nullptr && format->videos.holds_rotation;
}

void check_video_options(const VideoOptions& options, std::string_view extension) {
  if (!options.codec.empty() && find_video_encoder(options.codec) == nullptr) {
    throw ParameterError("codec", "FFmpeg has no video encoder named " + in_quotes(options.codec) +
                                      "; try h264, hevc, vp9, prores or ffv1");
  }
  if (!options.pixel_format.empty() &&
      av_get_pix_fmt(to_lower(options.pixel_format).c_str()) == AV_PIX_FMT_NONE) {
    throw ParameterError("pixel_format", "FFmpeg has no pixel format named " +
                                             in_quotes(options.pixel_format) + "; try yuv420p or yuv422p10");
  }
  if (options.options.empty() || !is_video_extension(extension) || !container_for(extension).is_compressed)
    return;
  try {
    capture_ffmpeg_log();
    const AvCodec trial(allocated(avcodec_alloc_context3(&encoder_for(container_for(extension), options))));
    trial->pix_fmt = AV_PIX_FMT_YUV420P;
    configure_encoder(*trial, {.options = options.options});
  } catch (const IoError& error) {
    throw ParameterError("options", error.what());
  }
}

const VideoSupport& container_for(std::string_view extension) {
  return format_with_extension(extension)->videos;
}

const AVCodec& encoder_for(const VideoSupport& container, const VideoOptions& options) {
  // Y4M is never compressed, so a config that names a codec for its files also serves a pipe.
  const bool is_fixed = options.codec.empty() || !container.is_compressed;
  std::string name = is_fixed ? container.video_codec : to_lower(options.codec);
  // Only this one of FFmpeg's ProRes encoders knows the profiles by name.
  if (name == "prores" && !options.options.empty()) name = "prores_ks";
  const AVCodec* encoder = find_video_encoder(name);
  if (encoder == nullptr)
    throw IoError(std::string("this FFmpeg has no ") + container.video_codec + "; name another codec");
  return *encoder;
}

AVColorRange range_for(const VideoSource* source, int pixel_format) {
  // Grey levels pass as they are.
  if (source != nullptr && source->stream->codecpar->format == pixel_format &&
      describe_pixels(pixel_format).nb_components == 1)
    return source->stream->codecpar->color_range;
  if (!is_yuv(pixel_format) || is_jpeg_range(pixel_format)) return AVCOL_RANGE_JPEG;
  return source != nullptr && is_yuv(source->stream->codecpar->format) ? source->stream->codecpar->color_range
                                                                       : AVCOL_RANGE_MPEG;
}

AVChromaLocation chroma_location_for(const VideoSource* source, AVCodecID codec) {
  if (source != nullptr) return source->stream->codecpar->chroma_location;
  return codec == AV_CODEC_ID_MJPEG ? AVCHROMA_LOC_CENTER : AVCHROMA_LOC_LEFT;
}

double pixel_aspect_of(const FrameDescription& image) {
  const auto [across, down, depth] = image.calibration.spacing;
  if (across <= 0 || down <= 0) return 0;
  const PixelMap::Point size = image.placement.pixel_size({across, down});
  const double aspect = size.x / size.y;
  // Sides are whole, or even, so a resize that keeps the proportions misses them by up to a pixel.
  const double rounding = 1.0 / image.format.shape.width + 1.0 / image.format.shape.height;
  for (const double slack : {1e-9, rounding}) {
    for (const double plain : {across / down, down / across, 1.0}) {
      if (std::abs(aspect / plain - 1) < slack) return plain;
    }
  }
  return aspect;
}

VideoStorage video_storage_for(const FrameDescription& description, const VideoSource* source,
                               const WriteOptions& file, const VideoOptions& options) {
  const ImageFormat& image = description.format;
  if (image.shape.channels - (image.alpha == Alpha::none ? 0 : 1) != (image.shape.channels < 3 ? 1 : 3))
    throw IoError("a video holds grey or RGB, with or without alpha, and no other channels");
  VideoStorage storage{.pixel_aspect = pixel_aspect_of(description),
                       .interval = description.calibration.interval,
                       .field_order = description.field_order};
  const VideoSupport& container = container_for(file.extension);
  const AVCodec& encoder = encoder_for(container, options);
  storage.pixel_format = choose_pixel_format(image, source, encoder, options, storage.notice);
  const AVColorSpace matrix = choose_matrix(image.shape, source, container, encoder, file);
  storage.matrix = matrix;
  storage.format = packed_format_for(storage.pixel_format, image.shape.width, image.shape.height);
  storage.lost = find_pixel_losses(image, source, storage.pixel_format, options);
  if (image.alpha == Alpha::none)
    storage.format = {{image.shape.width, image.shape.height, 3}, storage.format.type};
  if (is_yuv(storage.pixel_format) && !has_alpha(storage.pixel_format)) {
    storage.format.type = PixelType::float32;
    storage.request = {
        .encoding = Encoding::yuv,
        .yuv = yuv_layout(storage.pixel_format, matrix, range_for(source, storage.pixel_format),
                          chroma_location_for(source, encoder.id), storage.field_order, image.shape.height)};
  }
  return storage;
}

}  // namespace pipeline
