#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cuda/codecs/jpeg/huffman_lookup.h"

// The host's share of decoding: it drops a scan's markers and stuffed zeros, and cuts the rest into pieces.
namespace pipeline::device_jpeg {

// An odd number of words, so that threads start in different banks of shared memory.
inline constexpr std::uint32_t kPieceBytes = 68;
// A reader may load this far past the end of a piece.
inline constexpr std::uint32_t kReadAheadBytes = 32;

// One thread's share of a restart interval. A symbol belongs to the piece in which it begins.
struct Piece {
  std::uint32_t begin;           // In bits. The piece ends where the next begins.
  std::uint32_t interval;        // Its number.
  std::uint32_t interval_start;  // The first piece of that.
};

// A scan as the kernels see it.
struct Scan {
  // Four bits for each block of a unit: its DC table, its AC table, and two for its component.
  static std::uint32_t roles_in(const BaselineJpeg& jpeg, const Layout& layout) {
    std::uint32_t roles = 0;
    for (int block = 0; block < layout.unit_blocks(); ++block) {
      const int index = layout.component_of(block);
      const BaselineJpeg::Component& component = jpeg.components[index];
      roles |= (component.dc_table | component.ac_table << 1 | index << 2) << 4 * block;
    }
    return roles;
  }

  const std::byte* lookups;
  const std::byte* codes;
  const Piece* pieces;  // And one more, which begins at the end.
  std::uint32_t piece_count;
  std::uint32_t roles;
  std::uint32_t unit_blocks;
  std::uint32_t interval_blocks;
  std::uint32_t blocks;
};

// The lookups, the codes and the pieces in one run of bytes, for one transfer.
class PackedScan {
 public:
  // `rest` is the file after its headers. Gives nothing unless each interval ends with the marker it should.
  static std::optional<PackedScan> pack(const BaselineJpeg& jpeg, const Layout& layout, ByteView rest) {
    constexpr std::size_t kMaxBytes = std::size_t{1} << 28;  // So that bits can be counted in a word.
    // A block takes at least two bits, so a small file cannot ask for much memory.
    if (rest.size() > kMaxBytes || layout.blocks() > std::min<std::size_t>(kMaxBlocks, 4 * rest.size()))
      return std::nullopt;
    const std::uint32_t interval_units = jpeg.restart_interval == 0 ? layout.units() : jpeg.restart_interval;
    const std::uint32_t intervals = divide_up(layout.units(), interval_units);
    const std::size_t max_pieces = rest.size() / kPieceBytes + intervals + 1;

    PackedScan packed;
    packed.bytes_ = std::make_unique_for_overwrite<std::byte[]>(total_bytes(rest.size(), max_pieces));
    new (packed.bytes_.get()) HuffmanLookups(lookups_for(jpeg));
    std::vector<Piece> pieces;
    pieces.reserve(max_pieces);
    for (std::uint32_t interval = 0; interval < intervals; ++interval) {
      const std::uint32_t begin = packed.code_bytes_;
      const int marker = interval + 1 == intervals
                             ? static_cast<int>(JpegMarker::end_of_image)
                             : static_cast<int>(JpegMarker::first_restart) + interval % 8;
      if (packed.take_interval(rest) != marker || packed.code_bytes_ == begin) return std::nullopt;
      const auto start = static_cast<std::uint32_t>(pieces.size());
      for (std::uint32_t at = begin; at < packed.code_bytes_; at += kPieceBytes)
        pieces.push_back({8 * at, interval, start});
    }
    packed.scan_ = {.piece_count = static_cast<std::uint32_t>(pieces.size()),
                    .roles = Scan::roles_in(jpeg, layout),
                    .unit_blocks = static_cast<std::uint32_t>(layout.unit_blocks()),
                    .interval_blocks = interval_units * layout.unit_blocks(),
                    .blocks = layout.blocks()};
    pieces.push_back({8 * packed.code_bytes_, intervals, packed.scan_.piece_count});
    std::fill(packed.end_of_codes(), packed.bytes_.get() + packed.bytes().size(), std::byte{0});
    std::memcpy(packed.bytes_.get() + pieces_offset(packed.code_bytes_), pieces.data(),
                pieces.size() * sizeof(Piece));
    return packed;
  }

  // Their count divides by 16, so that another scan can follow.
  std::span<const std::byte> bytes() const {
    return {bytes_.get(), total_bytes(code_bytes_, scan_.piece_count + 1)};
  }

  // `copy` holds bytes().
  Scan scan_at(const std::byte* copy) const {
    Scan scan = scan_;
    scan.lookups = copy;
    scan.codes = copy + sizeof(HuffmanLookups);
    scan.pieces = reinterpret_cast<const Piece*>(copy + pieces_offset(code_bytes_));
    return scan;
  }

 private:
  static std::size_t pieces_offset(std::size_t code_bytes) {
    return sizeof(HuffmanLookups) + divide_up(code_bytes + kReadAheadBytes, 16) * 16;
  }

  static std::size_t total_bytes(std::size_t code_bytes, std::size_t pieces) {
    return pieces_offset(code_bytes) + divide_up(pieces * sizeof(Piece), 16) * 16;
  }

  std::byte* end_of_codes() const { return bytes_.get() + sizeof(HuffmanLookups) + code_bytes_; }

  // Copies `rest` up to the next marker, and returns that, or 0 at the end of the file.
  int take_interval(ByteView& rest) {
    while (rest.size() >= 2) {
      const auto* found = static_cast<const std::uint8_t*>(std::memchr(rest.data(), 0xff, rest.size() - 1));
      if (found == nullptr) break;
      const std::size_t before = found - rest.data();
      std::memcpy(end_of_codes(), rest.data(), before + 1);
      code_bytes_ += found[1] == 0 ? before + 1 : before;
      rest = rest.subspan(before + 2);
      if (found[1] != 0) return found[1];
    }
    return 0;
  }

  std::unique_ptr<std::byte[]> bytes_;
  std::uint32_t code_bytes_ = 0;
  Scan scan_{};
};

}  // namespace pipeline::device_jpeg
