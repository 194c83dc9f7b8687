#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/raw_rows.h"

namespace pipeline {
namespace {

constexpr std::size_t kFileHeader = 14;
constexpr std::size_t kOs2Header = 12;
constexpr std::size_t kInfoHeader = 40;
constexpr std::size_t kV4Header = 108;
constexpr std::size_t kV5Header = 124;

constexpr std::uint32_t kUncompressed = 0;
constexpr std::uint32_t kBitFields = 3;
constexpr std::uint32_t kEmbeddedProfile = 0x4d424544;  // "MBED"
constexpr std::uint32_t kLinkedProfile = 0x4c494e4b;    // "LINK"

using Masks = std::array<std::uint32_t, 4>;  // Red, green, blue, alpha.
constexpr Masks kBgraMasks = {0xff0000, 0xff00, 0xff, 0xff000000};

struct BmpHeader {
  std::int64_t width = 0;
  std::int64_t height = 0;
  int bits = 0;
  std::uint32_t compression = kUncompressed;
  Masks masks{};
  RowLayout layout;
  std::uint64_t data_bytes = 0;
  std::optional<Resolution> resolution;
  std::uint64_t icc_offset = 0;
  std::size_t icc_bytes = 0;
  bool has_color_space = false;  // As primaries, or as a link to a profile.
};

BmpHeader read_header(const InputFile& file) {
  const Bytes head = file.read_some(0, kFileHeader + kV5Header);
  const auto field = [&head](std::size_t at, int bytes) {
    if (at + bytes > head.size()) throw_cut_off();
    return static_cast<std::uint32_t>(load_number(&head[at], bytes, ByteOrder::little));
  };
  BmpHeader header;
  const std::size_t size = field(14, 4);
  if (size == kOs2Header) {
    header = {.width = field(18, 2), .height = field(20, 2), .bits = static_cast<int>(field(24, 2))};
  } else {
    header = {.width = static_cast<std::int32_t>(field(18, 4)),
              .height = static_cast<std::int32_t>(field(22, 4)),
              .bits = static_cast<int>(field(28, 2)),
              .compression = field(30, 4),
              .data_bytes = field(34, 4)};
    if (field(38, 4) != 0 && field(42, 4) != 0) {
      header.resolution = Resolution{field(38, 4) * kMetresPerInch, field(42, 4) * kMetresPerInch, true};
    }
  }
  if (header.compression == kBitFields) {
    header.masks = {field(54, 4), field(58, 4), field(62, 4), size >= 56 ? field(66, 4) : 0};
  } else if (header.bits == 16) {
    header.masks = {0x7c00, 0x3e0, 0x1f, 0};
  } else if (header.bits == 32) {
    header.masks = {0xff0000, 0xff00, 0xff, size >= 56 ? field(66, 4) & 0xff000000 : 0};
  }
  header.has_color_space =
      size >= kV4Header && (field(70, 4) == kLinkedProfile || (field(70, 4) == 0 && field(74, 4) != 0));
  if (size >= kV5Header && field(70, 4) == kEmbeddedProfile) {
    header.icc_offset = kFileHeader + field(126, 4);
    header.icc_bytes = field(130, 4);
  }
  header.layout = {.offset = field(10, 4),
                   .stride = padded_to_words((std::abs(header.width) * header.bits + 7) / 8),
                   .coding = RowCoding::blue_first,
                   .bottom_up = header.height > 0};
  header.height = std::abs(header.height);
  return header;
}

// Pixels of 16 or 32 bits, with each channel under a mask.
class MaskedDecoder final : public Decoder {
 public:
  MaskedDecoder(const InputFile& file, const BmpHeader& header, const ImageFormat& stored)
      : file_(file), header_(header) {
    format = stored;
  }

  Picture read(HostPool& pool) override {
    const int pixel_bytes = header_.bits / 8;
    const ImageFormat packed = {{format.shape.width, format.shape.height, pixel_bytes}, PixelType::uint8};
    const HostBuffer words = pool.allocate(packed.bytes());
    RowLayout layout = header_.layout;
    layout.coding = RowCoding::samples;
    read_rows(file_, layout, packed, data_of(words));

    Picture picture = allocate_picture(format, pool);
    const int channels = format.shape.channels;
    for (int channel = 0; channel < channels; ++channel) {
      const std::uint32_t mask = header_.masks[channel];
      const double scale = mask == 0 ? 0 : 255.0 / mask;
      const std::uint8_t* from = data_of(words);
      std::uint8_t* to = data_of(picture.bytes) + channel;
      for (std::size_t i = 0; i < format.shape.pixels(); ++i, from += pixel_bytes, to += channels) {
        const auto value = static_cast<std::uint32_t>(load_number(from, 4, ByteOrder::little)) & mask;
        *to = static_cast<int>(value * scale * 2 + 1) / 2;
      }
    }
    return picture;
  }

