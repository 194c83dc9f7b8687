// OpenImageIO would resolve palettes and rescale some depths, so a stack's stored numbers come from libtiff.

#include <fmt/format.h>
#include <tiffio.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <set>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/formats/tiff/tiff_pages.h"

namespace pipeline {
namespace {

struct Page {
  std::uint64_t width, height, channels, bits, sample_format, photometric;
  bool operator==(const Page&) const = default;
};

Page page_of(const TiffDirectory& directory) {
  return {directory.number(TiffTag::width, 0),
          directory.number(TiffTag::height, 0),
          directory.number(TiffTag::samples_per_pixel, 1),
          directory.number(TiffTag::bits_per_sample, 1),
          directory.number(TiffTag::sample_format, SAMPLEFORMAT_UINT),
          directory.number(TiffTag::photometric, kTiffGrey)};
}

NumberType type_of(const Page& page) {
  using enum NumberType;
  static const std::map<std::uint64_t, std::map<std::uint64_t, NumberType>> types{
      {SAMPLEFORMAT_UINT, {{8, uint8}, {16, uint16}, {32, uint32}, {64, uint64}}},
      {SAMPLEFORMAT_INT, {{8, int8}, {16, int16}, {32, int32}, {64, int64}}},
      {SAMPLEFORMAT_IEEEFP, {{16, half}, {32, float32}, {64, float64}}}};
  if (page.sample_format >= SAMPLEFORMAT_COMPLEXINT) throw_complex();
  const auto kind = types.find(page.sample_format);
  if (kind == types.end() || !kind->second.contains(page.bits))
    throw IoError(fmt::format("has samples of {} bits; a stack needs 8, 16, 32 or 64", page.bits));
  return kind->second.at(page.bits);
}

// Refuses pages that differ, and a chain of them that is cut off or goes in a circle.
std::uint64_t count_pages(const InputFile& file, TiffDirectory directory) {
  const Page first = page_of(directory);
  std::set<std::uint64_t> seen;
  for (std::uint64_t count = 1;; ++count) {
    checked_pieces(file, directory);
    if (page_of(directory) != first)
      throw IoError(
          fmt::format("is not a volume: page {} differs from page 1 in size, channels or type", count));
    if (directory.next() == 0) return count;
    if (!seen.insert(directory.next()).second) throw IoError("damaged TIFF: its pages go in a circle");
    directory = *directory.at(directory.next());
  }
}

// The number after `key`, or 1.
std::uint64_t stated(std::string_view description, std::string_view key) {
  const std::size_t at = description.find(key);
  if (at == std::string_view::npos) return 1;
  const std::string_view rest = description.substr(at + key.size());
  return parse_number<std::uint64_t>(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(1);
}

// ImageJ, OME and tifffile describe pages that run through more than one axis. As slices they would be mixed.
void refuse_hyperstack(std::string_view description, const Page& page, std::uint64_t pages) {
  bool is_mixed = false;
  if (description.starts_with("ImageJ=")) {
    if (stated(description, "\nimages=") > pages)
      throw IoError("is an ImageJ stack that lists only some of its pages; save it as BigTIFF");
    is_mixed = stated(description, "\nchannels=") > page.channels ||
               (stated(description, "\nslices=") > 1 && stated(description, "\nframes=") > 1);
  } else if (description.find("<OME") != std::string_view::npos) {
    is_mixed = stated(description, "SizeZ=\"") != pages && stated(description, "SizeT=\"") != pages;
  } else if (constexpr std::string_view kShape = "{\"shape\": ["; description.starts_with(kShape)) {
    const std::string_view sides = description.substr(0, description.find(']')).substr(kShape.size());
    std::uint64_t first_side = 1;
    for (const std::string_view side : split(sides, ',')) {
      if (first_side == 1) first_side = parse_number<std::uint64_t>(trim(side)).value_or(1);
    }
    is_mixed = first_side != pages;
  }
  if (is_mixed && pages > 1) {
    throw IoError("is a hyperstack, whose pages are not just slices; save each channel and time point alone");
  }
}

// libtiff, with its messages kept from the terminal.
class Library {
 public:
  explicit Library(const std::filesystem::path& path) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first, nullptr);
    tiff_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
    require(tiff_ != nullptr);
  }

  void next_page() { require(TIFFReadDirectory(tiff_.get()) == 1); }

