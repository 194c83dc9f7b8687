#include <algorithm>
#include <array>
#include <utility>

#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/exif.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/raw_rows.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/tiff/tiff_pages.h"

namespace pipeline {
namespace {

// Carried from TIFF to TIFF. Other tags may hold offsets or describe the encoding, and so cannot move.
constexpr std::array kCarriedTags = {
    TiffTag::document_name,  TiffTag::page_name,     TiffTag::host_computer, TiffTag::white_point,
    TiffTag::primaries,      TiffTag::iptc,          TiffTag::photoshop,     TiffTag::geo_pixel_scale,
    TiffTag::geo_tie_points, TiffTag::geo_transform, TiffTag::geo_keys,      TiffTag::geo_numbers,
    TiffTag::geo_text,       TiffTag::gdal_metadata, TiffTag::gdal_no_data};

constexpr std::uint64_t kOldDeflate = 32946;

class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(const InputFile& file, const TiffDirectory& directory, const ReadOptions& options)
      : file_(file), order_(directory.order()), strips_(checked_pieces(file, directory)) {
    if ((directory.number(TiffTag::subfile_type, 0) & 1) != 0) {
      throw IoError("starts with a preview, as camera raw files do; give it its camera's extension");
    }
    general_ = open_general(file, "tiff", options);
    format = general_->format;
    // OpenImageIO makes noise of them.
    if (format.type == PixelType::float64 && directory.find(TiffTag::tile_width) != nullptr) {
      throw IoError("holds 64-bit samples in tiles, which is not supported; save it in strips");
    }
    orientation = general_->orientation;
    extras = general_->extras;
    metadata = general_->metadata;
    metadata.exif = exif_from_tiff(directory);
    if (const auto* xmp = directory.find(TiffTag::xmp)) metadata.xmp = text_of(directory.values(*xmp));
    metadata.tiff_fields = read_fields(directory, kCarriedTags);

    const std::uint64_t compression = directory.number(TiffTag::compression, kTiffUncompressed);
    is_deflated_ = compression == kTiffDeflate || compression == kOldDeflate;
    predictor_ = is_deflated_ ? directory.number(TiffTag::predictor, 1) : 1;
    strip_rows_ = std::clamp<std::uint64_t>(directory.number(TiffTag::rows_per_strip, UINT32_MAX), 1,
                                            format.shape.height);
    if (is_deflated_ || compression == kTiffUncompressed) {
      check_plausible(format.shape.width, format.shape.height, file, is_deflated_ ? 8 * 1032 : 8);
      is_covered_ = options.fast_paths && has_plain_strips(directory);
    }
  }

  Picture read(HostPool& pool) override {
    if (is_covered_) {
      Picture picture = allocate_picture(format, pool);
      bool is_regular = true;
      for (std::size_t strip = 0; is_regular && strip < strips_.offsets.size(); ++strip) {
        is_regular = read_strip(strip, picture, pool);
      }
      if (is_regular) return picture;
    }
    return general_->read(pool);
  }

 private:
  bool has_plain_strips(const TiffDirectory& directory) const {
    const auto bits = directory.numbers(TiffTag::bits_per_sample);
    const auto is_whole = [this](std::uint64_t count) { return count == 8U * size_of(format.type); };
    const std::uint64_t photometric = directory.number(TiffTag::photometric, 0);
    const std::size_t strips = (format.shape.height + strip_rows_ - 1) / strip_rows_;
    return directory.find(TiffTag::tile_width) == nullptr && strips_.offsets.size() == strips &&
           strips_.sizes.size() == strips && !bits.empty() && std::ranges::all_of(bits, is_whole) &&
           (photometric == kTiffGrey || photometric == kTiffRgb) &&
           std::cmp_equal(directory.number(TiffTag::samples_per_pixel, 1), format.shape.channels) &&
           directory.number(TiffTag::planar_config, 1) == 1 &&
           directory.number(TiffTag::fill_order, 1) == 1 &&
           (predictor_ == 1 || (predictor_ == kTiffDifferences && size_of(format.type) <= 4));
  }

  // False for a strip of an unusual size, which libtiff may know what to make of.
  bool read_strip(std::size_t strip, Picture& picture, HostPool& pool) const {
    ImageFormat part = format;
    part.shape.height = static_cast<int>(std::min(strip_rows_, format.shape.height - strip * strip_rows_));
    std::uint8_t* pixels = data_of(picture.bytes) + strip * strip_rows_ * format.row_bytes();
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
  std::unique_ptr<Decoder> general_;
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

std::unique_ptr<Decoder> open_tiff(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<TiffDecoder>(file, first_directory(file), options);
}

}  // namespace pipeline
