#include <algorithm>
#include <set>
#include <utility>

#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/raw_rows.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/tiff/tiff_colors.h"
#include "runner/formats/tiff/tiff_description.h"
#include "runner/formats/tiff/tiff_pages.h"
#include "runner/formats/tiff/tiff_tags.h"
#include "runner/frame/number_types.h"

namespace pipeline {
namespace {

constexpr std::uint64_t kOldDeflate = 32946;

[[noreturn]] void throw_several_pages() {
  throw IoError(
      "holds several pages, and does not say what they are; split it into one file each, or take it as a "
      "volume with "
      "input.volume or --volume");
}

bool has_samples_of(const Picture& picture, double value) {
  bool found = false;
  with_number_type(number_type(picture.format.type), [&]<typename T>(T /*type*/) {
    const std::span samples(reinterpret_cast<const T*>(picture.bytes.data()), picture.format.shape.samples());
    // The tag's text may round a float.
    found = std::ranges::any_of(samples, [value](T sample) {
      const auto number = static_cast<double>(sample);
      return std::isnan(value)
                 ? std::isnan(number)
                 : std::abs(number - value) <= (std::is_integral_v<T> ? 0 : 1e-5 * std::abs(value));
    });
  });
  return found;
}

class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(const InputFile& file, const TiffDirectory& directory, const ReadOptions& options)
      : file_(file),
        order_(directory.order()),
        strips_(checked_pieces(file, directory)),
        colors_(directory, options.keeps_color_model) {
    const TiffPage& page = colors_.page();
    check_size(static_cast<std::int64_t>(page.width), static_cast<std::int64_t>(page.height), options);
    check_codec(directory);
    format = colors_.format();
    read_tags(directory);
    note_other_pages(directory);

    const std::uint64_t compression = directory.number(TiffTag::compression, kTiffUncompressed);
    is_deflated_ = compression == kTiffDeflate || compression == kOldDeflate;
    predictor_ = is_deflated_ ? directory.number(TiffTag::predictor, 1) : 1;
    strip_rows_ = std::clamp<std::uint64_t>(directory.number(TiffTag::rows_per_strip, UINT32_MAX), 1,
                                            format.shape.height);
    // In samples, since a header may claim thousands of channels. No codec shrinks data a million times.
    const std::uint64_t most_per_byte = compression == kTiffUncompressed ? 8
                                        : is_deflated_                   ? 8 * 1032
                                                                         : 1 << 20;
    check_plausible(format.shape.width, format.shape.height, file, most_per_byte, page.channels);
    is_covered_ = options.fast_paths && (is_deflated_ || compression == kTiffUncompressed) &&
                  has_plain_strips(directory);
  }

  Picture read(HostPool& pool) override {
    Picture picture = decode(pool);
    if (const auto no_data = no_data_value(metadata); no_data && has_samples_of(picture, *no_data))
      metadata.found.extras.insert(Extra::no_data);
    return picture;
  }

  std::optional<Picture> read_encoded(HostPool& pool, Encoding encoding) override {
    const auto rows = static_cast<int>(strip_rows_);
    if (encoding != Encoding::row_blocks || !is_covered_ || !is_deflated_ || no_data_value(metadata) ||
        (order_ == ByteOrder::big && size_of(format.type) > 1) || !suits_device_blocks(format, rows) ||
        !suits_device_inflate(file_.size(), format.bytes()))
      return std::nullopt;
    using enum RowBlocks::Coding;
    RowBlocks blocks = {
        predictor_ == kTiffDifferences ? differences : plain, rows, {}, streams_of(format, rows)};
    for (std::size_t strip = 0; strip < blocks.streams.size(); ++strip) {
      blocks.streams[strip].offset = strips_.offsets[strip];
      blocks.streams[strip].bytes = strips_.sizes[strip];
      if (strips_.sizes[strip] == 0) return std::nullopt;
    }
    Picture packed = {
        .format = format, .encoding = encoding, .bytes = file_.read_all(pool), .blocks = std::move(blocks)};
    // Some writers fill the last strip up, which only libtiff takes.
    const PackedStream& last = packed.blocks.streams.back();
    if (format.shape.height % rows == 0) return packed;
    const HostBuffer data = pool.allocate(last.data_bytes);
    if (inflate(view_of(packed.bytes).subspan(last.offset, last.bytes), {data_of(data), data.size()}) !=
        Inflated::exactly)
      return std::nullopt;
    return packed;
  }

