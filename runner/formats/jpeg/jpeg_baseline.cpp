#include "runner/formats/jpeg/jpeg_baseline.h"

#include <algorithm>
#include <numeric>

namespace pipeline {
namespace {

class BaselineReader {
 public:
  explicit BaselineReader(const JpegHeaders& headers) : headers_(headers) {}

  std::optional<BaselineJpeg> read() {
    if (!headers_.is_tidy || !take_frame()) return std::nullopt;
    for (const JpegSegment& segment : headers_.segments) {
      if (!take_segment(segment)) return std::nullopt;
    }
    return jpeg_;
  }

 private:
  bool take_frame() {
    if (headers_.frame != JpegMarker::baseline_frame || headers_.precision != 8) return false;
    const auto [shorter, longer] = std::minmax(headers_.width, headers_.height);
    if (shorter < 1 || longer > kMaxJpegSide) return false;
    jpeg_.shape = {headers_.width, headers_.height, static_cast<int>(headers_.components.size())};
    if (jpeg_.shape.channels == 1) {  // Its blocks come one by one, whatever sampling it states.
      const Subsampling blocks = headers_.components.front().blocks;
      return std::min(blocks.x, blocks.y) >= 1 && std::max(blocks.x, blocks.y) <= 4;
    }
    const auto subsampling = headers_.common_subsampling();
    if (!subsampling) return false;
    jpeg_.subsampling = *subsampling;
    std::array<int, 3> ids{};
    std::ranges::transform(headers_.components, ids.begin(), &JpegComponent::id);
    return ids != std::array<int, 3>{'R', 'G', 'B'} && ids[0] != ids[1] && ids[0] != ids[2] &&
           ids[1] != ids[2];
  }

  bool take_segment(const JpegSegment& segment) {
    switch (segment.marker) {
      case JpegMarker::huffman_tables:
        return take_huffman_tables(segment.data);
      case JpegMarker::quantization_tables:
        return take_quantization_tables(segment.data);
      case JpegMarker::restart_interval:
        if (segment.data.size() != 2) return false;
        jpeg_.restart_interval = load_number(segment.data.data(), 2, ByteOrder::big);
        return true;
      case JpegMarker::adobe:  // Its twelfth byte is 1 for YCbCr.
        return jpeg_.shape.channels == 1 || segment.data.size() < 12 || segment.data[11] == 1;
      case JpegMarker::start_of_scan:
        return take_scan_header(segment.data);
      default:
        return segment.marker == JpegMarker::baseline_frame || segment.marker == JpegMarker::comment ||
               (static_cast<int>(segment.marker) & 0xf0) == static_cast<int>(JpegMarker::jfif);
    }
  }

  bool take_huffman_tables(ByteView data) {
    while (data.size() >= 17) {
      const ByteView counts = data.subspan(1, 16);
      const std::size_t symbols = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
      if ((data[0] & ~0x11) != 0 || symbols > 256 || data.size() < 17 + symbols) return false;
      const bool is_ac = data[0] > 1;
      const JpegHuffmanTable table = {counts, data.subspan(17, symbols)};
      bool is_valid = true;
      table.for_each_code([&](int symbol, std::uint32_t code, int length) {
        // The code of all ones is reserved.
        if (code + 1 >= 1U << length || (!is_ac && symbol > 15)) is_valid = false;
      });
      if (!is_valid) return false;
      (is_ac ? jpeg_.ac_tables : jpeg_.dc_tables)[data[0] & 1] = table;
      data = data.subspan(17 + symbols);
    }
    return data.empty();
  }

  bool take_quantization_tables(ByteView data) {
    for (; data.size() >= 65 && data[0] < quantization_.size(); data = data.subspan(65))
      quantization_[data[0]] = data.subspan(1, 64);
    return data.empty();
  }

  bool take_scan_header(ByteView data) {
    const std::size_t count = headers_.components.size();
    if (data.size() != 4 + 2 * count || data[0] != count) return false;
    for (std::size_t i = 0; i < count; ++i) {
      const JpegComponent& stated = headers_.components[i];
      const std::uint8_t tables = data[2 + 2 * i];
      if (data[1 + 2 * i] != stated.id || (tables & ~0x11) != 0 || stated.quantization_table > 3)
        return false;
      BaselineJpeg::Component& component = jpeg_.components[i];
      component = {quantization_[stated.quantization_table], tables >> 4, tables & 1};
      if (component.quantization.empty() || jpeg_.dc_tables[component.dc_table].counts.empty() ||
          jpeg_.ac_tables[component.ac_table].counts.empty())
        return false;
    }
    return load_number(&data[1 + 2 * count], 3, ByteOrder::big) == 0x003f00;  // Every coefficient, in full.
  }

  const JpegHeaders& headers_;
  BaselineJpeg jpeg_;
  std::array<ByteView, 4> quantization_;
};

}  // namespace

std::optional<BaselineJpeg> as_baseline_jpeg(const JpegHeaders& headers) {
  return BaselineReader(headers).read();
}

}  // namespace pipeline
