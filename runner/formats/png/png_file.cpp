#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/png/png_chunks.h"
#include "runner/formats/png/png_rows.h"
#include "runner/formats/png/png_stream.h"
#include "runner/formats/tags/exif.h"

namespace pipeline {
namespace {

// A chunk's length and type come before its data, and its CRC after.
constexpr std::size_t kChunkHead = 8;
constexpr std::size_t kCrc = 4;

constexpr int kPalette = 3;
constexpr std::array<std::uint8_t, 5> kColorTypeByChannels = {0xff, 0, 4, 2, 6};

[[noreturn]] void throw_damaged(std::string_view cause) {
  throw IoError(fmt::format("damaged PNG: {}", cause));
}

struct ChunkHead {
  std::string type;
  std::size_t bytes = 0;
};

ChunkHead read_chunk_head(const InputFile& file, std::uint64_t offset, ByteView head) {
  if (head.size() < kChunkHead) throw_cut_off();
  ChunkHead chunk = {std::string(text_of(head.subspan(4, 4))), load_number(head.data(), 4, ByteOrder::big)};
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  if (!std::ranges::all_of(chunk.type, is_letter)) throw_damaged("a chunk has no name");
  if (offset + kChunkHead + chunk.bytes + kCrc > file.size()) throw_cut_off();
  return chunk;
}

// `rest` starts at the chunk's data.
ByteView checked_data(const ChunkHead& chunk, ByteView rest) {
  const ByteView data = rest.first(chunk.bytes);
  if (crc32_of(data, crc32_of(bytes_of(chunk.type))) !=
      load_number(&rest[chunk.bytes], kCrc, ByteOrder::big)) {
    throw_damaged(fmt::format("the checksum of its {} chunk is wrong", chunk.type));
  }
  return data;
}

class PngDecoder final : public Decoder {
 public:
  PngDecoder(const InputFile& file, const ReadOptions& options)
      : file_(file), options_(options), is_covered_(options.fast_paths) {
    for (;;) {
      const ChunkHead chunk = read_chunk_head(file, data_offset_, file.read_some(data_offset_, kChunkHead));
      const bool is_first = data_offset_ == kPngSignature.size();
      if (chunk.type == "CgBI")
        throw IoError("is a PNG in Apple's own variant for apps; revert it with Xcode's pngcrush");
      if (is_first != (chunk.type == "IHDR")) throw_damaged("its header is not its first chunk");
      if (chunk.type == "IDAT") break;
      Bytes rest(chunk.bytes + kCrc);
      file.read(data_offset_ + kChunkHead, rest.data(), rest.size());
      read_leading_chunk(chunk.type, checked_data(chunk, rest));
      data_offset_ += kChunkHead + rest.size();
    }
    orientation = exif_orientation(metadata.exif.empty() ? exif_at_end() : metadata.exif);
    if (!is_covered_) {
      general_ = open_general(file, "png", options);
      format = general_->format;
    }
  }

  Picture read(HostPool& pool) override {
    // On either route, since libpng is never asked to read as far as the last checksums.
    HostBuffer stream = gather_stream(pool);
    if (general_) return general_->read(pool);
    return decode_png_stream(view_of(stream), format, pool);
  }

  std::optional<Picture> read_encoded(HostPool& pool, Encoding encoding) override {
    if (encoding != Encoding::png_stream || general_ ||
        !suits_device_inflate(file_.size() - data_offset_, filtered_bytes(format)))
      return std::nullopt;
    return Picture{format, encoding, gather_stream(pool)};
  }

 private:
  // Some writers put it after the pixels. Walking through all the chunks would cost a read for each.
  Bytes exif_at_end() const {
    const std::uint64_t bytes = std::min<std::uint64_t>(file_.size() - data_offset_, 80 << 10);
    const Bytes tail = file_.read_some(file_.size() - bytes, bytes);
    for (std::size_t at = 4; (at = text_of(tail).find("eXIf", at)) != std::string_view::npos; ++at) {
      const std::size_t length = load_number(&tail[at - 4], 4, ByteOrder::big);
      if (at + 4 + length + kCrc > tail.size()) continue;
      const ByteView chunk = ByteView(tail).subspan(at, 4 + length);
      if (crc32_of(chunk) == load_number(&tail[at + chunk.size()], kCrc, ByteOrder::big))
        return exif_without_prefix(chunk.subspan(4));
    }
    return {};
  }

  // The output has no palette and at least 8 bits, so its background colour is spelled in those.
  void read_background(ByteView data) {
    Bytes color;
    const auto put = [&](std::uint64_t value) { append_number(color, 2, ByteOrder::big, value); };
    if (data.size() == 1 && 3U * data[0] + 3 <= palette_.size()) {
      for (std::size_t i = 0; i < 3; ++i) put(palette_[3 * data[0] + i]);
    } else if (data.size() == 2 && bits_ < 8) {
      put(load_number(data.data(), 2, ByteOrder::big) * 255 / ((1U << bits_) - 1));
    } else if (data.size() > 1) {
      append(color, data);
    }
    if (!color.empty()) read_png_chunk("bKGD", color, metadata, warnings);
  }

