#pragma once

#include "cuda/codecs/jpeg/scan_pieces.h"

// Reads Huffman codes from any point of a scan. It takes every run of bits, since the point may be a guess.
namespace pipeline::device_jpeg {

// A count of blocks, above a sum of DC differences for each component. Tallies add and subtract as plain
// numbers: fields borrow from each other on the way, and are right again when each sum is back in range.
using Tally = std::uint64_t;
inline constexpr int kDcFieldBits = 13;
inline constexpr int kBlocksField = 3 * kDcFieldBits;
// Lifts each sum to the middle of its field, where it can be read.
inline constexpr Tally kDcBias = (1 + (1 << kDcFieldBits) + (Tally{1} << 2 * kDcFieldBits))
                                 << (kDcFieldBits - 1);

// Where a reader stands as it passes from one piece to the next.
enum class Border : std::uint32_t { start_of_interval = 0 };

struct Cursor {
  static PIPELINE_HD Cursor at(Border border, std::uint32_t piece_begin) {
    const auto packed = static_cast<std::uint32_t>(border);
    return {piece_begin + (packed >> 9), packed >> 6 & 7, packed & 63};
  }

  PIPELINE_HD Border border(std::uint32_t piece_end) const {
    return static_cast<Border>((bit - piece_end) << 9 | block_in_unit << 6 | coefficient);
  }

  std::uint32_t bit = 0;
  std::uint32_t block_in_unit = 0;
  std::uint32_t coefficient = 0;
  std::uint32_t blocks = 0;  // That have ended.
  Tally dc_sums = 0;
};

// What comes of reading a piece from one entry.
struct alignas(16) Passage {
  Border entry;
  Border exit;
  Tally tally;
};

// For reading without keeping any coefficients.
struct Skim {
  PIPELINE_HD bool has_room(const Cursor& /*cursor*/) const { return true; }
  PIPELINE_HD void take(const Cursor& /*cursor*/, Symbol /*symbol*/, int /*value*/, int /*component*/) const {
  }
};

// In shared memory: the lookups, and the codes of kPieces pieces with kBytesBefore before them.
template <std::uint32_t kPieces, std::uint32_t kBytesBefore = 0>
class PieceReader {
 public:
  // A phase for all of a block's threads.
  template <int kThreads>
  PIPELINE_HD void load(const Scan& scan, std::uint32_t first_piece, int thread) {
    const std::uint32_t begin = scan.pieces[first_piece].begin / 8;
    const std::uint32_t end = scan.pieces[std::min(first_piece + kPieces, scan.piece_count)].begin / 8;
    const std::uint32_t first_byte = (begin > kBytesBefore ? begin - kBytesBefore : 0) / 16 * 16;
    if (thread == 0) first_word_ = first_byte / 4;
    for (std::uint32_t at = 16 * thread; at < sizeof lookups_; at += 16 * kThreads)
      store_words(reinterpret_cast<std::byte*>(&lookups_) + at, load_words<4>(scan.lookups + at));
    for (std::uint32_t at = 16 * thread; first_byte + at + 16 <= end + kReadAheadBytes; at += 16 * kThreads) {
      Words<4> words = load_words<4>(scan.codes + first_byte + at);
      PIPELINE_UNROLL
      for (std::uint32_t& word : words.at) word = swap_bytes(word);
      store_words(&words_[at / 4], words);
    }
  }

  // Reads the symbols that begin before `end`. The sink sees the cursor just past each one's coefficient.
  template <typename Sink>
  PIPELINE_HD void read(const Scan& scan, Cursor& cursor, std::uint32_t end, Sink&& sink) const {
    // One word more than a symbol needs, so that no symbol waits for a load.
    std::uint32_t index = cursor.bit / 32 - first_word_;
    std::uint32_t first = words_[index];
    std::uint32_t second = words_[++index];
    std::uint32_t third = words_[++index];
    while (cursor.bit < end && sink.has_room(cursor)) {
      const std::uint32_t window = bits_from(first, second, cursor.bit);
      const std::uint32_t role = scan.roles >> 4 * cursor.block_in_unit;
      const bool is_dc = cursor.coefficient == 0;
      const Symbol symbol = lookups_[is_dc ? role & 1 : 2 + (role >> 1 & 1)].find(window);
      if (cursor.bit % 32 + symbol.bits() >= 32) {
        first = second;
        second = third;
        third = words_[++index];
      }
      cursor.bit += symbol.bits();
      cursor.coefficient += symbol.advance();
      const int component = static_cast<int>(role >> 2 & 3);
      const int value = symbol.value(window);
      cursor.dc_sums += static_cast<Tally>(is_dc ? value : 0) << kDcFieldBits * component;
      sink.take(cursor, symbol, value, component);
      if (cursor.coefficient >= kBlockSamples) {
        cursor.coefficient = 0;
        cursor.block_in_unit = cursor.block_in_unit + 1 == scan.unit_blocks ? 0 : cursor.block_in_unit + 1;
        ++cursor.blocks;
      }
    }
  }

  PIPELINE_HD Passage pass_through(const Scan& scan, std::uint32_t piece, Border entry) const {
    const std::uint32_t end = scan.pieces[piece + 1].begin;
    Cursor cursor = Cursor::at(entry, scan.pieces[piece].begin);
    read(scan, cursor, end, Skim());
    return {entry, cursor.border(end), cursor.dc_sums + (Tally{cursor.blocks} << kBlocksField)};
  }

 private:
  HuffmanLookups lookups_;
  std::array<std::uint32_t, (kBytesBefore + kPieces * kPieceBytes + kReadAheadBytes + 16) / 4> words_;
  std::uint32_t first_word_;
};

}  // namespace pipeline::device_jpeg
