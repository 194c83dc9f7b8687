#include "runner/formats/tiff/tiff_library.h"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"

namespace pipeline {
namespace {

int keep_first(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format, va_list values) {
  if (auto* text = static_cast<std::string*>(kept); text != nullptr && text->empty()) {
    std::array<char, 256> buffer{};
    std::vsnprintf(buffer.data(), buffer.size(), format, values);
    *text = buffer.data();
  }
  return 1;
}

// A sign, 7 bits of exponent and 16 of fraction.
std::uint32_t widen_float24(std::uint32_t bits) {
  const std::uint32_t sign = bits >> 23 << 31;
  const int exponent = static_cast<int>(bits >> 16 & 0x7f);
  const std::uint32_t fraction = bits & 0xffff;
  if (exponent == 0x7f) return sign | 0x7f800000 | fraction << 7;
  const auto whole = static_cast<float>(exponent == 0 ? fraction : fraction | 0x10000);
  return sign | std::bit_cast<std::uint32_t>(std::ldexp(whole, std::max(exponent, 1) - 63 - 16));
}

// For samples that do not fill their type. libtiff has put only those of 24 bits in the machine's order.
void unpack_row(const std::uint8_t* row, std::size_t count, const TiffPage& page, int sample_bytes,
                std::uint8_t* to) {
  const int bits = static_cast<int>(page.bits);
  std::uint64_t waiting = 0;
  int waiting_bits = 0;
  for (std::size_t i = 0; i < count; ++i, to += sample_bytes) {
    std::uint64_t value = 0;
    if (bits == 24) {
      value = load_number(row + 3 * i, 3, ByteOrder::little);
    } else {
      for (; waiting_bits < bits; waiting_bits += 8) waiting = waiting << 8 | *row++;
      waiting_bits -= bits;
      value = waiting >> waiting_bits & ((std::uint64_t{1} << bits) - 1);
    }
    if (page.sample_format == SAMPLEFORMAT_IEEEFP) value = widen_float24(value);
    if (page.sample_format == SAMPLEFORMAT_INT) value -= value >> (bits - 1) << bits;
    store_number(to, sample_bytes, ByteOrder::little, value);
  }
}

void spread(const std::uint8_t* from, std::size_t count, std::size_t bytes, std::byte* to,
            std::size_t to_step) {
  if (bytes == to_step) {
    std::memcpy(to, from, count * bytes);
  } else {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * bytes, bytes);
  }
}

}  // namespace

TiffPage::TiffPage(const TiffDirectory& directory)
    : width(directory.number(TiffTag::width, 0)),
      height(directory.number(TiffTag::height, 0)),
      channels(directory.number(TiffTag::samples_per_pixel, 1)),
      bits(directory.number(TiffTag::bits_per_sample, 1)),
      sample_format(directory.number(TiffTag::sample_format, SAMPLEFORMAT_UINT)),
      photometric(directory.number(TiffTag::photometric, channels >= 3 ? kTiffRgb : kTiffGrey)) {
  if (sample_format == SAMPLEFORMAT_VOID) sample_format = SAMPLEFORMAT_UINT;
  if (channels < 1 || channels > UINT16_MAX)
    throw IoError(fmt::format("damaged TIFF: it claims {} channels", channels));
  for (const TiffTag tag : {TiffTag::bits_per_sample, TiffTag::sample_format}) {
    auto each = directory.numbers(tag);
    each.resize(std::min<std::size_t>(each.size(), channels));
    if (std::ranges::adjacent_find(each, std::not_equal_to()) != each.end())
      throw IoError("is a TIFF whose channels differ in type, which is not supported; save them all alike");
  }
}

NumberType TiffPage::type() const {
  using enum NumberType;
  static const std::map<std::uint64_t, std::map<std::uint64_t, NumberType>> types{
      {SAMPLEFORMAT_UINT, {{8, uint8}, {16, uint16}, {32, uint32}, {64, uint64}}},
      {SAMPLEFORMAT_INT, {{8, int8}, {16, int16}, {32, int32}, {64, int64}}},
      {SAMPLEFORMAT_IEEEFP, {{16, half}, {32, float32}, {64, float64}}}};
  if (sample_format >= SAMPLEFORMAT_COMPLEXINT) throw_complex();
  const bool is_widened = sample_format == SAMPLEFORMAT_IEEEFP ? bits == 24 : bits >= 1 && bits <= 32;
  const std::uint64_t room = is_widened ? std::bit_ceil(std::max<std::uint64_t>(bits, 8)) : bits;
  const auto kind = types.find(sample_format);
  if (kind == types.end() || !kind->second.contains(room))
    throw IoError(fmt::format("has samples of {} bits of a kind that is not supported", bits));
  return kind->second.at(room);
}