  // A strip is a tile as wide as the page.
  void read_page(const Page& page, std::byte* samples, HostPool& pool) {
    TIFF* const tiff = tiff_.get();
    if (page.photometric == PHOTOMETRIC_YCBCR) {
      if (field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG)
        throw IoError("is a YCbCr stack, which is not supported");
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const std::size_t width = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.width;
    const std::size_t height = field<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    const std::size_t planes =
        field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? page.channels : 1;
    const std::size_t pixel_bytes = page.channels * page.bits / 8;
    const std::size_t step = pixel_bytes / planes;
    constexpr std::size_t kLargestSpareTile = 4096;
    require(width > 0 && height > 0 && width <= page.width + kLargestSpareTile);
    const HostBuffer piece = pool.allocate(width * std::min<std::size_t>(height, page.height) * step);

    std::uint32_t index = 0;
    for (std::size_t plane = 0; plane < planes; ++plane) {
      for (std::size_t top = 0; top < page.height; top += height) {
        const std::size_t rows = std::min<std::size_t>(height, page.height - top);
        for (std::size_t left = 0; left < page.width; left += width) {
          const auto bytes = static_cast<tmsize_t>(rows * width * step);
          require((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index++, piece.data(),
                                                                          bytes) == bytes);
          for (std::size_t y = 0; y < rows; ++y) {
            spread(piece.data() + y * width * step, std::min<std::size_t>(width, page.width - left), step,
                   samples + ((top + y) * page.width + left) * pixel_bytes + plane * step, pixel_bytes);
          }
        }
      }
    }
  }

 private:
  static int keep_first(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
                        va_list values) {
    if (auto* text = static_cast<std::string*>(kept); text != nullptr && text->empty()) {
      std::array<char, 256> buffer{};
      std::vsnprintf(buffer.data(), buffer.size(), format, values);
      *text = buffer.data();
    }
    return 1;
  }

  static void spread(const std::byte* from, std::size_t count, std::size_t bytes, std::byte* to,
                     std::size_t to_step) {
    if (bytes == to_step) {
      std::memcpy(to, from, count * bytes);
    } else {
      for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * bytes, bytes);
    }
  }

  template <typename T>
  T field(std::uint32_t tag) const {
    T value{};
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  void require(bool holds) const {
    if (!holds)
      throw IoError("damaged TIFF: " + (error_.empty() ? "a page does not decode" : printable(error_)));
  }

  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

class StackReader final : public ArrayReader {
 public:
  StackReader(const std::filesystem::path& path, const ArrayReadOptions& options) : path_(path) {
    const InputFile file(path);
    const TiffDirectory first = first_directory(file);
    page_ = page_of(first);
    const std::uint64_t pages = count_pages(file, first);
    format = checked_format(std::array{pages, page_.height, page_.width, page_.channels},
                            {Axis::z, Axis::y, Axis::x, Axis::channel}, type_of(page_), options)
                 .packed(IndexOrder::last_fastest);
    std::erase_if(format.dimensions, [](const Dimension& dimension) {
      return dimension.size == 1 && (dimension.axis == Axis::z || dimension.axis == Axis::channel);
    });

    StackHeader stack{format.volume_shape(), format.type};
    if (const auto* entry = first.find(TiffTag::description))
      stack.description = text_of(first.values(*entry));
    refuse_hyperstack(stack.description, page_, pages);
    stack.resolution_and_orientation =
        read_fields(first, std::array{TiffTag::x_resolution, TiffTag::y_resolution, TiffTag::resolution_unit,
                                      TiffTag::orientation});
    if (page_.photometric != PHOTOMETRIC_YCBCR)
      stack.meaning_of_samples =
          read_fields(first, std::array{TiffTag::photometric, TiffTag::palette, TiffTag::extra_samples});
    header = std::make_shared<ArrayHeader>(ArrayHeader{std::move(stack)});
  }

  HostBuffer read_numbers(HostPool& pool) override {
    HostBuffer numbers = pool.allocate(format.bytes());
    Library library(path_);
    const std::size_t pages = format.size_along(Axis::z);
    for (std::size_t z = 0; z < pages; ++z) {
      if (z > 0) library.next_page();
      library.read_page(page_, numbers.data() + z * (format.bytes() / pages), pool);
    }
    return numbers;
  }

 private:
  std::filesystem::path path_;
  Page page_{};
};

}  // namespace

std::unique_ptr<ArrayReader> open_tiff_stack(const std::filesystem::path& path,
                                             const ArrayReadOptions& options) {
  return std::make_unique<StackReader>(path, options);
}

void write_tiff_stack(const std::filesystem::path& path, const OutgoingArray& outgoing) {
  const ArrayFormat& array = outgoing.array.format;
  TiffPages pages{{array.volume_shape(), *as_pixel_type(array.type)}, outgoing.bytes()};
  if (const auto* source = outgoing.source_header<StackHeader>()) {
    const WriteOptions& options = outgoing.options;
    const Shape& shape = pages.format.shape;
    const bool has_same_samples =
        source->type == array.type && source->shape.channels == shape.channels && options.side.empty();
    if (has_same_samples) pages.fields = source->meaning_of_samples;
    if (options.keep_metadata && (!options.geometry_changed || options.only_trimmed)) {
      pages.fields.insert(pages.fields.end(), source->resolution_and_orientation.begin(),
                          source->resolution_and_orientation.end());
      // ImageJ's gives the number of pages and their spacing. Others give the size and the type too.
      const bool still_holds = source->description.starts_with("ImageJ=")
                                   ? source->shape.depth == shape.depth
                                   : has_same_samples && source->shape == shape;
      if (still_holds) pages.description = source->description;
    }
    if (options.keep_metadata && pages.description != source->description &&
        !source->description.starts_with("{\"shape\""))
      outgoing.warnings.emplace_back(
          "the stack's description, which may give its spacing, was left out: it no longer holds");
  }
  OutputFile file(path);
  write_tiff_pages(file, pages, outgoing.options.compression, outgoing.pool);
  file.close();
}

}  // namespace pipeline
