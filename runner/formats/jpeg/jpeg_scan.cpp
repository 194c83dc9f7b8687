#include "runner/formats/jpeg/jpeg_scan.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "runner/formats/jpeg/jpeg_codes.h"
#include "runner/formats/vector_clones.h"

namespace pipeline {
namespace {

// What one Huffman code and the value after it amount to. `bits` is 0 for a code that does not exist.
struct Step {
  std::uint8_t bits = 0;
  std::uint8_t coefficients = 0;
};

constexpr int kBlockCoefficients = 64;
// Further than any run can reach, so that an early end can be told from an overrun.
constexpr int kEndOfBlock = 128;
// No block is longer: 64 codes of 16 bits, each with a value of 11.
constexpr std::size_t kMaxBlockBytes = 216;

class StepTable {
 public:
  // `counts` gives the number of codes of each length from 1 to 16.
  bool build(bool is_ac, ByteView counts, ByteView symbols) {
    *this = {};
    std::uint32_t next = 0;  // The next code, at the top of 16 bits.
    for (int length = 1; length <= 16; ++length) {
      const std::uint32_t span = 1U << (16 - length);
      for (int i = 0; i < counts[length - 1]; ++i, next += span, symbols = symbols.subspan(1)) {
        if (next + span >= 1U << 16) return false;  // The code of all ones is reserved.
        const Step step = step_for(is_ac, length, symbols.front());
        if (length <= kShortBits) {
          std::fill_n(&short_codes_[next >> (16 - kShortBits)], span >> (16 - kShortBits), step);
          std::fill_n(&code_bits_[next >> (16 - kShortBits)], span >> (16 - kShortBits), length);
        } else {
          if (long_codes_.empty()) first_long_ = next;
          long_codes_.insert(long_codes_.end(), span, step);
        }
      }
    }
    if (is_ac) build_strides();
    return is_built_ = true;
  }

  bool is_built() const { return is_built_; }

  // The next bits are at the top of `window`.
  Step find(std::uint64_t window) const {
    const Step step = short_codes_[window >> (64 - kShortBits)];
    if (step.bits != 0) [[likely]] {
      return step;
    }
    const std::uint64_t index = (window >> 48) - first_long_;
    return index < long_codes_.size() ? long_codes_[index] : Step{};
  }

  // As many steps as the next bits show, up to the end of a block. One that cannot be taken has no bits, and
  // more coefficients than any block.
  Step find_stride(std::uint64_t window) const { return strides_[window >> (64 - kShortBits)]; }

 private:
  static constexpr int kShortBits = 12;

  void build_strides() {
    for (std::size_t start = 0; start < strides_.size(); ++start) {
      Step stride;
      while (stride.bits < kShortBits && stride.coefficients < kBlockCoefficients) {
        const std::size_t rest = (start << stride.bits) % strides_.size();
        const Step step = short_codes_[rest];
        // A code must lie within the known bits, though its value need not.
        if (step.bits == 0 || code_bits_[rest] > kShortBits - stride.bits) break;
        stride.bits += step.bits;
        stride.coefficients += step.coefficients;
      }
      strides_[start] = stride.bits == 0 ? Step{0, kBlockCoefficients} : stride;
    }
  }

  static Step step_for(bool is_ac, int length, int symbol) {
    const int value_bits = is_ac ? symbol & 15 : symbol;
    const bool ends_block = is_ac && symbol == 0;
    if (value_bits > (is_ac ? 10 : 11) || (is_ac && value_bits == 0 && !ends_block && symbol != 0xf0))
      return {};
    return {static_cast<std::uint8_t>(length + value_bits),
            static_cast<std::uint8_t>(ends_block ? kEndOfBlock : (symbol >> 4) + 1)};
  }

