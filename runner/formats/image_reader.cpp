#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/image_io.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/pixel_edits.h"

namespace pipeline {
namespace {

std::string_view identify(const InputFile& file) {
  if (file.size() == 0) throw IoError("the file is empty");
  const std::string extension = to_lower(file.path().extension().string());
  const std::string_view by_name =
      format_by_extension(std::string_view(extension).substr(extension.empty() ? 0 : 1));
  const std::string_view by_content = format_by_signature(file.read_some(0, 32));
  // Camera raw files start as TIFF or HEIF do, with a preview where the picture would be.
  if (by_name == "raw" && (by_content == "tiff" || by_content == "heif")) return by_name;
  if (!by_content.empty()) return by_content;
  const FileFormat* named = format_named(by_name);
  if (by_name.empty() || (named != nullptr && !named->signatures.empty()))
    throw IoError("not a picture in any known format");
  return by_name;
}

std::unique_ptr<Decoder> open_decoder(const InputFile& file, const ReadOptions& options) {
  const std::string_view name = identify(file);
  const FileFormat* format = format_named(name);
  auto decoder = format != nullptr && format->pictures.open != nullptr ? format->pictures.open(file, options)
                                                                       : open_general(file, name, options);
  Metadata& metadata = decoder->metadata;
  metadata.format = name;
  if (metadata.data_window == PixelBox{}) {
    metadata.data_window =
        metadata.display_window = {0, 0, decoder->format.shape.width, decoder->format.shape.height};
  }
  check_size(metadata.display_window.width, metadata.display_window.height, options);
  return decoder;
}

class FileReader final : public ImageReader {
 public:
  FileReader(const std::filesystem::path& path, const ReadOptions& options)
      : options_(options), file_(path), decoder_(open_decoder(file_, options)), format_(decoder_->format) {
    Metadata& metadata = decoder_->metadata;
    if (options.display_window_only) cut_ = display_window_in_picture(metadata);
    if (cut_) metadata.data_window = metadata.display_window;
    if (decoder_->orientation != 1) mark_upright(metadata, decoder_->orientation);
    format_.shape.width = metadata.data_window.width;
    format_.shape.height = metadata.data_window.height;
    metadata_ = std::make_shared<const Metadata>(metadata);
  }

  const ImageFormat& format() const override { return format_; }
  std::shared_ptr<const Metadata> metadata() const override { return metadata_; }

  FrameDescription description() const override {
    FrameDescription frame = description_of(format_, metadata_->channel_names);
    if (!metadata_->icc.empty()) frame.color.icc_profile = {metadata_, &metadata_->icc};
    if (metadata_->format == "openexr" || metadata_->format == "hdr") frame.color.transfer = "linear";
    if (std::ranges::count(metadata_->segments, "sRGB", &Segment::type) > 0) {
      frame.color.primaries = "bt709";
      frame.color.transfer = "iec61966-2-1";
    }
    if (const auto& resolution = metadata_->resolution) {
      const double length = resolution->per_inch ? 1000 * kMetresPerInch : resolution->x;
      frame.calibration = {{length / resolution->x, length / resolution->y},
                           resolution->per_inch ? "mm" : ""};
    }
    return frame;
  }

  Contents contents() const override {
    const FileFormat* known = format_named(metadata_->format);
    Contents found{
        .format = known != nullptr ? std::string(known->title) : metadata_->format,
        .bits = metadata_->bits_per_sample > 0 ? metadata_->bits_per_sample : 8 * size_of(format_.type),
        .has_alpha = format_.alpha != Alpha::none,
        .extras = decoder_->extras};
    if (!metadata_->icc.empty()) found.extras.insert(Extra::icc_profile);
    if (!metadata_->exif.empty()) found.extras.insert(Extra::exif);
    if (!metadata_->xmp.empty()) found.extras.insert(Extra::xmp);
    return found;
  }

  Picture read(HostPool& pool, Warnings& warnings) override {
    const int orientation = decoder_->orientation;
    Picture picture = decode(pool);
    metadata_ = std::make_shared<const Metadata>(decoder_->metadata);
    warn_of_lost_extras(decoder_->extras, warnings);
    warnings.insert(warnings.end(), decoder_->warnings.begin(), decoder_->warnings.end());
    if (cut_) picture = cut_window(picture, *cut_, pool);
    if (orientation != 1) picture = turn_upright(picture, orientation, pool);
    report_non_finite(picture, options_.finite_only, warnings);
    return picture;
  }

 private:
  Picture decode(HostPool& pool) {
    for (const Encoding encoding : options_.accepted) {
      if (decoder_->orientation != 1) break;
      if (auto encoded = decoder_->read_encoded(pool, encoding)) return std::move(*encoded);
    }
    return decoder_->read(pool);
  }

  ReadOptions options_;
  InputFile file_;
  std::unique_ptr<Decoder> decoder_;
  ImageFormat format_;
  std::optional<PixelBox> cut_;
  // A copy, so that the file is closed when the reader goes.
  std::shared_ptr<const Metadata> metadata_;
};

}  // namespace

void report_non_finite(Picture& picture, bool replace, Warnings& warnings) {
  const NonFinite found = find_non_finite(picture, replace);
  if (found.nans + found.infinities == 0) return;
  warnings.push_back(fmt::format("{} samples are not finite ({} NaN, {} infinite){}",
                                 found.nans + found.infinities, found.nans, found.infinities,
                                 replace ? "; NaN is read as 0 and infinity as 65504" : ""));
}

std::unique_ptr<ImageReader> open_image(const std::filesystem::path& path, const ReadOptions& options) {
  return std::make_unique<FileReader>(path, options);
}

}  // namespace pipeline