void check_codec(const TiffDirectory& directory) {
  const std::uint64_t compression = directory.number(TiffTag::compression, kTiffUncompressed);
  if (compression > UINT16_MAX || TIFFIsCODECConfigured(compression) == 0) {
    throw IoError(fmt::format(
        "is a TIFF with compression {}, which this build of libtiff cannot decode; save it with zip or LZW",
        compression));
  }
}

TiffLibrary::TiffLibrary(const std::filesystem::path& path) : tiff_(nullptr, TIFFClose) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first, nullptr);
  tiff_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
  require(tiff_ != nullptr);
}

template <typename T>
T TiffLibrary::field(std::uint32_t tag) const {
  T value{};
  TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
  return value;
}

void TiffLibrary::require(bool holds) const {
  if (!holds)
    throw IoError("damaged TIFF: " + (error_.empty() ? "a page does not decode" : printable(error_)));
}

void TiffLibrary::go_to(std::uint64_t directory_offset) {
  if (TIFFCurrentDirOffset(tiff_.get()) != directory_offset)
    require(TIFFSetSubDirectory(tiff_.get(), directory_offset) == 1);
}

// A strip is a tile as wide as the page.
void TiffLibrary::read_page(const TiffPage& page, std::byte* samples, HostPool& pool) {
  TIFF* const tiff = tiff_.get();
  if (page.photometric == PHOTOMETRIC_YCBCR) {
    if (field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG)
      throw IoError("is a YCbCr stack, which is not supported; save it as RGB");
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const std::size_t width = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.width;
  const std::size_t height = field<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const std::size_t planes =
      field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? page.channels : 1;
  const int sample_bytes = size_of(page.type());
  const std::size_t pixel_bytes = page.channels * sample_bytes;
  const std::size_t step = pixel_bytes / planes;
  constexpr std::size_t kLargestSpareTile = 4096;
  require(width > 0 && height > 0 && width <= page.width + kLargestSpareTile);
  const std::size_t row_samples = width * page.channels / planes;
  const std::size_t row_bytes = (row_samples * page.bits + 7) / 8;
  const HostBuffer piece = pool.allocate(row_bytes * std::min<std::size_t>(height, page.height));
  Bytes unpacked(page.bits == 8U * sample_bytes ? 0 : width * step);

  std::uint32_t index = 0;
  for (std::size_t plane = 0; plane < planes; ++plane) {
    for (std::size_t top = 0; top < page.height; top += height) {
      const std::size_t rows = std::min<std::size_t>(height, page.height - top);
      for (std::size_t left = 0; left < page.width; left += width, ++index) {
        if (TIFFGetStrileOffset(tiff, index) == 0 &&
            index < (is_tiled ? TIFFNumberOfTiles : TIFFNumberOfStrips)(tiff))
          throw IoError(
              "is a sparse TIFF, which is not supported; write it out in full, as gdal_translate does");
        const auto bytes = static_cast<tmsize_t>(rows * row_bytes);
        require((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, piece.data(), bytes) ==
                bytes);
        for (std::size_t y = 0; y < rows; ++y) {
          const std::uint8_t* row = data_of(piece) + y * row_bytes;
          if (!unpacked.empty()) unpack_row(row, row_samples, page, sample_bytes, unpacked.data());
          spread(unpacked.empty() ? row : unpacked.data(), std::min<std::size_t>(width, page.width - left),
                 step, samples + ((top + y) * page.width + left) * pixel_bytes + plane * step, pixel_bytes);
        }
      }
    }
  }
}

void TiffLibrary::read_converted(const TiffPage& page, std::uint8_t* rgb, HostPool& pool) {
  std::array<char, 1024> reason{};
  if (TIFFRGBAImageOK(tiff_.get(), reason.data()) == 0)
    throw IoError(fmt::format("is a kind of TIFF that is not supported ({}); save it as RGB", reason.data()));
  const HostBuffer rgba = pool.allocate(4 * page.width * page.height);
  // Asked for the file's own orientation, it leaves the rows as they are stored.
  require(TIFFReadRGBAImageOriented(tiff_.get(), page.width, page.height,
                                    reinterpret_cast<std::uint32_t*>(rgba.data()),
                                    field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 1);
  for (std::size_t i = 0; i < page.width * page.height; ++i) std::memcpy(rgb + 3 * i, rgba.data() + 4 * i, 3);
}

}  // namespace pipeline