 private:
  void read_tags(const TiffDirectory& directory) {
    const TiffPage& page = colors_.page();
    read_tiff_tags(directory, metadata);
    metadata.color.space = colors_.kept_model();
    const std::uint64_t stated = directory.number(TiffTag::orientation, 1);
    if (stated >= 1 && stated <= 8) orientation = static_cast<int>(stated);
    if (std::cmp_less(page.bits, 8 * size_of(format.type)))
      metadata.bits_per_sample = static_cast<int>(page.bits);
    // In ImageJ a palette only colours measurements.
    if (colors_.loses_model() ||
        (page.photometric == kTiffPalette && dialect_of(metadata.tiff_description) == TiffDialect::imagej)) {
      metadata.found.extras.insert(Extra::color_model);
      if (dialect_of(metadata.tiff_description) == TiffDialect::ome) metadata.tiff_description.clear();
    }
    // Bands are not red, green and blue, and any of them may be alpha.
    if (page.photometric == kTiffGrey && page.channels >= 3) {
      auto meanings = directory.numbers(TiffTag::extra_samples);
      meanings.resize(page.channels - 1);
      metadata.meaning_of_samples = {number_field(TiffTag::photometric, TiffType::uint16, {kTiffGrey}),
                                     number_field(TiffTag::extra_samples, TiffType::uint16, meanings)};
    }
  }

  void note_other_pages(const TiffDirectory& first) {
    if (pictures_behind(first) > 1) throw_several_pages();
    std::uint64_t end = end_of_page(first);
    std::set<std::uint64_t> seen;
    for (TiffDirectory page = first; page.next() != 0 && seen.insert(page.next()).second;) {
      page = *page.at(page.next());
      checked_pieces(file_, page);
      const std::uint64_t kind = page.number(TiffTag::subfile_type, 0);
      constexpr std::uint64_t kReduced = 1;
      constexpr std::uint64_t kMask = 4;
      if ((kind & (kReduced | kMask)) == 0) throw_several_pages();
      metadata.found.extras.insert((kind & kReduced) != 0 ? Extra::smaller_copies : Extra::further_pictures);
      end = std::max(end, end_of_page(page));
    }
    note_trailing_data(file_, end, metadata.found);
  }

  Picture decode(HostPool& pool) const {
    const TiffPage& page = colors_.page();
    const bool is_converted = colors_.is_converted();
    ImageFormat stored = format;
    if (!is_converted)
      stored = {{format.shape.width, format.shape.height, static_cast<int>(page.channels)},
                *as_pixel_type(page.type()),
                format.alpha};
    Picture picture = allocate_picture(stored, pool);
    bool is_regular = is_covered_;
    for (std::size_t strip = 0; is_regular && strip < strips_.offsets.size(); ++strip)
      is_regular = read_strip(strip, picture, pool);
    if (is_regular) return picture;

    TiffLibrary library(file_.path());
    if (is_converted) {
      library.read_converted(page, data_of(picture.bytes), pool);
      return picture;
    }
    library.read_page(page, picture.bytes.data(), pool);
    return colors_.resolve(std::move(picture), pool);
  }

  bool has_plain_strips(const TiffDirectory& directory) const {
    const std::size_t strips = (format.shape.height + strip_rows_ - 1) / strip_rows_;
    return colors_.is_plain() && directory.find(TiffTag::tile_width) == nullptr &&
           strips_.offsets.size() == strips && strips_.sizes.size() == strips &&
           directory.number(TiffTag::planar_config, 1) == 1 &&
           directory.number(TiffTag::fill_order, 1) == 1 &&
           (predictor_ == 1 || (predictor_ == kTiffDifferences && size_of(format.type) <= 4));
  }

