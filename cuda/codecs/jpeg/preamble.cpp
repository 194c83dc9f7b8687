#include "cuda/codecs/jpeg/preamble.h"

#include "runner/formats/deflate/huffman_lengths.h"
#include "runner/formats/jpeg/jpeg_baseline.h"
#include "runner/frame/buffers.h"

namespace pipeline::device_jpeg {
namespace {

constexpr int kLongestCode = 16;

int index_of(int symbol, bool is_ac) {
  return is_ac ? ComponentTables::ac_index(symbol >> 4, symbol & 15) : ComponentTables::dc_index(symbol);
}

ComponentTables tables_of(const BaselineJpeg& jpeg, const BaselineJpeg::Component& component) {
  ComponentTables tables{};
  std::ranges::transform(component.quantization, tables.quantizers.begin(), Quantizer::of);
  for (const bool is_ac : {false, true}) {
    const JpegHuffmanTable& table =
        is_ac ? jpeg.ac_tables[component.ac_table] : jpeg.dc_tables[component.dc_table];
    table.for_each_code([&](int symbol, std::uint32_t code, int length) {
      tables.codes.at(index_of(symbol, is_ac)) = code << ComponentTables::kLengthBits | length;
    });
  }
  return tables;
}

// As a segment of Huffman tables has it.
void append_table(Bytes& segment, const SymbolWords& counts, int number, bool is_ac) {
  // No code may be all ones, so one more symbol takes a code that then goes unused.
  std::vector<std::uint64_t> weights(is_ac ? 257 : ComponentTables::kDcSymbols + 1);
  weights.back() = 1;
  const int symbols = static_cast<int>(weights.size()) - 1;
  for (int symbol = 0; symbol < symbols; ++symbol) {
    if (!is_ac || (symbol & 15) <= ComponentTables::kMostAcBits)
      weights[symbol] = counts[index_of(symbol, is_ac)];
  }
  std::vector<std::uint8_t> lengths = huffman_lengths(weights, kLongestCode);
  lengths.pop_back();

  segment.push_back((is_ac ? 16 : 0) + number);
  for (int length = 1; length <= kLongestCode; ++length)
    segment.push_back(std::ranges::count(lengths, length));
  for (int length = 1; length <= kLongestCode; ++length) {
    for (int symbol = 0; symbol < symbols; ++symbol) {
      if (lengths[symbol] == length) segment.push_back(symbol);
    }
  }
}

void append_segment(Bytes& file, JpegMarker marker, ByteView data) {
  const std::size_t length = data.size() + 2;
  file.insert(file.end(), {0xff, static_cast<std::uint8_t>(marker), static_cast<std::uint8_t>(length >> 8),
                           static_cast<std::uint8_t>(length)});
  append(file, data);
}

}  // namespace

Preamble::Preamble(Bytes file) : bytes_(std::move(file)) {
  const JpegHeaders headers = read_jpeg_headers(bytes_).value();
  const BaselineJpeg jpeg = as_baseline_jpeg(headers).value();
  for (int i = 0; i < std::min(jpeg.shape.channels, 2); ++i) tables_[i] = tables_of(jpeg, jpeg.components[i]);
  const auto frame = std::ranges::find(headers.segments, JpegMarker::baseline_frame, &JpegSegment::marker);
  height_offset_ = frame->data.data() + 1 - bytes_.data();
  bytes_.resize(headers.scan_offset);
}

const Preamble& Preamble::standard(int channels, const JpegSettings& settings, HostPool& pool) {
  thread_local std::pair<int, JpegSettings> last_asked;
  thread_local std::optional<Preamble> last;
  if (!last || last_asked != std::pair(channels, settings)) {
    const Picture pixel = allocate_picture({{1, 1, channels}, PixelType::uint8}, pool);
    std::memset(pixel.bytes.data(), 0, pixel.bytes.size());
    last = Preamble(encode_jpeg(pixel, settings, false));
    last_asked = {channels, settings};
  }
  return *last;
}

Preamble Preamble::fitted_to(std::span<const SymbolWords> counts) const {
  Bytes tables;
  for (int number = 0; number < std::ssize(counts); ++number) {
    for (const bool is_ac : {false, true}) append_table(tables, counts[number], number, is_ac);
  }
  const JpegHeaders headers = read_jpeg_headers(bytes_).value();
  Bytes file(bytes_.begin(), bytes_.begin() + 2);
  for (const JpegSegment& segment : headers.segments) {
    if (segment.marker == JpegMarker::start_of_scan) append_segment(file, JpegMarker::huffman_tables, tables);
    if (segment.marker != JpegMarker::huffman_tables) append_segment(file, segment.marker, segment.data);
  }
  return Preamble(std::move(file));
}

std::uint64_t Preamble::likely_scan_bytes(std::span<const SymbolWords> counts) const {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (int index = 0; index < std::ssize(counts[i]); ++index) {
      const std::uint64_t length = tables_[i].codes[index] % (1 << ComponentTables::kLengthBits);
      bits += counts[i][index] * (length + ComponentTables::value_bits_at(index));
    }
  }
  return bits / 8 + bits / 256 + 64;
}

Picture Preamble::file_around(ByteView scan, const ImageFormat& format, HostPool& pool) const {
  Picture file = {format, Encoding::jpeg, pool.allocate(bytes_.size() + scan.size() + 2)};
  std::uint8_t* start = data_of(file.bytes);
  std::uint8_t* end = std::ranges::copy(scan, std::ranges::copy(bytes_, start).out).out;
  store_number(start + height_offset_, 2, ByteOrder::big, format.shape.height);
  store_number(start + height_offset_ + 2, 2, ByteOrder::big, format.shape.width);
  store_number(end, 2, ByteOrder::big, 0xff00 | static_cast<int>(JpegMarker::end_of_image));
  return file;
}

}  // namespace pipeline::device_jpeg