  std::array<Step, 1 << kShortBits> short_codes_{};
  std::array<std::uint8_t, 1 << kShortBits> code_bits_{};
  std::array<Step, 1 << kShortBits> strides_{};
  std::vector<Step> long_codes_;
  std::uint32_t first_long_ = 0;
  bool is_built_ = false;
};

struct BlockTables {
  const StepTable* dc;
  const StepTable* ac;
};

struct Scan {
  std::array<std::array<StepTable, 2>, 2> tables;  // By class, then number.
  std::array<bool, 4> has_quantization{};
  std::vector<BlockTables> unit;  // One for each block of a coded unit.
  std::size_t restart_interval = 0;
};

bool read_huffman_tables(ByteView data, Scan& scan) {
  while (data.size() >= 17) {
    const ByteView counts = data.subspan(1, 16);
    const std::size_t symbols = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    if ((data[0] & ~0x11) != 0 || symbols > 256 || data.size() < 17 + symbols) return false;
    if (!scan.tables[data[0] >> 4][data[0] & 1].build(data[0] > 1, counts, data.subspan(17, symbols)))
      return false;
    data = data.subspan(17 + symbols);
  }
  return data.empty();
}

bool read_quantization_tables(ByteView data, Scan& scan) {
  for (; data.size() >= 65 && data[0] < 4; data = data.subspan(65)) scan.has_quantization[data[0]] = true;
  return data.empty();
}

bool read_scan_header(ByteView data, const JpegHeaders& headers, Scan& scan) {
  const std::size_t count = headers.components.size();
  if (data.size() != 4 + 2 * count || data[0] != count) return false;
  for (std::size_t i = 0; i < count; ++i) {
    const JpegComponent& component = headers.components[i];
    const std::uint8_t tables = data[2 + 2 * i];
    // Other identifiers may mean RGB.
    if (component.id != static_cast<int>(i) + 1 || data[1 + 2 * i] != component.id || (tables & ~0x11) != 0)
      return false;
    const BlockTables block = {&scan.tables[0][tables >> 4], &scan.tables[1][tables & 1]};
    if (!block.dc->is_built() || !block.ac->is_built()) return false;
    if (component.quantization_table > 3 || !scan.has_quantization[component.quantization_table])
      return false;
    scan.unit.insert(scan.unit.end(), static_cast<std::size_t>(component.blocks.x) * component.blocks.y,
                     block);
  }
  return load_number(&data[1 + 2 * count], 3, ByteOrder::big) == 0x003f00;  // Every coefficient, in full.
}

bool read_segment(const JpegSegment& segment, const JpegHeaders& headers, Scan& scan) {
  switch (segment.marker) {
    case JpegMarker::huffman_tables:
      return read_huffman_tables(segment.data, scan);
    case JpegMarker::quantization_tables:
      return read_quantization_tables(segment.data, scan);
    case JpegMarker::restart_interval:
      if (segment.data.size() != 2) return false;
      scan.restart_interval = load_number(segment.data.data(), 2, ByteOrder::big);
      return true;
    case JpegMarker::adobe:  // Its twelfth byte is 1 for YCbCr.
      return headers.components.size() == 1 || segment.data.size() < 12 || segment.data[11] == 1;
    case JpegMarker::start_of_scan:
      return read_scan_header(segment.data, headers, scan);
    default:
      return segment.marker == JpegMarker::baseline_frame || segment.marker == JpegMarker::comment ||
             (static_cast<int>(segment.marker) & 0xf0) == 0xe0;
  }
}

// Moves `bit` past one block, or returns false.
PIPELINE_HD bool skip_block(const std::uint8_t* codes, const BlockTables& tables, std::size_t& bit) {
  std::uint64_t window = window_at(codes, bit);
  Step step = tables.dc->find(window);
  for (unsigned coefficients = 1; step.bits != 0;) {
    // The next look-up needs only bits that are already in hand, so it does not wait for this load.
    const std::uint64_t ahead = window << step.bits;
    bit += step.bits;
    window = window_at(codes, bit);
    if (coefficients >= kBlockCoefficients)
      return coefficients == kBlockCoefficients || coefficients > kEndOfBlock;
    step = tables.ac->find_stride(ahead);
    // A block that fills up has no code to end it, so a stride could run on into the next.
    if (coefficients + step.coefficients % kEndOfBlock >= kBlockCoefficients) [[unlikely]] {
      step = tables.ac->find(ahead);
    }
    coefficients += step.coefficients;
  }
  return false;
}

// `codes` may be read for a block past `bytes`.
PIPELINE_CODEC_CLONES bool holds_exactly(const std::uint8_t* codes, std::size_t bytes, const Scan& scan,
                                         std::size_t units) {
  std::size_t bit = 0;
  for (std::size_t unit = 0; unit < units; ++unit) {
    for (const BlockTables& block : scan.unit) {
      if (!skip_block(codes, block, bit) || bit > 8 * bytes) return false;
    }
  }
  return (bit + 7) / 8 == bytes;
}

}  // namespace

bool is_sound_baseline_jpeg(ByteView file, const JpegHeaders& headers) {
  if (!headers.is_tidy || headers.frame != JpegMarker::baseline_frame || headers.precision != 8) return false;
  const Subsampling luma = headers.components.front().blocks;
  const bool is_grey = headers.components.size() == 1 && luma == Subsampling{1, 1};
  if (!is_grey && !headers.common_subsampling()) return false;
  Scan scan;
  for (const JpegSegment& segment : headers.segments) {
    if (!read_segment(segment, headers, scan)) return false;
  }

  const auto units_in = [](int pixels, int blocks) -> std::size_t {
    return (pixels + 8 * blocks - 1) / (8 * blocks);
  };
  std::size_t units_left = units_in(headers.width, luma.x) * units_in(headers.height, luma.y);
  ByteView rest = file.subspan(headers.scan_offset);
  Bytes codes;
  codes.reserve(rest.size() + kMaxBlockBytes + 8);
  for (int restart = 0; units_left > 0; restart = (restart + 1) % 8) {
    const std::size_t units =
        scan.restart_interval == 0 ? units_left : std::min(units_left, scan.restart_interval);
    units_left -= units;
    const int expected = units_left == 0 ? static_cast<int>(JpegMarker::end_of_image)
                                         : static_cast<int>(JpegMarker::first_restart) + restart;
    if (take_codes(rest, codes) != expected) return false;
    const std::size_t bytes = codes.size();
    codes.resize(bytes + kMaxBlockBytes + 8);
    if (!holds_exactly(codes.data(), bytes, scan, units)) return false;
  }
  return true;
}

}  // namespace pipeline
