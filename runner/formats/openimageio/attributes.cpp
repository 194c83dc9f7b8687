#include "runner/formats/openimageio/attributes.h"

#include <algorithm>
#include <array>

#include "runner/base/text.h"
#include "runner/formats/openimageio/general_route.h"
#include "stages/profiles/standards.h"

namespace pipeline {

bool describes_encoding(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"oiio:",
                                                              "tiff:",
                                                              "jpeg:",
                                                              "png:",
                                                              "bmp:",
                                                              "pnm:",
                                                              "gif:",
                                                              "heif:",
                                                              "webp:",
                                                              "targa:",
                                                              "raw:",
                                                              "psd:",
                                                              "openexr:",
                                                              "iccprofile",
                                                              "thumbnail_",
                                                              "exif:ycbcr",
                                                              "exif:photometric",
                                                              "exif:samplesperpixel",
                                                              "exif:image",
                                                              "exif:bitspersample"});
  constexpr auto kNames = std::to_array<std::string_view>(
      {"compression", "compressionquality", "planarconfig", "orientation", "textureformat", "xresolution",
       "yresolution", "resolutionunit", "pixelaspectratio", "dpx:packing", "dpx:encodingmethod",
       "dpx:imagedescriptor", "dpx:endoflinepadding", "dpx:endofimagepadding"});
  if (name == "targa:imageid") return false;
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); }) ||
         std::ranges::find(kNames, name) != kNames.end();
}

bool is_descriptive(const OIIO::ParamValue& attribute, std::string_view format_name) {
  const std::string name = to_lower(attribute.name().string());
  if (describes_encoding(name) || (attribute.type() == OIIO::TypeString && attribute.get_string().empty()))
    return false;
  if (format_name == "openexr") return !name.starts_with("screenwindow");
  // The other formats have fixed headers, most of whose fields are never filled in.
  constexpr auto kNames =
      std::to_array<std::string_view>({"artist", "copyright", "datetime", "documentname", "imagedescription",
                                       "software", "targa:imageid", "dpx:timecode", "dpx:userdata"});
  return name.starts_with("iptc:") || std::ranges::count(kNames, name) > 0;
}

double frame_interval(const Attributes& attributes) {
  const OIIO::ImageSpec& spec = attributes.spec;
  // A GIF's rate is a delay that browsers overrule.
  if (spec.find_attribute("oiio:Movie") != nullptr) return 0;
  for (const char* name : {"FramesPerSecond", "dpx:FrameRate", "dpx:TemporalFrameRate", "cineon:FrameRate"}) {
    const OIIO::ParamValue* rate = spec.find_attribute(name);
    if (rate == nullptr) continue;
    const auto* terms = static_cast<const int*>(rate->data());
    const double fps = rate->type() == OIIO::TypeRational ? 1.0 * terms[0] / terms[1] : rate->get_float();
    if (fps >= 0.001 && fps <= 10000) return 1 / fps;
  }
  return 0;
}

bool makes_exif(const OIIO::ParamValue& attribute) {
  const std::string& name = attribute.name().string();
  if (attribute.type() == OIIO::TypeString && attribute.get_string().empty()) return false;
  return name.starts_with("Exif:") || name.starts_with("GPS:") || name == "Make" || name == "Model" ||
         name == "Artist" || name == "Copyright" || name == "ImageDescription";
}

ColorTag exr_color(const OIIO::ImageSpec& spec) {
  const std::string id = spec.get_string_attribute("colorInteropID");
  // Any other ID may stand for a camera's log.
  ColorTag color{.transfer = std::string(id.empty() || id.starts_with("lin_") ? kLinearTransfer : "")};
  std::array<float, 8> stated{};
  if (spec.getattribute("chromaticities", OIIO::TypeDesc(OIIO::TypeDesc::FLOAT, 8), stated.data())) {
    Chromaticities xy{};
    std::ranges::copy(stated, xy.begin());
    color.primaries = find_primaries(xy) != nullptr ? find_primaries(xy)->name : "other";
  }
  for (const StandardSpace& standard : standard_spaces()) {
    if (std::ranges::count(standard.names, id) > 0) color = standard.tag();
  }
  color.space = spec.get_string_attribute("colorSpace", id == "unknown" ? "" : id);
  return color;
}

void set_exr_color(const ColorTag& color, OIIO::ImageSpec& spec) {
  if (color.space.empty() && !color.icc_profile && find_primaries(color.primaries) == nullptr) return;
  if (const Primaries* primaries = find_primaries(color.primaries)) {
    std::array<float, 8> xy{};
    std::ranges::transform(primaries->xy, xy.begin(), [](double value) { return static_cast<float>(value); });
    spec.attribute("chromaticities", OIIO::TypeDesc(OIIO::TypeDesc::FLOAT, 8), xy.data());
  }
  const StandardSpace* standard = find_standard_space(color);
  spec.attribute("colorInteropID", standard != nullptr ? std::string(standard->names.front()) : "unknown");
  if (!color.space.empty()) spec.attribute("colorSpace", color.space);
}

}  // namespace pipeline
