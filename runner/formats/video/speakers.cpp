#include "runner/formats/video/speakers.h"

#include <bit>
#include <vector>

namespace pipeline {
namespace {

using Mask = std::uint64_t;

AVChannelLayout layout_of(Mask mask) {
  AVChannelLayout layout{};
  av_channel_layout_from_mask(&layout, mask);
  return layout;
}

// 0 unless each channel is a speaker.
Mask mask_of(const AVChannelLayout& layout) {
  const Mask mask = av_channel_layout_subset(&layout, ~Mask{0});
  return std::popcount(mask) == layout.nb_channels ? mask : 0;
}

Mask with_sides_at_back(Mask mask) {
  constexpr Mask kSides = AV_CH_SIDE_LEFT | AV_CH_SIDE_RIGHT;
  constexpr Mask kBack = AV_CH_BACK_LEFT | AV_CH_BACK_RIGHT;
  return (mask & (kSides | kBack)) == kSides ? mask ^ kSides ^ kBack : mask;
}

// From the smallest. Empty for a codec that takes any.
std::vector<Mask> layouts_of(AVCodecID codec) {
  switch (codec) {
    case AV_CODEC_ID_AAC:
      return {AV_CH_LAYOUT_MONO, AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND,     AV_CH_LAYOUT_4POINT0,
              AV_CH_LAYOUT_QUAD, AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_7POINT1};
    case AV_CODEC_ID_OPUS:
      return {AV_CH_LAYOUT_MONO,    AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND,
              AV_CH_LAYOUT_QUAD,    AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK,
              AV_CH_LAYOUT_6POINT1, AV_CH_LAYOUT_7POINT1};
    case AV_CODEC_ID_AC3:
      return {AV_CH_LAYOUT_MONO, AV_CH_LAYOUT_STEREO,  AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_4POINT0,
              AV_CH_LAYOUT_2_2,  AV_CH_LAYOUT_5POINT0, AV_CH_LAYOUT_5POINT1};
    case AV_CODEC_ID_WMAV2:
      return {AV_CH_LAYOUT_MONO, AV_CH_LAYOUT_STEREO};
    default:
      return {};
  }
}

}  // namespace

AVChannelLayout speakers_of(const AVChannelLayout& stated) {
  const int count = stated.nb_channels;
  if (count > 2 && mask_of(stated) != 0) return layout_of(mask_of(stated));
  // FFmpeg's guess for three has a subwoofer, which an encoder would filter.
  if (count == 3) return layout_of(AV_CH_LAYOUT_SURROUND);
  if (count == 4) return layout_of(AV_CH_LAYOUT_QUAD);
  AVChannelLayout usual{};
  av_channel_layout_default(&usual, count);
  return usual;
}

bool has_all_speakers(const AVChannelLayout& layout, const AVChannelLayout& speakers) {
  const Mask has = mask_of(layout);
  const Mask needs = mask_of(speakers);
  return (needs & ~has) == 0 || (with_sides_at_back(needs) & ~with_sides_at_back(has)) == 0;
}

AVChannelLayout speakers_for(AVCodecID codec, const AVChannelLayout& speakers) {
  const std::vector<Mask> masks = layouts_of(codec);
  if (masks.empty() || mask_of(speakers) == 0) return speakers;
  for (const Mask mask : masks) {
    if (has_all_speakers(layout_of(mask), speakers)) return layout_of(mask);
  }
  return layout_of(masks.back());
}

}  // namespace pipeline
