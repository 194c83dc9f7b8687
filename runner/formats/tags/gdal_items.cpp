// GDAL's metadata: a list of <Item> elements. Those of one band have a `sample` attribute.

#include "runner/formats/tags/edit.h"

namespace pipeline {
namespace {

// Removes the items whose opening tag holds `mark`. Returns whether there were any.
bool remove_gdal_items(std::string& xml, std::string_view mark) {
  constexpr std::string_view kEnd = "</Item>";
  const std::size_t length = xml.size();
  for (std::size_t at = 0; (at = xml.find("<Item ", at)) != std::string::npos;) {
    const std::size_t end = xml.find(kEnd, at);
    if (end == std::string::npos) break;
    if (std::string_view(xml).substr(at, xml.find('>', at) - at).find(mark) == std::string_view::npos) {
      at = end;
    } else {
      xml.erase(at, end + kEnd.size() - at);
    }
  }
  return xml.size() != length;
}

}  // namespace

void follow_gdal_metadata(Bytes& text, const Edit& edit) {
  std::string xml(text_of(text));
  if (edit.changes_pixels() || edit.changes_samples()) remove_gdal_items(xml, " name=\"STATISTICS_");
  const bool changes_bands = edit.picks_channels || edit.input.shape.channels != edit.result.shape.channels;
  if (changes_bands && remove_gdal_items(xml, " sample=\"")) edit.lost.emplace_back("GeoTIFF list of bands");
  if (edit.rescales()) {
    bool had_scale = false;
    for (const char* role : {" role=\"scale\"", " role=\"offset\"", " role=\"unittype\""})
      had_scale |= remove_gdal_items(xml, role);
    if (had_scale) edit.lost.emplace_back("GeoTIFF scale or unit of values");
  }
  text.assign(xml.begin(), xml.end());
}

}  // namespace pipeline
