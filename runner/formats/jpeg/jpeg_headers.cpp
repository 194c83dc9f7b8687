#include "runner/formats/jpeg/jpeg_headers.h"

#include "runner/base/io_error.h"

namespace pipeline {
namespace {

[[noreturn]] void throw_damaged() { throw IoError("damaged JPEG: its headers make no sense"); }

bool starts_frame(std::uint8_t marker) {
  return (marker & 0xf0) == 0xc0 && (marker == 0xc0 || marker % 4 != 0);
}

void read_frame(const JpegSegment& segment, JpegHeaders& headers) {
  const ByteView data = segment.data;
  if (!headers.components.empty() || data.size() < 9 || data.size() != 6U + 3U * data[5]) throw_damaged();
  headers.frame = segment.marker;
  headers.precision = data[0];
  headers.height = static_cast<int>(load_number(&data[1], 2, ByteOrder::big));
  headers.width = static_cast<int>(load_number(&data[3], 2, ByteOrder::big));
  for (std::size_t at = 6; at < data.size(); at += 3) {
    headers.components.push_back({data[at], {data[at + 1] >> 4, data[at + 1] & 15}, data[at + 2]});
  }
}

}  // namespace

std::optional<Subsampling> JpegHeaders::common_subsampling() const {
  constexpr Subsampling kOne = {1, 1};
  if (components.size() != 3 || components[1].blocks != kOne || components[2].blocks != kOne)
    return std::nullopt;
  const Subsampling luma = components[0].blocks;
  if (luma != kOne && luma != Subsampling{2, 1} && luma != Subsampling{2, 2}) return std::nullopt;
  return luma;
}

std::optional<JpegHeaders> read_jpeg_headers(ByteView start) {
  JpegHeaders headers;
  for (std::size_t at = 2; at + 4 <= start.size();) {
    const std::uint8_t marker = start[at + 1];
    if (start[at] != 0xff || marker == 0xff || marker <= 1 || (marker & 0xf8) == 0xd0) {
      headers.is_tidy = false;
      ++at;
      continue;
    }
    const std::size_t length = load_number(&start[at + 2], 2, ByteOrder::big);
    if (length < 2 || marker == 0xd8 || marker == 0xd9) throw_damaged();
    if (at + 2 + length > start.size()) break;
    const JpegSegment segment = {static_cast<JpegMarker>(marker), start.subspan(at + 4, length - 2)};
    headers.segments.push_back(segment);
    at += 2 + length;
    if (starts_frame(marker)) read_frame(segment, headers);
    if (segment.marker == JpegMarker::start_of_scan) {
      if (headers.components.empty()) throw_damaged();
      headers.scan_offset = at;
      return headers;
    }
  }
  return std::nullopt;
}

}  // namespace pipeline
