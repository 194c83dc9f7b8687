#pragma once

#include "cuda/codecs/jpeg/layout.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/jpeg/jpeg_baseline.h"

// The encoder's headers and tables are those of a one-pixel file from the host's encoder, so the two agree.
namespace pipeline::device_jpeg {

// Divides eight times a coefficient by its step. Halves round away from zero.
struct Quantizer {
  static Quantizer of(std::uint32_t step) { return {4 * step, UINT32_MAX / (8 * step) + 1}; }

  PIPELINE_HD int operator()(int value) const {
    const std::uint32_t magnitude = (value < 0 ? -value : value) + half;
    const auto quotient = static_cast<int>(std::uint64_t{magnitude} * reciprocal >> 32);
    return value < 0 ? -quotient : quotient;
  }

  std::uint32_t half;
  std::uint32_t reciprocal;  // Exact for up to 21 bits.
};

struct ComponentTables {
  static constexpr int kAcSymbols = 11 * 16;
  static constexpr int kDcSymbols = 12;
  static constexpr int kLengthBits = 5;

  static PIPELINE_HD int ac_index(int zeros, int value_bits) { return 16 * value_bits + zeros; }
  static PIPELINE_HD int dc_index(int value_bits) { return kAcSymbols + value_bits; }

  std::array<Quantizer, kBlockSamples> quantizers;           // In zigzag order.
  std::array<std::uint32_t, kAcSymbols + kDcSymbols> codes;  // Each above its length.
};

using EncoderTables = std::array<ComponentTables, 2>;  // For luma and for chroma.

class Preamble {
 public:
  Preamble(int channels, const JpegSettings& settings, HostPool& pool)
      : channels_(channels), settings_(settings) {
    const Picture pixel = allocate_picture({{1, 1, channels}, PixelType::uint8}, pool);
    std::memset(pixel.bytes.data(), 0, pixel.bytes.size());
    bytes_ = encode_jpeg(pixel, settings, false);
    const JpegHeaders headers = read_jpeg_headers(bytes_).value();
    const BaselineJpeg jpeg = as_baseline_jpeg(headers).value();
    for (int i = 0; i < std::min(channels, 2); ++i) tables_[i] = tables_of(jpeg, jpeg.components[i]);
    const auto frame = std::ranges::find(headers.segments, JpegMarker::baseline_frame, &JpegSegment::marker);
    height_offset_ = frame->data.data() + 1 - bytes_.data();
    bytes_.resize(headers.scan_offset);
  }

  // It lasts until this thread asks for another.
  static const Preamble& cached(int channels, const JpegSettings& settings, HostPool& pool) {
    thread_local std::optional<Preamble> last;
    if (!last || last->channels_ != channels || last->settings_ != settings)
      last.emplace(channels, settings, pool);
    return *last;
  }

  const EncoderTables& tables() const { return tables_; }

  Picture file_around(ByteView scan, const ImageFormat& format, HostPool& pool) const {
    Picture file = {format, Encoding::jpeg, pool.allocate(bytes_.size() + scan.size() + 2)};
    std::uint8_t* start = data_of(file.bytes);
    std::uint8_t* end = std::ranges::copy(scan, std::ranges::copy(bytes_, start).out).out;
    store_number(start + height_offset_, 2, ByteOrder::big, format.shape.height);
    store_number(start + height_offset_ + 2, 2, ByteOrder::big, format.shape.width);
    store_number(end, 2, ByteOrder::big, 0xff00 | static_cast<int>(JpegMarker::end_of_image));
    return file;
  }

 private:
  static ComponentTables tables_of(const BaselineJpeg& jpeg, const BaselineJpeg::Component& component) {
    ComponentTables tables{};
    std::ranges::transform(component.quantization, tables.quantizers.begin(), Quantizer::of);
    jpeg.dc_tables[component.dc_table].for_each_code([&](int symbol, std::uint32_t code, int length) {
      tables.codes.at(ComponentTables::dc_index(symbol)) = code << ComponentTables::kLengthBits | length;
    });
    jpeg.ac_tables[component.ac_table].for_each_code([&](int symbol, std::uint32_t code, int length) {
      tables.codes.at(ComponentTables::ac_index(symbol >> 4, symbol & 15)) =
          code << ComponentTables::kLengthBits | length;
    });
    return tables;
  }

  int channels_;
  JpegSettings settings_;
  Bytes bytes_;  // All that comes before the scan.
  std::size_t height_offset_ = 0;
  EncoderTables tables_{};
};

}  // namespace pipeline::device_jpeg
