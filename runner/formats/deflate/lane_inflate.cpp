// A Huffman decoder waits for each look-up before it can start the next, and leaves most of a core idle. So
// several lanes decode one block by turns, from evenly spaced bits. A lane that starts within a code reads
// nonsense at first, but soon falls into step with the true codes. Its result counts from there.

#include "runner/formats/deflate/lane_inflate.h"

#include <libdeflate.h>

#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "runner/formats/deflate/block_code.h"
#include "runner/formats/deflate/fast_deflate.h"
#include "runner/formats/vector_clones.h"

namespace pipeline {
namespace inflating {
namespace {

constexpr std::size_t kLanesInBlock = 5;
constexpr std::size_t kShortestLane = 1024;  // In bits.
constexpr std::size_t kLongestLane = 32768;
constexpr std::size_t kLookUps = 4;  // In one turn.
// A turn starts before the lane's limit, and loads no further than this past it.
constexpr std::size_t kTurnBits = 128;

struct Lane {
  struct Copy {
    std::uint32_t literals_before;
    std::uint16_t length;
    std::uint16_t distance;
  };

  std::size_t bit = 0;
  std::size_t limit = 0;
  std::uint8_t* next_literal = nullptr;
  std::size_t start = 0;
  std::vector<Copy> copies;
  Bytes literals = Bytes(kLongestLane + kTurnBits);

  void begin(std::size_t first_bit, std::size_t bits) {
    start = bit = first_bit;
    limit = first_bit + bits;
    next_literal = literals.data();
    copies.clear();
  }
  std::uint32_t literal_count() const { return next_literal - literals.data(); }
};

using Lanes = std::array<Lane, kLanesInBlock>;

// At least 57 bits.
PIPELINE_HD std::uint64_t bits_at(const std::uint8_t* stream, std::size_t bit) {
  return fast_deflate::load_word(stream + bit / 8) >> bit % 8;
}

// Returns whether the lane goes on.
PIPELINE_HD bool take_turn(Lane& lane, const std::uint8_t* stream, const BlockCode& code) {
  std::size_t bit = lane.bit;
  std::uint8_t* const out = lane.next_literal;
  std::uint64_t bits = bits_at(stream, bit);
  std::array<std::size_t, kLookUps> lengths{};
  PIPELINE_UNROLL
  for (std::size_t i = 0; i < kLookUps; ++i) {
    lengths[i] = code.literal_length(bits);
    out[i] = code.literal(bits);
    bits >>= lengths[i];
    bit += lengths[i];
  }
  lane.bit = bit;
  lane.next_literal = out + kLookUps;
  // A look-up that takes no bits is repeated by those after it, so it is enough to test the last.
  if (lengths.back() != 0) [[likely]]
    return bit < lane.limit;

  PIPELINE_UNROLL
  for (const std::size_t length : lengths) lane.next_literal -= length == 0 ? 1 : 0;
  const Token token = code.read(bits_at(stream, lane.bit));
  if (token.is_literal()) {
    *lane.next_literal++ = token.symbol;
  } else if (token.is_copy()) {
    lane.copies.push_back({lane.literal_count(), static_cast<std::uint16_t>(token.length),
                           static_cast<std::uint16_t>(token.distance)});
  } else {
    return false;
  }
  lane.bit += token.bits;
  return lane.bit < lane.limit;
}

PIPELINE_CODEC_CLONES void run_lanes(Lanes& lanes, const std::uint8_t* stream, const BlockCode& code) {
  std::array<bool, kLanesInBlock> has_ended{};
  for (std::size_t running = lanes.size(); running > 0;) {
    PIPELINE_UNROLL
    for (std::size_t i = 0; i < kLanesInBlock; ++i) {
      if (has_ended[i] || take_turn(lanes[i], stream, code)) continue;
      has_ended[i] = true;
      --running;
    }
  }
}

class LaneInflater {
 public:
  LaneInflater(ByteView stream, std::size_t first_bit, std::span<std::uint8_t> data)
      : stream_(stream), data_(data), bit_(first_bit) {}

