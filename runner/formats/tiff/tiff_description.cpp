#include "runner/formats/tiff/tiff_description.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "runner/base/text.h"
#include "runner/formats/tags/edit.h"
#include "runner/formats/tags/xml_text.h"
#include "runner/formats/tiff/imagej_lines.h"

namespace pipeline {
namespace {

constexpr std::string_view kShape = "{\"shape\": [";

// tifffile's shape, without the sides of 1.
std::vector<std::uint64_t> long_sides(std::string_view description) {
  std::vector<std::uint64_t> sides;
  for (const std::string_view side :
       split(description.substr(0, description.find(']')).substr(kShape.size()), ','))
    sides.push_back(parse_number<std::uint64_t>(trim(side)).value_or(1));
  std::erase(sides, 1);
  return sides;
}

void follow_imagej(std::string& description, const Edit& edit) {
  if (edit.input.type != edit.result.type) {
    for (const char* key : {"min", "max"}) remove_line(description, key);
    if (find_line(description, "cf")) edit.lost.emplace_back("ImageJ calibration of values");
    for (const char* key : {"cf", "c0", "c1", "c2", "c3", "c4", "vunit"}) remove_line(description, key);
  }
  for (const char* key : {"images", "slices", "frames"}) {
    if (edit.input.shape.is_volume() && stated(description, key, 1) == edit.input.shape.depth)
      set_line(description, key, edit.result.shape.depth);
  }
  if (!edit.moves) return;
  if (find_line(description, "xorigin") || find_line(description, "yorigin")) {
    const PixelMap::Point origin =
        edit.map.to_result({stated(description, "xorigin", 0.0), stated(description, "yorigin", 0.0)});
    set_line(description, "xorigin", origin.x);
    set_line(description, "yorigin", origin.y);
  }
  if (find_line(description, "zorigin"))
    set_line(description, "zorigin", stated(description, "zorigin", 0.0) - edit.map.first_slice);
}

// Each position has a Pixels element of its own. `change` gets its opening tag.
template <typename Change>
void for_each_pixels_tag(std::string& xml, const Change& change) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = xml.find("Pixels ", done)) != std::string_view::npos;) {
    const std::size_t end = std::min(xml.find('>', start), xml.size());
    std::string tag = xml.substr(start, end - start);
    change(tag);
    result.append(xml, done, start - done).append(tag);
    done = end;
  }
  xml = result.append(xml, done);
}

void follow_ome_geometry(std::string& xml, const Edit& edit) {
  set_xml_value(xml, "SizeX", std::to_string(edit.result.shape.width));
  set_xml_value(xml, "SizeY", std::to_string(edit.result.shape.height));
  for_each_pixels_tag(xml, [&](std::string& tag) {
    const auto x = xml_number(tag, "PhysicalSizeX");
    const auto y = xml_number(tag, "PhysicalSizeY");
    if (edit.map.keeps_axes() ||
        (x && y && xml_values(tag, "PhysicalSizeXUnit") == xml_values(tag, "PhysicalSizeYUnit"))) {
      const PixelMap::Point size = edit.map.pixel_size({x.value_or(1), y.value_or(1)});
      set_xml_value(tag, "PhysicalSizeX", fmt::to_string(size.x));
      set_xml_value(tag, "PhysicalSizeY", fmt::to_string(size.y));
    } else if (x || y) {
      for (const char* name : {"PhysicalSizeX", "PhysicalSizeY"}) remove_xml_properties(tag, name);
      edit.lost.emplace_back("OME pixel size");
    }
  });
  if (remove_xml_properties(xml, "ROI")) edit.lost.emplace_back("OME list of regions");
  if (edit.input.shape.depth == edit.result.shape.depth) return;
  const std::string depth = std::to_string(edit.result.shape.depth);
  set_xml_value(xml, xml_number(xml, "SizeZ") == edit.input.shape.depth ? "SizeZ" : "SizeT", depth);
  // An empty TiffData stands for all the pages in their order.
  for (const char* name : {"TiffData", "Plane"}) remove_xml_properties(xml, name);
  if (const std::size_t end = xml.find("</Pixels>"); end != std::string_view::npos)
    xml.insert(end, "<TiffData/>");
}

