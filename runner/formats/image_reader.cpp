#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/color_tags.h"
#include "runner/formats/image_io.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/tiff/stack_layout.h"

namespace pipeline {
namespace {

std::string_view identify(const InputFile& file) {
  if (file.size() == 0) throw IoError("the file is empty");
  const std::string extension = to_lower(file.path().extension().string());
  const std::string_view by_name =
      format_by_extension(std::string_view(extension).substr(extension.empty() ? 0 : 1));
  const std::string_view by_content = format_by_signature(file.read_some(0, 256));
  // Camera raw files start as TIFF or HEIF do, with a preview where the picture would be.
  if (by_name == "raw" && (by_content == "tiff" || by_content == "heif")) return by_name;
  if (!by_content.empty()) return by_content;
  const FileFormat* named = format_named(by_name);
  if (text_of(file.read_some(0, 3)) == "\x1f\x8b\x08" && by_name != "zfile")
    throw IoError("is compressed with gzip; unpack it");
  if (by_name.empty() || (named != nullptr && !named->signatures.empty()))
    throw IoError("not a picture in any known format");
  return by_name;
}

std::unique_ptr<Decoder> open_decoder(const InputFile& file, const ReadOptions& options) {
  const std::string_view name = identify(file);
  const FileFormat* format = format_named(name);
  if (format != nullptr && !format->advice.empty())
    throw IoError(fmt::format("is a {} file, which is not supported; {}", format->title, format->advice));
  auto decoder = format != nullptr && format->pictures.open != nullptr ? format->pictures.open(file, options)
                                                                       : open_general(file, name, options);
  Metadata& metadata = decoder->metadata;
  metadata.format = name;
  if (metadata.data_window == PixelBox{}) {
    metadata.data_window =
        metadata.display_window = {0, 0, decoder->format.shape.width, decoder->format.shape.height};
  }
  metadata.image = decoder->format;
  check_size(metadata.display_window.width, metadata.display_window.height, options);
  return decoder;
}

class FileReader final : public ImageReader {
 public:
  FileReader(const std::filesystem::path& path, const ReadOptions& options)
      : options_(options), file_(path), decoder_(open_decoder(file_, options)), format_(decoder_->format) {
    Metadata& metadata = decoder_->metadata;
    if (options.display_window_only) cut_ = display_window_in_picture(metadata);
    if (cut_ && options.keeps_overscan) widen_cut();
    if (PixelBox& data = metadata.data_window; cut_)
      data = {data.x + cut_->x, data.y + cut_->y, cut_->width, cut_->height};
    if (decoder_->orientation >= 5) {
      std::swap(metadata.data_window.width, metadata.data_window.height);
      metadata.display_window = metadata.data_window;
    }
    format_.shape.width = metadata.data_window.width;
    format_.shape.height = metadata.data_window.height;
    metadata.image = format_;
    take_metadata();
  }

  const ImageFormat& format() const override { return format_; }
  std::shared_ptr<const Metadata> metadata() const override { return metadata_; }

  FrameDescription description() const override {
    FrameDescription frame = description_of(format_, metadata_->channel_names);
    frame.color = color_of(metadata_);
    frame.channels = channels();
    frame.display_window = shown_;
    frame.calibration = calibration_of(*metadata_);
    if (metadata_->attributes) frame.calibration.interval = frame_interval(*metadata_->attributes);
    return frame;
  }

  Contents contents() const override { return contents_of(*metadata_); }

  Picture read(HostPool& pool, Warnings& warnings) override {
    const int orientation = decoder_->orientation;
    Picture picture = decode(pool);
    take_metadata();
    warnings.insert(warnings.end(), decoder_->warnings.begin(), decoder_->warnings.end());
    if (cut_) picture = cut_window(picture, *cut_, pool);
    if (orientation != 1) picture = turn_upright(picture, orientation, pool);
    // A depth is often infinite. The planner makes other layers finite only for a stage that filters them.
    const std::vector<ChannelSet> layers = color_layers(channels());
    std::vector<int> finite = layers.empty() ? std::vector<int>() : layers.front().all();
    if (picture.encoding == Encoding::pixels)
      report_non_finite(picture, options_.finite_only, warnings, finite);
    if (picture.encoding == Encoding::row_blocks) picture.blocks.finite_channels = std::move(finite);
    return picture;
  }

 private:
  Channels channels() const {
    Channels all = channels_of(format_, metadata_->channel_names);
    for (std::size_t i = 0; i < metadata_->channel_types.size(); ++i) {
      if (metadata_->channel_types[i] == PixelType::uint32) all[i].role = ChannelRole::id;
    }
    return all;
  }

  // To the picture and its display window together.
  void widen_cut() {
    const PixelBox shown = *cut_;
    const int left = std::min(shown.x, 0);
    const int top = std::min(shown.y, 0);
    const std::int64_t width =
        std::max<std::int64_t>(std::int64_t{shown.x} + shown.width, format_.shape.width) - left;
    const std::int64_t height =
        std::max<std::int64_t>(std::int64_t{shown.y} + shown.height, format_.shape.height) - top;
    check_size(width, height, options_);
    cut_ = {left, top, static_cast<int>(width), static_cast<int>(height)};
    if (cut_ != shown) shown_ = {shown.x - left, shown.y - top, shown.width, shown.height};
  }

  void take_metadata() {
    Metadata metadata = decoder_->metadata;
    if (decoder_->orientation != 1) mark_upright(metadata, decoder_->orientation, format_);
    metadata_ = std::make_shared<const Metadata>(std::move(metadata));
  }

  Picture decode(HostPool& pool) {
    for (const Encoding encoding : options_.accepted) {
      if (decoder_->orientation != 1 || cut_) break;
      if (encoding == Encoding::row_blocks && !options_.finite_only) continue;
      if (auto encoded = decoder_->read_encoded(pool, encoding)) return std::move(*encoded);
    }
    return decoder_->read(pool);
  }

  ReadOptions options_;
  InputFile file_;
  std::unique_ptr<Decoder> decoder_;
  ImageFormat format_;
  std::optional<PixelBox> cut_;
  std::optional<PixelBox> shown_;  // Where overscan is kept.
  // A copy, so that the file is closed when the reader goes.
  std::shared_ptr<const Metadata> metadata_;
};

}  // namespace

void report_non_finite(Picture& picture, bool replace, Warnings& warnings, std::span<const int> channels) {
  const NonFinite found = find_non_finite(picture, replace, channels);
  if (found.nans + found.infinities == 0) return;
  warnings.push_back(fmt::format("{} samples are not finite ({} NaN, {} infinite){}",
                                 found.nans + found.infinities, found.nans, found.infinities,
                                 replace ? "; NaN is read as 0 and infinity as 65504" : ""));
}

std::unique_ptr<ImageReader> open_image(const std::filesystem::path& path, const ReadOptions& options) {
  return std::make_unique<FileReader>(path, options);
}

}  // namespace pipeline
