#include "runner/formats/color_tags.h"

#include <fmt/format.h>
#include <tiff.h>

#include <algorithm>

#include "stages/profiles/icc_profile.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

// Empty when the profile describes the picture.
std::string reason_to_drop_icc(const Bytes& icc, const ImageFormat& image, const WriteOptions& options) {
  constexpr std::size_t kSpaceOffset = 16;
  const std::string_view space = icc.size() < kSpaceOffset + 4 ? "" : text_of(icc).substr(kSpaceOffset, 4);
  if (space == kCmyk)
    return is_cmyk(options)
               ? ""
               : "it describes CMYK, and the pixels were converted to RGB without it; `icc` applies it";
  if (options.color_space_changed && !is_converted(options)) return "a stage changed the colour space";
  const bool is_grey = color_channels(image) == 1;
  if (space == (is_grey ? "GRAY" : "RGB ")) return {};
  return fmt::format("it does not describe {} pixels", is_grey ? "grey" : "RGB");
}

bool has_wide_gamut(const Metadata& metadata) {
  if (!metadata.icc.empty()) return is_wide_gamut(metadata.icc);
  return metadata.color_codes && metadata.color_codes->primaries >= find_primaries("bt2020")->code;
}

void state_color(Metadata& result, const FileFormat& format, const WriteOptions& options,
                 Warnings& warnings) {
  const ColorTag& color = options.color;
  const Extras& room = format.pictures.tags;
  result.color = color;
  result.icc = color.icc_profile ? *color.icc_profile : standard_profile(color);
  const ColorCodes codes = codes_of(color);
  if (!color.icc_profile && codes.primaries != kUnspecifiedCode && codes.transfer != kUnspecifiedCode) {
    result.color_codes = codes;
  } else if (format.name == "heif") {
    result.color_codes = ColorCodes{kUnspecifiedCode, kUnspecifiedCode};
  }
  if (is_cmyk(options)) {
    // With no values, the second field says that the fourth ink is no extra sample.
    result.meaning_of_samples = {
        number_field(TiffTag::photometric, TiffType::uint16, {PHOTOMETRIC_SEPARATED}),
        number_field(TiffTag::extra_samples, TiffType::uint16, {})};
  }
  const bool is_stated = (room.contains(Extra::icc_profile) && !result.icc.empty()) ||
                         (room.contains(Extra::color_tags) && result.color_codes) || format.name == "dpx" ||
                         (format.name == "openexr" && !color.primaries.empty());
  if (!is_stated && color.primaries != "bt709" && (color.icc_profile || !color.primaries.empty())) {
    warnings.push_back(fmt::format(
        "{} cannot say which colour space this is, so other programs will take it for sRGB", format.title));
  }
}

}  // namespace

bool is_converted(const WriteOptions& options) {
  return options.color_space_changed && (options.color.icc_profile || !options.color.space.empty());
}

bool is_cmyk(const WriteOptions& options) { return options.color.space == kCmyk; }

ColorTag color_of(const std::shared_ptr<const Metadata>& metadata) {
  ColorTag color = metadata->color;
  if (!metadata->icc.empty()) color.icc_profile = {metadata, &metadata->icc};
  std::optional<ColorCodes> codes = metadata->color_codes;
  if (!codes && std::ranges::count(metadata->segments, "sRGB", &Segment::type) > 0) codes.emplace();
  if (!codes) return color;
  for (const Primaries& each : all_primaries()) {
    if (each.code == codes->primaries && each.code != kUnspecifiedCode) color.primaries = each.name;
  }
  for (const TransferCurve& each : all_transfer_curves()) {
    if (each.code == codes->transfer && each.code != kUnspecifiedCode) color.transfer = each.name;
  }
  return color;
}

ColorCodes codes_of(const ColorTag& color) {
  const Primaries* primaries = find_primaries(color.primaries);
  const TransferCurve* transfer = find_transfer_curve(color.transfer);
  return {primaries != nullptr ? primaries->code : kUnspecifiedCode,
          transfer != nullptr ? transfer->code : kUnspecifiedCode};
}

void tag_colors(Metadata& result, const Metadata* source, const FileFormat& format, const ImageFormat& image,
                const WriteOptions& options, Warnings& warnings) {
  result.color = {};
  // A stage that changes only the curve, or only another layer, leaves the primaries true.
  if (options.color_space_changed && format.name == "openexr" && options.keep_metadata)
    result.color = options.color;
  // A raw file has no tag to copy, and linear light is not what other programs expect.
  const bool is_developed = source != nullptr && source->format == "raw" && !options.color.primaries.empty();
  if (is_converted(options) || is_developed) {
    state_color(result, format, options, warnings);
  } else if (source != nullptr && !options.keep_metadata && has_wide_gamut(*source)) {
    warnings.emplace_back(
        "`metadata: strip` leaves out a wide-gamut profile, so the colours will look dull; the stage `icc: "
        "srgb` "
        "converts them");
  }
  if (result.icc.empty() || !format.pictures.tags.contains(Extra::icc_profile)) return result.icc.clear();
  if (const std::string reason = reason_to_drop_icc(result.icc, image, options); !reason.empty()) {
    warnings.push_back("the ICC profile was left out: " + reason);
    result.icc.clear();
  }
}

}  // namespace pipeline
