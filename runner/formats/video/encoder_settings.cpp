#include "runner/formats/video/encoder_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "runner/base/text.h"
#include "runner/formats/video/frames.h"

namespace pipeline {
namespace {

bool set(AVCodecContext& encoder, const std::string& key, const std::string& value) {
  return av_opt_set(&encoder, key.c_str(), value.c_str(), AV_OPT_SEARCH_CHILDREN) >= 0;
}

void set_quantizer(AVCodecContext& encoder, double quantizer) {
  encoder.flags |= AV_CODEC_FLAG_QSCALE;
  encoder.global_quality = static_cast<int>(quantizer * FF_QP2LAMBDA);
}

// Without a word these aim at a low bit rate.
void set_default_quality(AVCodecContext& encoder) {
  const std::map<std::string_view, const char*> crf{
      {"libx264", "18"},    {"libx264rgb", "18"}, {"libx265", "20"}, {"libvpx-vp9", "24"},
      {"libaom-av1", "24"}, {"libsvtav1", "24"},  {"libvpx", "10"}};
  constexpr std::array kQuantized{AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG4,
                                  AV_CODEC_ID_MJPEG,      AV_CODEC_ID_MSMPEG4V2,  AV_CODEC_ID_MSMPEG4V3,
                                  AV_CODEC_ID_WMV1,       AV_CODEC_ID_WMV2,       AV_CODEC_ID_FLV1,
                                  AV_CODEC_ID_H263,       AV_CODEC_ID_H263P,      AV_CODEC_ID_SPEEDHQ};
  if (const auto found = crf.find(encoder.codec->name); found != crf.end())
    set(encoder, "crf", found->second);
  if (std::ranges::count(kQuantized, encoder.codec_id) > 0) set_quantizer(encoder, 2);
  if (encoder.codec_id == AV_CODEC_ID_THEORA) set_quantizer(encoder, 9);
}

void set_defaults(AVCodecContext& encoder, const VideoOptions& options) {
  const std::string_view name = encoder.codec->name;
  encoder.bit_rate = name == "libvpx" ? 1'000'000'000 : 0;  // VP8's crf needs a ceiling.
  const auto is_given = [&](const char* key) { return options.options.contains(key); };
  if (std::ranges::none_of(std::array{"b", "q", "qp"}, is_given)) set_default_quality(encoder);
  set(encoder, "a53cc", "1");
  add_x265_parameters(encoder, "log-level=none");
  if (name == "libvpx-vp9" || name == "libaom-av1") {
    set(encoder, "row-mt", "1");
    set(encoder, "cpu-used", "4");
  }
  if (name == "libvpx" && has_alpha(encoder.pix_fmt)) set(encoder, "auto-alt-ref", "0");
  if (name == "ffv1") encoder.level = 3;  // Slices, each with a checksum.
  // DNxHR takes any size and rate, and DNxHD only a few.
  if (name == "dnxhd" && !is_given("b")) {
    const AVPixFmtDescriptor& pixels = describe_pixels(encoder.pix_fmt);
    set(encoder, "profile",
        pixels.log2_chroma_w == 0 ? "dnxhr_444" : (pixels.comp[0].depth > 8 ? "dnxhr_hqx" : "dnxhr_hq"));
  }
}

[[noreturn]] void refuse(AVCodecContext& encoder, const std::string& key, const std::string& value) {
  const AVOption* option = av_opt_find(&encoder, key.c_str(), nullptr, 0, AV_OPT_SEARCH_CHILDREN);
  std::vector<std::string> names;
  const bool has_own = encoder.codec->priv_class != nullptr;
  for (const AVOption* each = nullptr; has_own && (each = av_opt_next(encoder.priv_data, each)) != nullptr;) {
    const bool is_value = each->type == AV_OPT_TYPE_CONST;
    if (option == nullptr
            ? !is_value
            : is_value && option->unit != nullptr && option->unit == std::string_view(each->unit))
      names.emplace_back(each->name);
  }
  const std::string hint = names.empty() ? "" : suggestion(option == nullptr ? key : value, names);
  if (option == nullptr)
    throw IoError(fmt::format("{} has no option {}{}", encoder.codec->name, in_quotes(key), hint));
  throw IoError(fmt::format("{} does not take {}: {}{}", encoder.codec->name, key, printable(value), hint));
}

void set_option(AVCodecContext& encoder, const std::string& key, const std::string& value) {
  if (const auto quantizer = parse_number<double>(value); key == "q" && quantizer >= 0 && quantizer <= 255)
    return set_quantizer(encoder, *quantizer);
  if (key == "x265-params" && add_x265_parameters(encoder, value)) return;
  if (!set(encoder, key, value)) refuse(encoder, key, value);
}

}  // namespace

void configure_encoder(AVCodecContext& encoder, const VideoOptions& options) {
  set_defaults(encoder, options);
  const auto set_asked = [&](const char* key, const char* other_key, const std::string& value) {
    if (!set(encoder, key, value) && !set(encoder, other_key, value))
      throw IoError(fmt::format("{} does not take {}: {}", encoder.codec->name, key, value));
  };
  if (options.crf) set_asked("crf", "cq", fmt::format("{}", *options.crf));
  if (!options.preset.empty()) set_asked("preset", "deadline", options.preset);
  for (const auto& [key, value] : options.options) set_option(encoder, key, value);
  take_logged_error();
}

AVPixelFormat pixel_format_of_profile(const AVCodec& encoder, const VideoOptions& options) {
  const auto given = options.options.find("profile");
  if (given == options.options.end()) return AV_PIX_FMT_NONE;
  const std::string& profile = given->second;
  if (encoder.id == AV_CODEC_ID_PRORES) {
    if (profile == "auto") return AV_PIX_FMT_NONE;
    return profile.starts_with('4') || profile == "5" ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV422P10;
  }
  const std::map<std::string_view, AVPixelFormat> formats{
      {"baseline", AV_PIX_FMT_YUV420P},    {"main", AV_PIX_FMT_YUV420P},
      {"high", AV_PIX_FMT_YUV420P},        {"high10", AV_PIX_FMT_YUV420P10},
      {"main10", AV_PIX_FMT_YUV420P10},    {"dnxhr_lb", AV_PIX_FMT_YUV422P},
      {"dnxhr_sq", AV_PIX_FMT_YUV422P},    {"dnxhr_hq", AV_PIX_FMT_YUV422P},
      {"dnxhr_hqx", AV_PIX_FMT_YUV422P10}, {"dnxhr_444", AV_PIX_FMT_YUV444P10}};
  const auto found = formats.find(profile);
  return found != formats.end() ? found->second : AV_PIX_FMT_NONE;
}

}  // namespace pipeline
