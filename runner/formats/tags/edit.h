#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "runner/formats/metadata.h"

// The rule for truth: how a picture was changed, and the functions with which each kind of tag follows.
namespace pipeline {

// The result shows all of the input and no more, so positions that are shares of a side still hold.
inline bool only_scales(const PixelMap& map, const Shape& input, const Shape& result) {
  const PixelMap::Point corner = map.to_input({1.0 * result.width, 1.0 * result.height});
  return map.keeps_axes() && std::hypot(map.origin.x, map.origin.y) < 1e-6 &&
         std::hypot(corner.x - input.width, corner.y - input.height) < 1e-6;
}

struct Edit {
  ImageFormat input;
  ImageFormat result;
  PixelMap map;
  bool moves = false;
  bool filters = false;
  bool changes_color_space = false;
  bool makes_srgb = false;
  bool renames = false;
  bool picks_channels = false;
  bool keeps_counts = false;
  Lost& lost;  // Takes the name of a tag that had to go, unless it only repeated the pixels.

  // Then a thumbnail or a statistic shows the picture as it was.
  bool changes_pixels() const { return moves || filters; }
  bool changes_samples() const {
    return input.type != result.type || input.shape.channels != result.shape.channels;
  }
  // Integers are scaled to their new type, so what a number stands for changes.
  bool rescales() const {
    return input.type != result.type && !keeps_counts && (is_integer(input.type) || is_integer(result.type));
  }
  bool only_scales() const { return pipeline::only_scales(map, input.shape, result.shape); }
  // Pixels to a unit of length, across and down.
  PixelMap::Point density(PixelMap::Point before) const {
    const PixelMap::Point size = map.pixel_size({1 / before.x, 1 / before.y});
    return {1 / size.x, 1 / size.y};
  }
};

void follow_exif(Bytes& exif, const Edit& edit);
void follow_xmp(std::string& xmp, const Edit& edit);
// The image resources that start at `start`.
void follow_photoshop(Bytes& block, std::size_t start, const Edit& edit);
void follow_geotiff(TiffFields& fields, const Edit& edit);
void follow_gdal_metadata(Bytes& text, const Edit& edit);
void follow_tiff_fields(TiffFields& fields, const Edit& edit);
void follow_tiff_description(std::string& description, const Edit& edit);
void follow_png_chunks(std::vector<Segment>& chunks, const Edit& edit);
void follow_jpeg_segments(std::vector<Segment>& segments, const Edit& edit);
void follow_fits_cards(std::vector<Segment>& cards, const Edit& edit);

}  // namespace pipeline