  // False for a strip of an unusual size, which libtiff may know what to make of.
  bool read_strip(std::size_t strip, Picture& picture, HostPool& pool) const {
    ImageFormat part = format;
    part.shape.height = static_cast<int>(std::min(strip_rows_, format.shape.height - strip * strip_rows_));
    std::uint8_t* pixels = data_of(picture.bytes) + strip * strip_rows_ * format.row_bytes();
    if (strips_.sizes[strip] == 0) return false;
    if (!is_deflated_) {
      if (strips_.sizes[strip] < part.bytes()) return false;
      read_rows(file_, {strips_.offsets[strip], format.row_bytes(), order_}, part, pixels);
      return true;
    }
    const HostBuffer stream = pool.allocate(strips_.sizes[strip]);
    file_.read(strips_.offsets[strip], stream.data(), stream.size());
    const Inflated inflated = inflate(view_of(stream), {pixels, part.bytes()});
    if (inflated == Inflated::too_long) return false;
    if (inflated != Inflated::exactly) throw IoError("damaged TIFF: a strip does not decode");
    const int sample = size_of(format.type);
    if (order_ == ByteOrder::big) copy_swapping_bytes(pixels, part.bytes(), sample, pixels);
    for (int y = 0; predictor_ == kTiffDifferences && y < part.shape.height; ++y) {
      sum_differences(pixels + y * format.row_bytes(), format.row_bytes(), sample, format.shape.channels);
    }
    return true;
  }

  const InputFile& file_;
  ByteOrder order_;
  TiffPieces strips_;
  TiffColors colors_;
  std::uint64_t strip_rows_ = 1;
  std::uint64_t predictor_ = 1;
  bool is_deflated_ = false;
  bool is_covered_ = false;
};

}  // namespace

// libtiff takes a page that was cut off for the end of the file, and some of its codecs fill in what is
// missing.
TiffPieces checked_pieces(const InputFile& file, const TiffDirectory& directory) {
  if (directory.next() != 0 && !directory.at(directory.next())) throw_cut_off();
  for (const auto& entry : directory.entries()) {
    if (entry.values_position + entry.values_bytes > file.size()) throw_cut_off();
  }
  const bool is_tiled = directory.find(TiffTag::tile_offsets) != nullptr;
  TiffPieces pieces = {directory.numbers(is_tiled ? TiffTag::tile_offsets : TiffTag::strip_offsets),
                       directory.numbers(is_tiled ? TiffTag::tile_byte_counts : TiffTag::strip_byte_counts)};
  for (std::size_t i = 0; i < std::min(pieces.offsets.size(), pieces.sizes.size()); ++i) {
    if (pieces.offsets[i] > file.size() || pieces.sizes[i] > file.size() - pieces.offsets[i]) throw_cut_off();
  }
  return pieces;
}

TiffDirectory first_directory(const InputFile& file) {
  const auto directory = TiffDirectory::first(
      [&file](std::uint64_t offset, std::size_t bytes) { return file.read_some(offset, bytes); });
  if (!directory) throw_cut_off();
  return *directory;
}

std::uint64_t pictures_behind(const TiffDirectory& first) {
  if (first.next() != 0) return 1;
  if (const auto* planes = first.find(TiffTag::metamorph_planes))
    return std::max<std::uint64_t>(planes->count, 1);
  const auto* description = first.find(TiffTag::description);
  if (description == nullptr) return 1;
  const TiffPage page(first);
  return pictures_behind_one_directory(text_of(first.values(*description)),
                                       page.width * page.height * page.channels);
}

std::unique_ptr<Decoder> open_tiff(const InputFile& file, const ReadOptions& options) {
  const TiffDirectory first = first_directory(file);
  if ((first.number(TiffTag::subfile_type, 0) & 1) != 0)
    throw IoError("starts with a preview, as camera raw files do; give it its camera's extension");
  return std::make_unique<TiffDecoder>(file, first, options);
}

}  // namespace pipeline
