#include "runner/formats/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/color_tags.h"
#include "runner/formats/exr_layout.h"
#include "runner/formats/tags/edit.h"
#include "runner/formats/tags/exif.h"
#include "runner/formats/tags/xml_text.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

Metadata layout_of(const Metadata& source) {
  return {.format = source.format,
          .image = source.image,
          .data_window = source.data_window,
          .display_window = source.display_window,
          .channel_names = source.channel_names,
          .channel_types = source.channel_types,
          .bits_per_sample = source.bits_per_sample,
          .subsampling = source.subsampling,
          .is_lossless = source.is_lossless,
          .was_turned = source.was_turned,
          .meaning_of_samples = source.meaning_of_samples,
          .fits = source.fits,
          .exr = source.exr};
}

void forget_own_tags(Metadata& metadata) {
  metadata.channel_types.clear();
  metadata.bits_per_sample = 0;
  metadata.is_lossless = false;
  metadata.meaning_of_samples.clear();
  metadata.fits.reset();
  metadata.exr.reset();
  metadata.segments.clear();
  metadata.tiff_fields.clear();
  metadata.tiff_description.clear();
}

// A resolution without a unit that says no more than "square pixels" is a writer's filler.
void follow_resolution(Metadata& metadata, const Edit& edit) {
  if (!metadata.resolution) return;
  Resolution& resolution = *metadata.resolution;
  const bool has_scale =
      metadata.format == "tiff" && (resolution.x != 1 || metadata.tiff_description.starts_with("ImageJ="));
  if (resolution.says_nothing() && !has_scale) return;
  const PixelMap::Point density = edit.density({resolution.x, resolution.y});
  resolution.x = density.x;
  resolution.y = density.y;
}

// A channel keeps the type of the input's channel of its name.
void follow_channels(Metadata& metadata, const ImageFormat& image, const Channels& channels) {
  if (channels.empty() && metadata.image.shape.channels == image.shape.channels) return;
  const std::vector<std::string> names = std::exchange(metadata.channel_names, {});
  const std::vector<PixelType> types = std::exchange(metadata.channel_types, {});
  if (names.empty() || std::ssize(channels) != image.shape.channels) return;
  for (const Channel& channel : channels) {
    metadata.channel_names.push_back(channel.name);
    const auto before = static_cast<std::size_t>(std::ranges::find(names, channel.name) - names.begin());
    if (!types.empty()) metadata.channel_types.push_back(before < types.size() ? types[before] : image.type);
  }
}

// `type` leaves IDs as they are. storage_for() has made the picture wide enough for them.
void apply_type(Metadata& metadata, const ImageFormat& image, const Channels& channels, PixelType type) {
  std::vector<PixelType>& types = metadata.channel_types;
  if (!metadata.exr || image.type != PixelType::float32) return types.clear();
  types.resize(channels.size(), metadata.image.type);
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (channels[i].role != ChannelRole::id) types[i] = type;
  }
}

void refuse_to_round_integers(const Metadata& source, const FileFormat& format, const Channels& channels) {
  if (!source.exr || source.exr->large_numbers.empty() || source.format == format.name) return;
  for (std::size_t i = 0; i < source.channel_types.size(); ++i) {
    const std::string& name = source.channel_names[i];
    if (source.channel_types[i] == PixelType::uint32 &&
        std::ranges::count(channels, name, &Channel::name) > 0) {
      throw IoError(
          fmt::format("{} cannot hold the large integers of the channel {} beside floats; write OpenEXR, "
                      "or leave it out with `channels`",
                      format.title, in_quotes(name)));
    }
  }
}

// The rule for truth: each tag that tells size, scale, position or content is updated or removed.
void follow(Metadata& metadata, const Edit& edit) {
  if (edit.moves) follow_resolution(metadata, edit);
  if (edit.changes_color_space) metadata.color_codes.reset();
  follow_exif(metadata.exif, edit);
  follow_xmp(metadata.xmp, edit);
  if (metadata.format == "png") follow_png_chunks(metadata.segments, edit);
  if (metadata.format == "jpeg") follow_jpeg_segments(metadata.segments, edit);
  if (metadata.format == "fits") follow_fits_cards(metadata.segments, edit);
  follow_tiff_fields(metadata.tiff_fields, edit);
  follow_tiff_description(metadata.tiff_description, edit);
}

}  // namespace

std::array<std::uint32_t, 2> as_fraction(double value, std::uint32_t largest) {
  if (!(value > 1.0 / largest)) return {1, largest};
  if (value >= largest) return {largest, 1};
  // The convergents of its continued fraction.
  std::array<double, 2> before{1, 0};
  std::array<double, 2> best{std::floor(value), 1};
  for (double rest = value - best[0]; std::abs(best[0] / best[1] - value) > 1e-12 * value;) {
    const double term = std::floor(1 / rest);
    rest = 1 / rest - term;
    const std::array next{term * best[0] + before[0], term * best[1] + before[1]};
    if (!(std::max(next[0], next[1]) <= largest)) break;
    before = std::exchange(best, next);
  }
  return {static_cast<std::uint32_t>(std::max(best[0], 1.0)), static_cast<std::uint32_t>(best[1])};
}