 private:
  const InputFile& file_;
  BmpHeader header_;
};

std::unique_ptr<Decoder> open_pixels(const InputFile& file, const BmpHeader& header,
                                     const ReadOptions& options) {
  const bool is_uncompressed = header.compression == kUncompressed || header.compression == kBitFields;
  if (is_uncompressed) {
    check_rows_fit(file, header.layout, static_cast<int>(header.height));
  } else {
    check_plausible(header.width, header.height, file, 1024);
    if (header.layout.offset + header.data_bytes > file.size()) throw_cut_off();
  }
  const bool has_alpha = header.masks[3] != 0;
  const ImageFormat format = {
      {static_cast<int>(header.width), static_cast<int>(header.height), has_alpha ? 4 : 3},
      PixelType::uint8,
      has_alpha ? Alpha::straight : Alpha::none};
  const bool is_plain = (header.bits == 24 && header.compression == kUncompressed) ||
                        (header.bits == 32 && is_uncompressed && header.masks == kBgraMasks);
  if (is_plain && options.fast_paths) return std::make_unique<RawDecoder>(file, header.layout, format);
  // OpenImageIO ignores the masks of 32-bit pixels and takes their spare byte for alpha.
  if (is_uncompressed && !is_plain && (header.bits == 16 || header.bits == 32)) {
    return std::make_unique<MaskedDecoder>(file, header, format);
  }
  return open_general(file, "bmp", options);
}

}  // namespace

std::unique_ptr<Decoder> open_bmp(const InputFile& file, const ReadOptions& options) {
  const BmpHeader header = read_header(file);
  check_size(header.width, header.height, options);
  if (header.compression > kBitFields)
    throw IoError("is a BMP with a compression that is not supported; save it uncompressed");
  auto decoder = open_pixels(file, header, options);
  decoder->metadata = {.icc = file.read_some(header.icc_offset, header.icc_bytes),
                       .resolution = header.resolution};
  if (decoder->metadata.icc.size() != header.icc_bytes) throw_cut_off();
  Contents& found = decoder->metadata.found;
  const bool has_rows = header.compression == kUncompressed || header.compression == kBitFields;
  const std::uint64_t end = has_rows ? header.layout.end(static_cast<int>(header.height))
                                     : header.layout.offset + header.data_bytes;
  if (has_rows || header.data_bytes > 0)
    note_trailing_data(file, std::max(end, header.icc_offset + header.icc_bytes), found);
  if (header.has_color_space) found.unknown_tags.insert("BMP colour space");
  // Masks may give a channel more than the 8 bits that are read.
  const int widest = std::popcount(
      std::ranges::max(header.masks, {}, [](std::uint32_t mask) { return std::popcount(mask); }));
  if (widest > 8) decoder->metadata.bits_per_sample = widest;
  return decoder;
}

void write_bmp(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  const int channels = format.shape.channels;
  const std::size_t header_bytes = channels == 4 ? kV4Header : kInfoHeader;
  const std::size_t palette_entries = channels == 1 ? 256 : 0;
  const RowLayout layout = {.offset = kFileHeader + header_bytes + 4 * palette_entries,
                            .stride = padded_to_words(format.row_bytes()),
                            .coding = channels == 1 ? RowCoding::samples : RowCoding::blue_first,
                            .bottom_up = true};
  const std::uint64_t file_bytes = layout.end(format.shape.height);
  if (file_bytes > UINT32_MAX) throw IoError("BMP holds at most 4 GiB; write TIFF instead");

  Bytes head = {'B', 'M'};
  const auto put = [&head](int bytes, std::uint64_t value) {
    append_number(head, bytes, ByteOrder::little, value);
  };
  put(8, file_bytes);
  put(4, layout.offset);
  put(4, header_bytes);
  put(4, format.shape.width);
  put(4, format.shape.height);
  put(2, 1);  // Planes.
  put(2, std::uint64_t{8} * channels);
  put(4, channels == 4 ? kBitFields : kUncompressed);
  put(4, file_bytes - layout.offset);
  const auto& resolution = outgoing.metadata.resolution;
  const bool has_scale = resolution && resolution->per_inch;
  put(4, has_scale ? std::llround(resolution->x / kMetresPerInch) : 0);
  put(4, has_scale ? std::llround(resolution->y / kMetresPerInch) : 0);
  put(8, palette_entries);
  if (channels == 4) {
    for (const std::uint32_t mask : kBgraMasks) put(4, mask);
    append(head, bytes_of("BGRs"));  // sRGB.
    head.resize(kFileHeader + header_bytes);
  }
  for (std::uint64_t grey = 0; grey < palette_entries; ++grey) put(4, grey * 0x010101);
  file.append(head);
  if (outgoing.picture.encoding == Encoding::bmp_rows) {
    file.append(view_of(outgoing.picture.bytes));
  } else {
    write_rows(file, layout, outgoing.picture);
  }
}

}  // namespace pipeline