  // The byte after the last block, if the blocks fill the data.
  std::optional<std::size_t> run() {
    for (std::size_t cost = 0; bit_ / 8 < stream_.size() && cost < filled_ + kGraceBytes;
         cost += kBytesForBlock) {
      const std::uint64_t head = window(bit_);
      const auto type = static_cast<BlockType>(head >> 1 & 3);
      if (!(type == BlockType::stored ? take_stored_block() : take_coded_block(type))) break;
      if (head % 2 == 1) return filled_ == data_.size() ? std::optional((bit_ + 7) / 8) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  enum class Progress : std::uint8_t { going, block_ended, given_up };

  // How many bytes of literals make up for the time that one of these loses.
  static constexpr std::size_t kBytesForRun = 28;
  static constexpr std::size_t kBytesForCopy = 128;
  static constexpr std::size_t kBytesForBlock = 4096;
  // A stream is not judged by its first few rows.
  static constexpr std::size_t kGraceBytes = 16384;

  // libdeflate is faster at these, so a stream that starts with many is left to it.
  bool has_many_copies() const { return filled_ <= data_.size() / 4 && copy_cost_ >= filled_ + kGraceBytes; }

  // Zeros follow the stream.
  std::uint64_t window(std::size_t bit) const {
    if (bit / 8 + sizeof(std::uint64_t) <= stream_.size()) return bits_at(stream_.data(), bit);
    std::uint64_t word = 0;
    if (bit / 8 < stream_.size()) std::memcpy(&word, &stream_[bit / 8], stream_.size() - bit / 8);
    return word >> bit % 8;
  }

  bool put_literals(ByteView literals) {
    if (literals.size() > data_.size() - filled_) return false;
    std::ranges::copy(literals, data_.data() + filled_);
    filled_ += literals.size();
    return true;
  }

  bool put_copy(std::size_t length, std::size_t distance) {
    if (distance > filled_ || length > data_.size() - filled_) return false;
    std::uint8_t* const out = data_.data() + filled_;
    if (distance == 1) {
      std::memset(out, out[-1], length);
    } else {
      for (std::uint8_t* at = out; at < out + length; ++at) *at = *(at - distance);
    }
    filled_ += length;
    copy_cost_ += distance == 1 ? kBytesForRun : kBytesForCopy;
    return true;
  }

  Progress take_token(const BlockCode& code) {
    const Token token = code.read(window(bit_));
    bit_ += token.bits;
    if (token.is_literal() && filled_ < data_.size()) {
      data_[filled_++] = token.symbol;
      return Progress::going;
    }
    if (token.is_copy() && put_copy(token.length, token.distance)) return Progress::going;
    return token.symbol == kEndOfBlock ? Progress::block_ended : Progress::given_up;
  }

  // Reads on until it meets the start of one of the lane's codes, and takes the lane's result from there.
  Progress join(const Lane& lane, const BlockCode& code) {
    std::size_t literal = 0;
    std::size_t copy = 0;
    for (std::size_t lane_bit = lane.start; lane_bit != bit_;) {
      if (lane_bit == lane.bit) return Progress::going;
      if (lane_bit < bit_) {
        const Token token = code.read(window(lane_bit));
        lane_bit += token.bits;
        ++(token.is_literal() ? literal : copy);
      } else if (const Progress progress = take_token(code); progress != Progress::going) {
        return progress;
      }
    }
    const auto put_literals_up_to = [&](std::size_t end) {
      const std::size_t first = std::exchange(literal, end);
      return put_literals(ByteView(lane.literals).subspan(first, end - first));
    };
    for (const Lane::Copy& each : std::span(lane.copies).subspan(copy)) {
      if (!put_literals_up_to(each.literals_before) || !put_copy(each.length, each.distance))
        return Progress::given_up;
    }
    bit_ = lane.bit;
    return put_literals_up_to(lane.literal_count()) && !has_many_copies() ? Progress::going
                                                                          : Progress::given_up;
  }

  // Takes about this many bits, or up to the end of the block.
  Progress take_stretch(const BlockCode& code, std::size_t bits) {
    const std::size_t left = 8 * stream_.size() - std::min(8 * stream_.size(), bit_ + kTurnBits);
    if (left < kLanesInBlock * kShortestLane) return take_token(code);
    const std::size_t lane_bits =
        std::clamp(std::min(bits, left) / kLanesInBlock, kShortestLane, kLongestLane);
    thread_local Lanes lanes;
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i].begin(bit_ + i * lane_bits, lane_bits);
    run_lanes(lanes, stream_.data(), code);
    for (const Lane& lane : lanes) {
      if (const Progress progress = join(lane, code); progress != Progress::going) return progress;
    }
    // The last lane may have stopped at the end of the block.
    return take_token(code);
  }

  bool take_code_lengths(BlockType type, CodeLengths& lengths) {
    if (type == BlockType::fixed) {
      for (int symbol = 0; symbol < kSymbols; ++symbol) lengths.of[symbol] = fixed_code_length(symbol);
      bit_ += 3;
      return true;
    }
    // Each length takes at most seven bits, which leaves room for the 81 before them.
    std::array<std::uint32_t, kSymbols / 4> header{};
    const ByteView rest = stream_.subspan(bit_ / 8);
    std::memcpy(header.data(), rest.data(), std::min(sizeof header, rest.size()));
    const auto note = [&](std::uint32_t symbol, std::uint32_t length) { lengths.of[symbol] = length; };
    const std::uint32_t end = read_dynamic_header({header.data(), header.size()}, bit_ % 8, note);
    bit_ += end - bit_ % 8;
    return end != 0;
  }

  bool take_coded_block(BlockType type) {
    CodeLengths lengths{};
    if (type == BlockType::reserved || !take_code_lengths(type, lengths)) return false;
    const BlockCode code(lengths);
    // No block tells its length, but it is much like the last one's. What lanes read past the end is wasted.
    const std::size_t start = bit_;
    const std::size_t likely_end = start + last_block_bits_ + last_block_bits_ / 16;
    Progress progress = Progress::going;
    while (progress == Progress::going)
      progress = take_stretch(code, bit_ < likely_end ? likely_end - bit_ : (bit_ - start) / 4);
    last_block_bits_ = bit_ - start;
    return progress == Progress::block_ended;
  }

  bool take_stored_block() {
    const std::size_t head = (bit_ + 3 + 7) / 8;
    const std::uint64_t sizes = window(8 * head);
    const std::size_t bytes = sizes & 0xffff;
    bit_ = 8 * (head + 4 + bytes);
    return bytes == (~sizes >> 16 & 0xffff) && bit_ / 8 <= stream_.size() &&
           put_literals(stream_.subspan(head + 4, bytes));
  }

  ByteView stream_;
  std::span<std::uint8_t> data_;
  std::size_t bit_;
  std::size_t filled_ = 0;
  std::size_t copy_cost_ = 0;
  std::size_t last_block_bits_ = kLongestLane;
};

}  // namespace
}  // namespace inflating

bool inflate_in_lanes(ByteView stream, std::span<std::uint8_t> data) {
  constexpr std::size_t kHeaderBytes = 2;
  constexpr std::size_t kChecksumBytes = 4;
  constexpr std::size_t kLeastBytes = 4096;
  // A literal takes at least a bit.
  if (stream.size() < std::max(kLeastBytes, data.size() / 8)) return false;
  // Deflate, a window of at most 32 KiB, and no dictionary.
  const std::uint64_t header = load_number(stream.data(), kHeaderBytes, ByteOrder::big);
  if ((header & 0x8f20) != 0x0800 || header % 31 != 0) return false;

  const auto end = inflating::LaneInflater(stream, 8 * kHeaderBytes, data).run();
  return end && *end + kChecksumBytes <= stream.size() &&
         load_number(&stream[*end], kChecksumBytes, ByteOrder::big) ==
             libdeflate_adler32(1, data.data(), data.size());
}

}  // namespace pipeline