SampleKind kind_of(PixelType type) {
  if (!is_integer(type)) return SampleKind::floating;
  const bool is_signed = type == PixelType::int8 || type == PixelType::int16 || type == PixelType::int32;
  return is_signed ? SampleKind::signed_integer : SampleKind::unsigned_integer;
}

Contents contents_of(const Metadata& metadata) {
  Contents all = metadata.found;
  const FileFormat* known = format_named(metadata.format);
  all.format = known != nullptr ? known->title : metadata.format;
  all.bits = metadata.bits_per_sample > 0 ? metadata.bits_per_sample : 8 * size_of(metadata.image.type);
  all.kind = kind_of(metadata.image.type);
  all.has_alpha = metadata.image.alpha != Alpha::none;
  if (!metadata.icc.empty()) all.extras.insert(Extra::icc_profile);
  if (!metadata.exif.empty() && !metadata.names_only_software) all.extras.insert(Extra::exif);
  if (!metadata.xmp.empty()) all.extras.insert(Extra::xmp);
  if (metadata.color_codes && metadata.color_codes != ColorCodes()) all.extras.insert(Extra::color_tags);
  if (metadata.resolution && !metadata.resolution->says_nothing()) all.extras.insert(Extra::resolution);
  return all;
}

void mark_upright(Metadata& metadata, int orientation, const ImageFormat& upright) {
  set_exif_upright(metadata.exif);
  set_xml_value(metadata.xmp, "tiff:Orientation", "1");
  if (orientation == 1) return;
  metadata.was_turned = true;
  const PixelMap map = upright_map(orientation, upright.shape);
  ImageFormat stored = upright;
  if (map.swaps_axes()) std::swap(stored.shape.width, stored.shape.height);
  Lost lost;
  follow(metadata, {.input = stored, .result = upright, .map = map, .moves = true, .lost = lost});
  for (const std::string& tag : lost) metadata.found.unknown_tags.insert(tag);
}

Metadata metadata_for_output(const Metadata* source, const FileFormat& format, const ImageFormat& image,
                             const WriteOptions& options, Warnings& warnings) {
  Metadata result;
  if (source != nullptr) result = options.keep_metadata ? *source : layout_of(*source);

  const PixelBox whole = {0, 0, image.shape.width, image.shape.height};
  const bool same_size = result.data_window.width == whole.width && result.data_window.height == whole.height;
  if (!format.pictures.holds_windows || options.geometry_changed || !same_size) {
    result.data_window = result.display_window = whole;
  }
  if (const auto& shown = options.display_window; shown && format.pictures.holds_windows) {
    result.data_window = {-shown->x, -shown->y, whole.width, whole.height};
    result.display_window = {0, 0, shown->width, shown->height};
  }
  if (source == nullptr) {
    result.bits_per_sample = options.bits;
    tag_colors(result, source, format, image, options, warnings);
    return result;
  }

  refuse_to_round_integers(*source, format, options.channels);
  if (result.format != format.name) forget_own_tags(result);
  if (options.type) result.bits_per_sample = options.bits;
  if (result.image.shape.channels != image.shape.channels) result.meaning_of_samples.clear();
  follow_channels(result, image, options.channels);
  if (options.type) apply_type(result, image, options.channels, *options.type);

  Lost untrue;
  follow(result, {.input = result.image,
                  .result = image,
                  .map = options.pixel_map,
                  .moves = options.geometry_changed,
                  .filters = options.is_filtered,
                  .changes_color_space = options.color_space_changed,
                  .makes_srgb = is_converted(options) && is_srgb(options.color),
                  .renames = options.is_renamed,
                  .picks_channels = options.channels_picked,
                  .keeps_counts = options.keeps_counts,
                  .lost = untrue});
  for (std::string& tag : untrue) tag = fmt::format("the {} would no longer be true, and is left out", tag);
  report_losses(untrue, options, warnings);

  tag_colors(result, source, format, image, options, warnings);
  return result;
}

std::optional<PixelBox> display_window_in_picture(const Metadata& metadata) {
  const PixelBox& data = metadata.data_window;
  const PixelBox& display = metadata.display_window;
  if (data == display) return std::nullopt;
  // A few bytes can ask for any window. A nearly empty frame of a 16K film still passes.
  constexpr double kHarmlessPixels = 1 << 28;
  constexpr double kMostGrowth = 16;
  if (1.0 * display.width * display.height >
      std::max(kHarmlessPixels, kMostGrowth * data.width * data.height)) {
    throw IoError(
        fmt::format("its display window of {}x{} pixels is past the limit for a data window of {}x{}; write "
                    "OpenEXR without a stage that moves pixels, which keeps both windows",
                    display.width, display.height, data.width, data.height));
  }
  return PixelBox{display.x - data.x, display.y - data.y, display.width, display.height};
}

std::optional<PixelBox> window_to_cut(const Metadata* source, const FileFormat& format,
                                      const WriteOptions& options) {
  if (source == nullptr || format.pictures.holds_windows || options.geometry_changed) return std::nullopt;
  return display_window_in_picture(*source);
}

}  // namespace pipeline
