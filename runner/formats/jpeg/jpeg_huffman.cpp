#include "runner/formats/jpeg/jpeg_huffman.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <utility>

// clang-format off: jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>
// clang-format on

#include "runner/formats/jpeg/jpeg_codes.h"
#include "runner/formats/jpeg/jpeg_headers.h"
#include "runner/formats/vector_clones.h"

namespace pipeline {
namespace jpeg_huffman {

constexpr unsigned kLastCoefficient = DCTSIZE2 - 1;
// A block has at most 64 codes of 16 bits with values of 15, and window_at() reads a word.
constexpr std::size_t kBlockOverrun = 256;

// Where each coefficient of the zigzag lies in its block.
constexpr auto kZigzagPlaces = [] {
  std::array<std::uint8_t, DCTSIZE2> places{};
  int count = 0;
  for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; ++diagonal) {
    for (int i = std::max(0, diagonal - 7); i <= std::min(diagonal, 7); ++i) {
      const int y = diagonal % 2 == 1 ? i : diagonal - i;
      places[count++] = y * DCTSIZE + diagonal - y;
    }
  }
  return places;
}();

// What a code and the value after it say.
struct Coefficient {
  // Two values of `advance` that are further than any run.
  static constexpr std::uint8_t kEndsBlock = 64;
  static constexpr std::uint8_t kTooLong = 255;

  std::uint8_t bits = 0;
  std::uint8_t advance = kTooLong;  // Along the zigzag.
  std::int16_t value = 0;
};

// Two coefficients, or one twice over. Neither ends the block; if the first does, `advance` is too far to
// take.
struct alignas(8) CoefficientPair {
  std::uint8_t bits = 0;
  std::uint8_t first_advance = 0;
  std::uint8_t advance = 0;  // Over both.
  std::int16_t first = 0;
  std::int16_t second = 0;
};

// The next bits are always at the top of a `window`.
class CoefficientTable {
 public:
  // libjpeg has checked the table.
  CoefficientTable(const JHUFF_TBL& table, bool is_ac) : table_(table), is_ac_(is_ac) {
    std::uint32_t next = 0;  // The next code, at the top of 16 bits.
    for (int length = 1, index = 0; length <= 16; ++length) {
      first_symbols_[length] = index - static_cast<int>(next >> (16 - length));
      for (int i = 0; i < table.bits[length]; ++i, ++index, next += 1U << (16 - length)) {
        if (length > kShortBits) continue;
        const std::uint64_t first = next >> (16 - kShortBits);
        for (std::uint64_t at = first; at < first + (1U << (kShortBits - length)); ++at) {
          const Coefficient found = read(length, table.huffval[index], at << (64 - kShortBits));
          short_codes_[at] =
              found.bits <= kShortBits ? found : Coefficient{.bits = static_cast<std::uint8_t>(length)};
        }
      }
      ends_[length] = next;
    }
    if (is_ac) build_pairs();
  }

  PIPELINE_HD const CoefficientPair& find_pair(std::uint64_t window) const {
    return pairs_[window >> (64 - kShortBits)];
  }

  PIPELINE_HD Coefficient find(std::uint64_t window) const {
    const Coefficient found = short_codes_[window >> (64 - kShortBits)];
    if (found.advance != Coefficient::kTooLong) return found;
    // Then `bits` is the length of the code alone, or 0 if even that is too long.
    int length = found.bits;
    if (length == 0) {
      for (length = kShortBits + 1; window >> 48 >= ends_[length]; ++length) {
        if (length == 16) throw FastHuffman::IrregularScan();
      }
    }
    return read(length, table_.huffval[first_symbols_[length] + static_cast<int>(window >> (64 - length))],
                window);
  }

 private:
  static constexpr int kShortBits = 11;

  PIPELINE_HD Coefficient read(int length, int symbol, std::uint64_t window) const {
    const int size = symbol & 15;
    const auto digits = static_cast<int>(window << length >> 1 >> (63 - size));
    const int all_ones = (1 << size) - 1;
    const bool ends_block = is_ac_ && size == 0 && symbol != 0xf0;
    return {static_cast<std::uint8_t>(length + size),
            static_cast<std::uint8_t>(ends_block ? Coefficient::kEndsBlock : (symbol >> 4) + 1),
            static_cast<std::int16_t>(digits - (2 * digits > all_ones ? 0 : all_ones))};
  }

  void build_pairs() {
    for (std::size_t at = 0; at < pairs_.size(); ++at) {
      const Coefficient first = short_codes_[at];
      Coefficient second = short_codes_[(at << first.bits) % pairs_.size()];
      if (first.bits + second.bits > kShortBits || first.advance + second.advance >= Coefficient::kEndsBlock)
        second = {0, 0, first.value};
      pairs_[at] = {static_cast<std::uint8_t>(first.bits + second.bits), first.advance,
                    static_cast<std::uint8_t>(first.advance + second.advance), first.value, second.value};
    }
  }

