#include "runner/formats/video/nal_units.h"

#include "runner/base/bytes.h"
#include "tests/fuzz/fuzz.h"

// The first line is a stream's extra data, and the rest is one of its packets.
void pipeline::fuzz(std::string_view text) {
  const ByteView header = bytes_of(take_line(text));
  Bytes extra_data(header.begin(), header.end());
  Bytes data(text.begin(), text.end());
  AVCodecParameters coded{};
  coded.extradata = extra_data.data();
  coded.extradata_size = static_cast<int>(extra_data.size());
  AVPacket packet{};
  packet.data = data.data();
  packet.size = static_cast<int>(data.size());

  const bool has_zeros = text.find(std::string(16, '\0')) != std::string_view::npos;
  for (const AVCodecID codec : {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC}) {
    coded.codec_id = codec;
    require(!has_zeroed_slice(packet, coded) || has_zeros);
  }
  coded.codec_id = AV_CODEC_ID_H264;
  require(!is_clean_start(packet, coded) || !text.empty());
}