void follow_ome(std::string& xml, const Edit& edit) {
  const auto files = xml_values(xml, "FileName");
  const bool is_in_a_set = xml.find("BinaryOnly") != std::string_view::npos ||
                           std::ranges::adjacent_find(files, std::not_equal_to()) != files.end();
  const bool keeps_planes = edit.input.shape.channels == edit.result.shape.channels &&
                            edit.input.shape.depth == edit.result.shape.depth;
  if (is_in_a_set && (edit.renames || !keeps_planes)) {
    edit.lost.emplace_back("OME description, which names the other files of its set,");
    return xml.clear();
  }
  // Without a name, a plane is in the file that holds the description.
  if (!is_in_a_set) remove_xml_properties(xml, "UUID");
  set_xml_value(xml, "BigEndian", "false");
  if (edit.result.shape.channels > 1) set_xml_value(xml, "Interleaved", "true");
  if (edit.input.type != edit.result.type) {
    if (edit.result.type == PixelType::half) {
      edit.lost.emplace_back("OME description, which has no 16-bit floats,");
      return xml.clear();
    }
    // Other elements have a Type too.
    for_each_pixels_tag(xml, [&](std::string& tag) {
      for (const char* name : {"Type", "PixelType"}) set_xml_value(tag, name, name_of(edit.result.type));
    });
  }
  if (edit.input.type != edit.result.type || edit.filters) remove_xml_properties(xml, "SignificantBits");
  if (edit.input.shape.channels != edit.result.shape.channels) {
    for (const char* name : {"SizeC", "SamplesPerPixel"})
      set_xml_value(xml, name, std::to_string(edit.result.shape.channels));
  }
  if (edit.moves) follow_ome_geometry(xml, edit);
}

void remove_json_member(std::string& json, std::string_view key) {
  const std::size_t start = json.find(fmt::format(", \"{}\": ", key));
  if (start != std::string_view::npos) json.erase(start, json.find_first_of(",}", start + 1) - start);
}

void follow_tifffile(std::string& json, const Edit& edit) {
  remove_json_member(json, "truncated");
  std::vector<std::uint64_t> sides;
  for (const Dimension& dimension : array_format_of(edit.result).dimensions) sides.push_back(dimension.size);
  const std::string shape = fmt::format("{}{}", kShape, fmt::join(sides, ", "));
  if (long_sides(shape) == long_sides(json)) return;
  const std::size_t end = std::min(json.find(']'), json.size());
  const bool keeps_axes = edit.result.shape.channels == 1 &&
                          split(std::string_view(json).substr(0, end), ',').size() == sides.size();
  json.replace(0, end, shape);
  if (!keeps_axes) remove_json_member(json, "axes");
}

}  // namespace

TiffDialect dialect_of(std::string_view description) {
  if (description.starts_with("ImageJ=")) return TiffDialect::imagej;
  if (description.starts_with(kShape)) return TiffDialect::tifffile;
  const bool is_ome = description.find("<OME") != std::string_view::npos ||
                      description.find(":OME ") != std::string_view::npos;
  return is_ome ? TiffDialect::ome : TiffDialect::none;
}

std::uint64_t pictures_behind_one_directory(std::string_view description, std::uint64_t samples) {
  if (dialect_of(description) == TiffDialect::imagej)
    return std::max(stated<std::uint64_t>(description, "images", 1), std::uint64_t{1});
  if (dialect_of(description) != TiffDialect::tifffile ||
      description.find("\"truncated\": true") == std::string_view::npos)
    return 1;
  std::uint64_t all = 1;
  for (const std::uint64_t side : long_sides(description)) all *= side;
  return std::max<std::uint64_t>(all / std::max<std::uint64_t>(samples, 1), 1);
}

void follow_tiff_description(std::string& description, const Edit& edit) {
  const TiffDialect dialect = dialect_of(description);
  if (dialect == TiffDialect::imagej) follow_imagej(description, edit);
  if (dialect == TiffDialect::ome) follow_ome(description, edit);
  if (dialect == TiffDialect::tifffile) follow_tifffile(description, edit);
}

}  // namespace pipeline
