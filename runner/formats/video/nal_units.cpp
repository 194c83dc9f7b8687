#include "runner/formats/video/nal_units.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "runner/base/bytes.h"

namespace pipeline {
namespace {

constexpr int kH264TypeBits = 0x1f;
constexpr int kH264IdrSlice = 5;
constexpr int kHevcSliceTypes = 32;

// In MP4's form each unit follows its length, and otherwise the bytes 0, 0, 1. None is empty.
std::vector<std::string_view> nal_units(const AVPacket& packet, const AVCodecParameters& coded) {
  constexpr std::string_view kStartCode("\0\0\1", 3);
  const int place = coded.codec_id == AV_CODEC_ID_H264 ? 4 : 21;
  const int length_bytes =
      coded.extradata_size > place && coded.extradata[0] == 1 ? (coded.extradata[place] & 3) + 1 : 0;
  std::vector<std::string_view> units;
  for (std::string_view rest = text_of({packet.data, packet.data + packet.size});
       std::ssize(rest) > length_bytes;) {
    if (length_bytes > 0) {
      units.push_back(
          rest.substr(length_bytes, load_number(bytes_of(rest).data(), length_bytes, ByteOrder::big)));
      rest.remove_prefix(length_bytes + units.back().size());
    } else {
      const std::size_t start = rest.find(kStartCode);
      if (start == std::string_view::npos) break;
      rest.remove_prefix(start + kStartCode.size());
      units.push_back(rest.substr(0, rest.find(kStartCode)));
      rest.remove_prefix(units.back().size());
    }
  }
  std::erase(units, std::string_view());
  return units;
}

bool is_slice(std::string_view unit, AVCodecID codec) {
  const int head = bytes_of(unit).front();
  if (codec == AV_CODEC_ID_HEVC) return head >> 1 < kHevcSliceTypes;
  return (head & kH264TypeBits) >= 1 && (head & kH264TypeBits) <= kH264IdrSlice;
}

// The standards allow no three zeros in a row. Some cameras are careless, so only a long run counts.
bool has_hole(std::string_view unit) {
  static constexpr char kZeros[16] = {};
  const std::size_t hole = unit.find(kZeros, 0, sizeof kZeros);
  if (hole == std::string_view::npos) return false;
  // Zeros may pad a unit, also up to a start code that a muxer left inside it.
  const std::size_t after = unit.find_first_not_of('\0', hole);
  return after != std::string_view::npos && unit[after] != 1;
}

}  // namespace

bool is_clean_start(const AVPacket& packet, const AVCodecParameters& coded) {
  return std::ranges::any_of(nal_units(packet, coded), [](std::string_view unit) {
    return (unit.front() & kH264TypeBits) == kH264IdrSlice;
  });
}

bool has_zeroed_slice(const AVPacket& packet, const AVCodecParameters& coded) {
  if (coded.codec_id != AV_CODEC_ID_H264 && coded.codec_id != AV_CODEC_ID_HEVC) return false;
  return std::ranges::any_of(nal_units(packet, coded), [&](std::string_view unit) {
    return is_slice(unit, coded.codec_id) && has_hole(unit);
  });
}

}  // namespace pipeline
