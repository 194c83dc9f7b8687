#include "runner/formats/video/side_data.h"

#include <fmt/format.h>

extern "C" {
#include <libavutil/intreadwrite.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/stereo3d.h>
}

#include <array>
#include <cmath>
#include <cstring>

#include "runner/formats/video/nvdec.h"

namespace pipeline {
namespace {

enum class Describes : std::uint8_t { time, colors, view, bitstream };

struct Kind {
  const char* name;
  Describes describes;
  std::optional<AVPacketSideDataType> in_stream;
  AVFrameSideDataType in_frame;
};

constexpr Kind kMastering{"mastering display", Describes::colors, AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
                          AV_FRAME_DATA_MASTERING_DISPLAY_METADATA};
constexpr Kind kLightLevel{"content light level", Describes::colors, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
                           AV_FRAME_DATA_CONTENT_LIGHT_LEVEL};

constexpr auto kKinds = std::to_array<Kind>({
    kMastering,
    kLightLevel,
#if LIBAVCODEC_VERSION_MAJOR >= 61
    {"ambient viewing environment", Describes::colors, AV_PKT_DATA_AMBIENT_VIEWING_ENVIRONMENT,
     AV_FRAME_DATA_AMBIENT_VIEWING_ENVIRONMENT},
#endif
    {"ICC profile", Describes::colors, AV_PKT_DATA_ICC_PROFILE, AV_FRAME_DATA_ICC_PROFILE},
    {"HDR10+ data", Describes::colors, {}, AV_FRAME_DATA_DYNAMIC_HDR_PLUS},
    {"HDR Vivid data", Describes::colors, {}, AV_FRAME_DATA_DYNAMIC_HDR_VIVID},
    {"Dolby Vision data", Describes::bitstream, AV_PKT_DATA_DOVI_CONF, AV_FRAME_DATA_DOVI_METADATA},
    {"stereo layout", Describes::view, AV_PKT_DATA_STEREO3D, AV_FRAME_DATA_STEREO3D},
    {"spherical projection", Describes::view, AV_PKT_DATA_SPHERICAL, AV_FRAME_DATA_SPHERICAL},
    {"active format description", Describes::view, {}, AV_FRAME_DATA_AFD},
    {"closed captions", Describes::time, {}, AV_FRAME_DATA_A53_CC},
    {"timecodes of frames", Describes::time, {}, AV_FRAME_DATA_S12M_TIMECODE},
});

ByteView find(const VideoSource& source, const Kind& kind) {
  ByteView data = kind.in_stream ? side_data_of(*source.stream, *kind.in_stream) : ByteView();
  const AVFrameSideData* own = av_frame_get_side_data(source.first_frame.get(), kind.in_frame);
  if (data.empty() && own != nullptr) data = {own->data, own->size};
  const bool is_flat = kind.in_frame == AV_FRAME_DATA_STEREO3D && !data.empty() &&
                       reinterpret_cast<const AVStereo3D*>(data.data())->type == AV_STEREO3D_2D;
  return is_flat ? ByteView() : data;
}

bool stays_true(const Kind& kind, const VideoOutput& output) {
  if (kind.describes == Describes::colors) return !output.file.color_space_changed;
  return kind.describes == Describes::view ? keeps_view(output) : kind.describes == Describes::time;
}

ByteView kept(const VideoOutput& output, const Kind& kind) {
  return stays_true(kind, output) ? find(*output.source, kind) : ByteView();
}

#if LIBAVCODEC_VERSION_MAJOR < 61
// This FFmpeg's encoders take no side data.
void tell_x265(const VideoOutput& output, AVCodecContext& encoder) {
  std::string text;
  if (const ByteView data = kept(output, kMastering); !data.empty()) {
    const auto& display = *reinterpret_cast<const AVMasteringDisplayMetadata*>(data.data());
    const auto point = [](const AVRational(&xy)[2]) {
      return fmt::format("({:.0f},{:.0f})", av_q2d(xy[0]) * 50'000, av_q2d(xy[1]) * 50'000);
    };
    if (display.has_primaries != 0 && display.has_luminance != 0) {
      text += fmt::format(":master-display=G{}B{}R{}WP{}L({:.0f},{:.0f})",
                          point(display.display_primaries[1]), point(display.display_primaries[2]),
                          point(display.display_primaries[0]), point(display.white_point),
                          av_q2d(display.max_luminance) * 10'000, av_q2d(display.min_luminance) * 10'000);
    }
  }
  if (const ByteView data = kept(output, kLightLevel); !data.empty()) {
    const auto& light = *reinterpret_cast<const AVContentLightMetadata*>(data.data());
    text += fmt::format(":max-cll={},{}", light.MaxCLL, light.MaxFALL);
  }
  if (!text.empty()) add_x265_parameters(encoder, text.substr(1));
}
#endif

}  // namespace

std::set<std::string> side_data_names(const VideoSource& source) {
  std::set<std::string> names;
  for (const Kind& kind : kKinds) {
    if (!find(source, kind).empty()) names.insert(kind.name);
  }
  return names;
}

ByteView display_matrix_of(const VideoSource& source) {
  return find(source, {"", Describes::view, AV_PKT_DATA_DISPLAYMATRIX, AV_FRAME_DATA_DISPLAYMATRIX});
}

bool crop_as_tagged([[maybe_unused]] const AVStream& stream, [[maybe_unused]] AvFrame& frame) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 19, 100)
  const ByteView data = side_data_of(stream, AV_PKT_DATA_FRAME_CROPPING);
  constexpr std::array kEdges{&AVFrame::crop_top, &AVFrame::crop_bottom, &AVFrame::crop_left,
                              &AVFrame::crop_right};
  if (data.size() < 4 * kEdges.size()) return false;
  bring_to_host(frame);
  for (std::size_t i = 0; i < kEdges.size(); ++i) (*frame).*kEdges.at(i) = AV_RL32(data.data() + 4 * i);
  const std::pair size{frame->width, frame->height};
  av_check(av_frame_apply_cropping(frame.get(), AV_FRAME_CROP_UNALIGNED),
           "its crop does not fit the picture");
  return size != std::pair{frame->width, frame->height};