  std::array<CoefficientPair, 1 << kShortBits> pairs_;
  std::array<Coefficient, 1 << kShortBits> short_codes_;
  // By length: where its codes end, and what to add to one for the index of its symbol.
  std::array<std::uint32_t, 17> ends_{};
  std::array<int, 17> first_symbols_{};
  const JHUFF_TBL& table_;
  bool is_ac_;
};

struct ComponentCoding {
  const CoefficientTable* dc = nullptr;
  const CoefficientTable* ac = nullptr;
  int last_dc = 0;
};

// `block` holds zeros. Returns the bit after it.
PIPELINE_CODEC_CLONES std::size_t decode_block(const std::uint8_t* codes, std::size_t bit,
                                               ComponentCoding& component, JCOEF* block) {
  std::uint64_t window = window_at(codes, bit);
  const Coefficient difference = component.dc->find(window);
  component.last_dc += difference.value;
  if (!std::in_range<JCOEF>(component.last_dc)) throw FastHuffman::IrregularScan();
  block[0] = static_cast<JCOEF>(component.last_dc);

  const CoefficientTable& table = *component.ac;
  for (std::size_t index = 0, taken = difference.bits;;) {
    // The look-up needs only bits that are already in hand, so it does not wait for the load after it.
    const CoefficientPair& pair = table.find_pair(window << taken);
    bit += taken;
    window = window_at(codes, bit);
    if (const std::size_t last = index + pair.advance; last < kLastCoefficient) [[likely]] {
      // All is read before anything is stored: a load may have to wait for the addresses of earlier stores.
      taken = pair.bits;
      const std::size_t first_place = kZigzagPlaces[index + pair.first_advance];
      const std::size_t second_place = kZigzagPlaces[last];
      const JCOEF second = pair.second;
      block[first_place] = pair.first;
      block[second_place] = second;
      index = last;
      continue;
    }
    if (pair.advance == Coefficient::kEndsBlock) return bit + pair.bits;
    const Coefficient single = table.find(window);
    taken = single.bits;
    if (single.advance == Coefficient::kEndsBlock) return bit + taken;
    index += single.advance;
    if (index > kLastCoefficient) throw FastHuffman::IrregularScan();
    block[kZigzagPlaces[index]] = single.value;
    if (index == kLastCoefficient) return bit + taken;
  }
}

// How jpegint.h, which not every package installs, has begun jpeg_entropy_decoder since libjpeg 6b.
struct EntropyMethods {
  void (*start_pass)(j_decompress_ptr) = nullptr;
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*) = nullptr;
  std::array<void*, 4> later_fields{};  // Zero suits them all.
};

struct ScanDecoder : EntropyMethods {
  explicit ScanDecoder(const jpeg_decompress_struct& codec)
      : rest(codec.src->next_input_byte, codec.src->bytes_in_buffer),
        units_after(std::size_t{codec.MCUs_per_row} * codec.MCU_rows_in_scan) {
    const auto table = [this](const JHUFF_TBL* stored, bool is_ac) {
      return &tables.try_emplace(stored, *stored, is_ac).first->second;
    };
    for (int i = 0; i < codec.comps_in_scan; ++i) {
      components[i] = {table(codec.dc_huff_tbl_ptrs[codec.cur_comp_info[i]->dc_tbl_no], false),
                       table(codec.ac_huff_tbl_ptrs[codec.cur_comp_info[i]->ac_tbl_no], true)};
    }
    codes.reserve(rest.size() + kBlockOverrun);
    decode_mcu = [](j_decompress_ptr owner, JBLOCKROW* blocks) -> boolean {
      static_cast<ScanDecoder*>(reinterpret_cast<EntropyMethods*>(owner->entropy))
          ->decode_unit(*owner, blocks);
      return TRUE;
    };
  }

  // An interval runs from one restart marker to the next, or is the whole scan.
  void start_interval(std::size_t restart_interval) {
    units_left = restart_interval == 0 ? units_after : std::min(units_after, restart_interval);
    units_after -= units_left;
    const int marker = units_after == 0 ? static_cast<int>(JpegMarker::end_of_image)
                                        : static_cast<int>(JpegMarker::first_restart) + restarts++ % 8;
    if (take_codes(rest, codes) != marker) throw FastHuffman::IrregularScan();
    code_bytes = codes.size();
    codes.resize(code_bytes + kBlockOverrun);
    bit = 0;
    for (ComponentCoding& component : components) component.last_dc = 0;
  }

  void decode_unit(const jpeg_decompress_struct& codec, JBLOCKROW* blocks) {
    if (units_left == 0) start_interval(codec.restart_interval);
    for (int i = 0; i < codec.blocks_in_MCU; ++i) {
      bit = decode_block(codes.data(), bit, components[codec.MCU_membership[i]], *blocks[i]);
      if (bit > 8 * code_bytes) throw FastHuffman::IrregularScan();
    }
    if (--units_left == 0 && (bit + 7) / 8 != code_bytes) throw FastHuffman::IrregularScan();
  }

  std::map<const JHUFF_TBL*, CoefficientTable> tables;
  std::array<ComponentCoding, MAX_COMPS_IN_SCAN> components;
  ByteView rest;            // Of the file, after this interval.
  std::size_t units_after;  // This interval.
  std::size_t units_left = 0;
  int restarts = 0;
  Bytes codes;
  std::size_t code_bytes = 0;
  std::size_t bit = 0;
};

}  // namespace jpeg_huffman

bool FastHuffman::suits(jpeg_decompress_struct& codec) {
  // A lossless file has no last coefficient.
  return codec.arith_code == FALSE && jpeg_has_multiple_scans(&codec) == FALSE && codec.Ss == 0 &&
         codec.Se == DCTSIZE2 - 1;
}

FastHuffman::FastHuffman(jpeg_decompress_struct& codec)
    : scan_(std::make_unique<jpeg_huffman::ScanDecoder>(codec)) {
  codec.entropy =
      reinterpret_cast<jpeg_entropy_decoder*>(static_cast<jpeg_huffman::EntropyMethods*>(scan_.get()));
}

FastHuffman::~FastHuffman() = default;

}  // namespace pipeline
