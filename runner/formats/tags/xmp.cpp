#include <fmt/format.h>

#include <initializer_list>

#include "runner/formats/tags/edit.h"
#include "runner/formats/tags/xml_text.h"

namespace pipeline {
namespace {

bool remove_all(std::string& xmp, std::initializer_list<std::string_view> prefixes) {
  bool had_any = false;
  for (const std::string_view prefix : prefixes) had_any |= remove_xml_properties(xmp, prefix);
  return had_any;
}

void follow_density(std::string& xmp, std::string_view across, std::string_view down, const Edit& edit) {
  const auto x = xml_number(xmp, across);
  const auto y = xml_number(xmp, down);
  if (!x && !y) return;
  const PixelMap::Point density = edit.density({x ? *x : *y, y ? *y : *x});
  for (const auto& [name, value] : {std::pair(across, density.x), std::pair(down, density.y)}) {
    const auto fraction = as_fraction(value, INT32_MAX);
    set_xml_value(xmp, name, fmt::format("{}/{}", fraction[0], fraction[1]));
  }
}

void scale_lengths(std::string& xmp, std::initializer_list<std::string_view> names, double step) {
  for (const std::string_view name : names) {
    if (const auto length = xml_number(xmp, name))
      set_xml_value(xmp, name, fmt::format("{:.0f}", *length / step));
  }
}

void follow_positions(std::string& xmp, const Edit& edit) {
  remove_all(xmp, {"exif:SubjectArea", "exif:SubjectLocation"});
  if (edit.only_scales()) {
    scale_lengths(xmp,
                  {"GPano:FullPanoWidthPixels", "GPano:CroppedAreaImageWidthPixels",
                   "GPano:CroppedAreaLeftPixels", "stDim:w"},
                  edit.map.across.x);
    scale_lengths(xmp,
                  {"GPano:FullPanoHeightPixels", "GPano:CroppedAreaImageHeightPixels",
                   "GPano:CroppedAreaTopPixels", "stDim:h"},
                  edit.map.down.y);
    return;
  }
  remove_all(xmp, {"crs:Crop", "crs:HasCrop"});
  if (remove_all(xmp, {"GPano:"})) edit.lost.emplace_back("XMP panorama");
  if (remove_all(xmp, {"mwg-rs:Regions", "MP:RegionInfo", "Iptc4xmpExt:ImageRegion"}))
    edit.lost.emplace_back("XMP list of regions");
}

}  // namespace

void follow_xmp(std::string& xmp, const Edit& edit) {
  if (xmp.empty()) return;
  // They announce the gain map or the clip that followed the picture.
  remove_all(xmp, {"Container:Directory", "GContainer:Directory", "hdrgm:", "HDRGainMap:",
                   "GCamera:MotionPhoto", "GCamera:MicroVideo", "Camera:MotionPhoto", "Camera:MicroVideo"});
  if (edit.changes_pixels()) remove_all(xmp, {"xmp:Thumbnails", "xap:Thumbnails"});
  if (edit.changes_samples()) {
    remove_all(xmp, {"tiff:BitsPerSample", "tiff:SamplesPerPixel", "tiff:PhotometricInterpretation"});
  }
  if (edit.changes_color_space || color_channels(edit.input) != color_channels(edit.result))
    remove_all(xmp, {"photoshop:ICCProfile", "photoshop:ColorMode", "exif:ColorSpace"});
  if (!edit.moves) return;
  for (const char* name : {"tiff:ImageWidth", "exif:PixelXDimension"})
    set_xml_value(xmp, name, std::to_string(edit.result.shape.width));
  for (const char* name : {"tiff:ImageLength", "tiff:ImageHeight", "exif:PixelYDimension"})
    set_xml_value(xmp, name, std::to_string(edit.result.shape.height));
  follow_density(xmp, "tiff:XResolution", "tiff:YResolution", edit);
  follow_density(xmp, "exif:FocalPlaneXResolution", "exif:FocalPlaneYResolution", edit);
  follow_positions(xmp, edit);
}

}  // namespace pipeline