#else
  return false;
#endif
}

bool keeps_view(const VideoOutput& output) {
  const PixelMap& map = output.file.pixel_map;
  const AVCodecParameters& coded = *output.source->stream->codecpar;
  const Shape& shape = output.storage.format.shape;
  const PixelMap::Point corner = map.to_input({1.0 * shape.width, 1.0 * shape.height});
  return !output.source->is_turned && (!output.file.geometry_changed ||
                                       (map.keeps_axes() && std::hypot(map.origin.x, map.origin.y) < 0.5 &&
                                        std::hypot(corner.x - coded.width, corner.y - coded.height) < 0.5));
}

void copy_side_data(const VideoOutput& output, AVCodecContext& encoder) {
#if LIBAVCODEC_VERSION_MAJOR >= 61
  for (const Kind& kind : {kMastering, kLightLevel}) {
    const ByteView data = kept(output, kind);
    if (data.empty()) continue;
    const AVFrameSideData* copy = allocated(av_frame_side_data_new(
        &encoder.decoded_side_data, &encoder.nb_decoded_side_data, kind.in_frame, data.size(), 0));
    std::memcpy(copy->data, data.data(), data.size());
  }
#else
  tell_x265(output, encoder);
#endif
}

void copy_side_data(const VideoOutput& output, AVStream& stream) {
  if (!output.source->is_turned)
    set_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, display_matrix_of(*output.source));
  for (const Kind& kind : kKinds) {
    if (kind.in_stream) set_side_data(stream, *kind.in_stream, kept(output, kind));
  }
}

void copy_side_data(const VideoOutput& output, const AVFrame& from, AVFrame& to) {
  for (const Kind& kind : kKinds) {
    const AVFrameSideData* data = av_frame_get_side_data(&from, kind.in_frame);
    if (data != nullptr && stays_true(kind, output))
      std::memcpy(allocated(av_frame_new_side_data(&to, kind.in_frame, data->size))->data, data->data,
                  data->size);
  }
}

}  // namespace pipeline
