// Where a GeoTIFF's pixels lie on the map.

#include <algorithm>
#include <cstring>

#include "runner/formats/tags/edit.h"

namespace pipeline {
namespace {

using Numbers = std::vector<double>;

constexpr std::size_t kTiePoint = 6;  // A pixel's column, row and layer, and its x, y and z on the map.

Numbers take_numbers(TiffFields& fields, TiffTag tag) {
  const auto found = std::ranges::find(fields, tag, &TiffField::tag);
  if (found == fields.end()) return {};
  Numbers numbers(found->type == TiffType::float64 ? found->data.size() / sizeof(double) : 0);
  if (!numbers.empty()) std::memcpy(numbers.data(), found->data.data(), numbers.size() * sizeof(double));
  fields.erase(found);
  return numbers;
}

void put_numbers(TiffFields& fields, TiffTag tag, const Numbers& numbers) {
  if (numbers.empty()) return;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(numbers.data());
  fields.push_back({tag, TiffType::float64, {bytes, bytes + numbers.size() * sizeof(double)}});
}

// With "pixel is point", whole numbers are the centres of pixels.
PixelMap in_raster_space(const TiffFields& fields, const PixelMap& map) {
  constexpr std::uint64_t kRasterType = 1025;
  constexpr std::uint64_t kPixelIsPoint = 2;
  const auto keys = std::ranges::find(fields, TiffTag::geo_keys, &TiffField::tag);
  for (std::size_t at = 8; keys != fields.end() && at + 8 <= keys->data.size(); at += 8) {
    if (load_number(&keys->data[at], 2, ByteOrder::little) == kRasterType &&
        load_number(&keys->data[at + 6], 2, ByteOrder::little) == kPixelIsPoint) {
      return PixelMap{{-0.5, -0.5}}.then(map).then({{0.5, 0.5}});
    }
  }
  return map;
}

}  // namespace

void follow_geotiff(TiffFields& fields, const Edit& edit) {
  if (!edit.moves) return;
  const PixelMap map = in_raster_space(fields, edit.map);
  Numbers scale = take_numbers(fields, TiffTag::geo_pixel_scale);
  Numbers ties = take_numbers(fields, TiffTag::geo_tie_points);
  Numbers matrix = take_numbers(fields, TiffTag::geo_transform);

  if (scale.size() >= 2 && ties.size() == kTiePoint) {
    const auto on_map = [&](PixelMap::Point at) {
      return PixelMap::Point{ties[3] + (at.x - ties[0]) * scale[0], ties[4] - (at.y - ties[1]) * scale[1]};
    };
    const PixelMap::Point corner = on_map(map.keeps_axes() ? map.origin : PixelMap::Point());
    ties = {0, 0, ties[2], corner.x, corner.y, ties[5]};
    if (!map.keeps_axes()) {  // Only a matrix can turn or mirror.
      const double rise = scale.size() > 2 ? scale[2] : 0;
      matrix = {scale[0], 0, 0, corner.x, 0, -scale[1], 0, corner.y, 0, 0, rise, ties[5], 0, 0, 0, 1};
      scale.clear();
      ties.clear();
    }
  } else {
    for (std::size_t at = 0; at + kTiePoint <= ties.size(); at += kTiePoint) {
      const PixelMap::Point moved = map.to_result({ties[at], ties[at + 1]});
      ties[at] = moved.x;
      ties[at + 1] = moved.y;
    }
  }

  if (scale.size() >= 2 && map.keeps_axes()) {
    scale[0] *= map.across.x;
    scale[1] *= map.down.y;
  } else if (!scale.empty()) {
    scale.clear();
    edit.lost.emplace_back("GeoTIFF pixel scale");
  }
  for (std::size_t row = 0; row + 4 <= matrix.size(); row += 4) {
    const auto along = [x = matrix[row], y = matrix[row + 1]](PixelMap::Point step) {
      return x * step.x + y * step.y;
    };
    matrix[row] = along(map.across);
    matrix[row + 1] = along(map.down);
    matrix[row + 3] += along(map.origin);
  }
  put_numbers(fields, TiffTag::geo_pixel_scale, scale);
  put_numbers(fields, TiffTag::geo_tie_points, ties);
  put_numbers(fields, TiffTag::geo_transform, matrix);
}

}  // namespace pipeline