  void read_header(ByteView data) {
    if (data.size() != 13) throw_damaged("its header has the wrong length");
    const auto width = static_cast<std::int64_t>(load_number(data.data(), 4, ByteOrder::big));
    const auto height = static_cast<std::int64_t>(load_number(&data[4], 4, ByteOrder::big));
    const unsigned bits = data[8];
    const int color_type = data[9];
    const int channels =
        static_cast<int>(std::ranges::find(kColorTypeByChannels, color_type) - kColorTypeByChannels.begin());
    const bool is_direct = channels >= 1 && channels <= 4;
    const bool bits_suit =
        color_type == kPalette ? bits <= 8 : is_direct && bits <= 16 && (channels == 1 || bits >= 8);
    if (!std::has_single_bit(bits) || !bits_suit || data[10] != 0 || data[11] != 0 || data[12] > 1) {
      throw_damaged("its header names a kind of picture that does not exist");
    }
    check_size(width, height, options_);
    // Deflate shrinks data at most 1032 times.
    check_plausible(width, height, file_, 8 * 1032 / (bits * (is_direct ? channels : 1)));
    format = {{static_cast<int>(width), static_cast<int>(height), channels},
              bits == 16 ? PixelType::uint16 : PixelType::uint8,
              channels % 2 == 0 ? Alpha::straight : Alpha::none};
    bits_ = bits;
    if (is_direct && bits < 8) metadata.bits_per_sample = static_cast<int>(bits);
    is_covered_ = is_covered_ && is_direct && bits >= 8 && data[12] == 0;
  }

  void read_leading_chunk(std::string_view type, ByteView data) {
    if (type == "IHDR") {
      read_header(data);
    } else if (type == "tRNS") {
      is_covered_ = false;
    } else if (type == "PLTE") {
      palette_.assign(data.begin(), data.end());
    } else if (type == "bKGD") {
      read_background(data);
    } else if (type == "acTL") {
      throw_animated();
    } else if (type == "IEND") {
      throw_damaged("it has no pixel data");
    } else if (type[0] <= 'Z') {
      throw IoError(fmt::format("needs the PNG chunk {}, which is not supported", type));
    } else {
      read_png_chunk(type, data, metadata, warnings);
    }
  }

  // Reads the rest of the file and joins its IDAT chunks in place.
  HostBuffer gather_stream(HostPool& pool) {
    HostBuffer buffer = pool.allocate(file_.size() - data_offset_);
    file_.read(data_offset_, buffer.data(), buffer.size());
    std::size_t stream_bytes = 0;
    for (std::size_t at = 0;;) {
      const ChunkHead chunk = read_chunk_head(file_, data_offset_ + at, view_of(buffer).subspan(at));
      const ByteView data = checked_data(chunk, view_of(buffer).subspan(at + kChunkHead));
      at += kChunkHead + chunk.bytes + kCrc;
      if (chunk.type == "IEND") {
        if (!is_padding(view_of(buffer).subspan(at))) metadata.found.extras.insert(Extra::trailing_data);
        break;
      }
      if (chunk.type == "IDAT") {
        std::memmove(buffer.data() + stream_bytes, data.data(), data.size());
        stream_bytes += data.size();
      } else if (chunk.type != "bKGD") {
        read_png_chunk(chunk.type, data, metadata, warnings);
      }
    }
    buffer.shrink(stream_bytes);
    return buffer;
  }

  const InputFile& file_;
  ReadOptions options_;
  bool is_covered_;
  unsigned bits_ = 8;
  Bytes palette_;
  std::uint64_t data_offset_ = kPngSignature.size();  // Of the first IDAT chunk.
  std::unique_ptr<Decoder> general_;
};

// Writes `pending`, then an IDAT chunk whose CRC is left in `pending`.
void write_data_chunk(OutputFile& file, Bytes& pending, ByteView data, std::uint32_t crc) {
  append_number(pending, 4, ByteOrder::big, data.size());
  append(pending, bytes_of("IDAT"));
  file.append(pending);
  file.append(data);
  pending.clear();
  append_number(pending, kCrc, ByteOrder::big, crc);
}

void write_stream(OutputFile& file, Bytes& pending, ByteView stream) {
  constexpr std::size_t kMaxChunk = std::size_t{1} << 30;
  while (!stream.empty()) {
    const ByteView data = stream.first(std::min(stream.size(), kMaxChunk));
    write_data_chunk(file, pending, data, crc32_of(data, crc32_of(bytes_of("IDAT"))));
    stream = stream.subspan(data.size());
  }
}

void write_pixel_data(OutputFile& file, Bytes& pending, const Outgoing& outgoing) {
  const Picture& picture = outgoing.picture;
  if (picture.encoding == Encoding::pixels) {
    const Compression compression = outgoing.options.compression;
    const HostBuffer filtered = filter_rows(picture, compression != Compression::none, outgoing.pool);
    write_stream(file, pending, view_of(compress(view_of(filtered), compression, outgoing.pool)));
    return;
  }
  const ByteView stream = view_of(picture.bytes).first(picture.bytes.size() - kCrc);
  if (const auto smaller = recompress_if_poor(stream, filtered_bytes(picture.format), outgoing.pool)) {
    write_stream(file, pending, view_of(*smaller));
  } else {
    write_data_chunk(file, pending, stream, load_number(stream.data() + stream.size(), kCrc, ByteOrder::big));
  }
}

}  // namespace

std::unique_ptr<Decoder> open_png(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<PngDecoder>(file, options);
}

void write_png(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  Bytes header;
  append_number(header, 4, ByteOrder::big, format.shape.width);
  append_number(header, 4, ByteOrder::big, format.shape.height);
  header.push_back(8 * size_of(format.type));
  header.push_back(kColorTypeByChannels[format.shape.channels]);
  header.resize(13);  // Deflate, the five filters, no interlacing.

  Bytes pending(kPngSignature.begin(), kPngSignature.end());
  append_png_chunk(pending, "IHDR", header);
  append_png_metadata(pending, outgoing);
  write_pixel_data(file, pending, outgoing);
  append_png_chunk(pending, "IEND", {});
  file.append(pending);
}

}  // namespace pipeline
