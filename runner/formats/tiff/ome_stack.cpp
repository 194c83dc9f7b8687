// OME-TIFF: an Image for each position, whose TiffData elements say which page holds which plane.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "runner/base/text.h"
#include "runner/formats/tiff/stack_dialects.h"
#include "runner/frame/units.h"

namespace pipeline {
namespace {

using Node = pugi::xml_node;

constexpr std::string_view kLetters = "TZC";

[[noreturn]] void disagree(const std::string& how) {
  throw IoError("its OME description disagrees with its pages: " + how);
}

bool parse(pugi::xml_document& document, std::string_view xml) {
  return document.load_buffer(xml.data(), xml.size(), pugi::parse_full | pugi::parse_ws_pcdata,
                              pugi::encoding_utf8);
}

std::string serialized(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return text.str();
}

// Under any prefix of a namespace.
std::vector<Node> children(Node parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

Node first_child(Node parent, std::string_view name) {
  const std::vector<Node> all = children(parent, name);
  return all.empty() ? Node() : all.front();
}

std::vector<Node> all_pixels(const pugi::xml_document& document) {
  std::vector<Node> found;
  for (const Node image : children(document.document_element(), "Image")) {
    if (const Node pixels = first_child(image, "Pixels")) found.push_back(pixels);
  }
  return found;
}

std::string name_with(std::string_view start, char letter) { return fmt::format("{}{}", start, letter); }

std::size_t number(Node node, const std::string& name, std::size_t otherwise) {
  return node.attribute(name.c_str()).as_ullong(otherwise);
}

template <typename T>
void set(Node node, const std::string& name, const T& value) {
  if (!node.attribute(name.c_str())) node.append_attribute(name.c_str());
  node.attribute(name.c_str()).set_value(fmt::to_string(value).c_str());
}

// The slowest first. SizeC also counts the samples of a page.
std::vector<PageAxis> axes_of(Node pixels, std::size_t samples) {
  const std::string order = pixels.attribute("DimensionOrder").as_string("XYZCT");
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order.substr(2), kLetters))
    throw IoError("its OME description has the unknown DimensionOrder " + in_quotes(order));
  std::vector<PageAxis> axes;
  for (const char letter : order.substr(2)) {
    std::size_t size = number(pixels, name_with("Size", letter), 1);
    if (letter == 'C' && size % samples == 0) size /= samples;
    if (size == 0 || size > UINT32_MAX) disagree(fmt::format("its Size{} is {}", letter, size));
    axes.insert(axes.begin(), {letter, size});
  }
  return axes;
}

void check_against_page(Node pixels, const TiffPage& page) {
  const std::size_t width = number(pixels, "SizeX", page.width);
  const std::size_t height = number(pixels, "SizeY", page.height);
  if (width != page.width || height != page.height)
    disagree(
        fmt::format("it tells of {}x{} pixels, and they have {}x{}", width, height, page.width, page.height));
  const std::string type = to_lower(pixels.attribute("Type").as_string());
  if (!type.empty() && type != name_of(page.type()))
    disagree(fmt::format("it tells of {}, and they hold {}", printable(type), name_of(page.type())));
}

// Tells the TiffData of this file from those of the others in its set.
class OwnData {
 public:
  OwnData(const pugi::xml_document& document, std::string_view file_name)
      : uuid_(document.document_element().attribute("UUID").as_string()), file_name_(file_name) {
    std::set<std::string> files;
    for (const Node pixels : all_pixels(document)) {
      for (const Node data : children(pixels, "TiffData")) {
        const Node file = first_child(data, "UUID");
        if (!file) continue;
        files.insert(fmt::format("{} {}", file.attribute("FileName").as_string(), file.child_value()));
        is_known_by_uuid_ |= !uuid_.empty() && uuid_ == trim(file.child_value());
      }
    }
    is_in_a_set_ = files.size() > 1;
  }

  bool is_in_a_set() const { return is_in_a_set_; }

  bool holds(Node data) const {
    const Node file = first_child(data, "UUID");
    if (!file || !is_in_a_set_) return true;
    return is_known_by_uuid_ ? uuid_ == trim(file.child_value())
                             : file_name_ == file.attribute("FileName").as_string();
  }

 private:
  std::string uuid_;
  std::string file_name_;
  bool is_known_by_uuid_ = false;
  bool is_in_a_set_ = false;
};

// The planes of one position that this file holds.
struct Position {
  std::vector<PageAxis> axes;                               // With as many steps as occur here.
  std::map<std::array<std::size_t, 3>, std::size_t> pages;  // By T, Z and C.
  std::vector<std::string> channel_names;
};

Position read_position(Node pixels, const OwnData& own, const TiffPage& page, std::size_t pages,
                       std::size_t pages_before) {
  Position position{axes_of(pixels, page.channels)};
  const StackLayout whole{position.axes};
  double planes = 1;
  for (const PageAxis& axis : whole.axes) planes *= static_cast<double>(axis.size);
  if (!own.is_in_a_set() && planes > static_cast<double>(pages)) require_pages("OME", whole.axes, pages);

  std::map<char, std::set<std::size_t>> steps;
  const auto add = [&](std::size_t first_plane, std::size_t first_page, std::size_t count) {
    if (first_page > pages || count > pages - first_page)
      disagree(fmt::format("it tells of page {}, and the file has {}", first_page + count, pages));
    if (static_cast<double>(first_plane + count) > planes)
      disagree("it lists more planes than its sizes make");
    for (std::size_t i = 0; i < count; ++i) {
      const auto [place, channel] = whole.plane_at(first_plane + i);
      const std::array index{place.time, place.slice, channel};
      if (!position.pages.emplace(index, first_page + i).second) disagree("it lists a plane twice");
      for (std::size_t axis = 0; axis < index.size(); ++axis) steps[kLetters[axis]].insert(index.at(axis));
    }
  };
  const std::vector<Node> list = children(pixels, "TiffData");
  if (list.empty() && !own.is_in_a_set()) add(0, pages_before, whole.planes());
  for (const Node data : list) {
    if (!own.holds(data)) continue;
    std::size_t first_plane = 0;
    for (const auto& [letter, size] : whole.axes) {
      const std::size_t first = number(data, name_with("First", letter), 0);
      if (first >= size) disagree(fmt::format("it lists a plane past its Size{}", letter));
      first_plane = first_plane * size + first;
    }
    const std::size_t all = std::min(pages, whole.planes() - first_plane);
    add(first_plane, number(data, "IFD", 0), number(data, "PlaneCount", data.attribute("IFD") ? 1 : all));
  }
  if (position.pages.empty() && own.is_in_a_set()) return position;

  check_against_page(pixels, page);
  for (PageAxis& axis : position.axes) axis.size = own.is_in_a_set() ? steps[axis.letter].size() : axis.size;
  require_pages("OME", position.axes, position.pages.size());
  const std::vector<Node> channels = children(pixels, "Channel");
  for (const std::size_t c : steps['C'])
    position.channel_names.emplace_back(c < channels.size() ? channels[c].attribute("Name").as_string() : "");
  return position;
}

void set_axes(Node pixels, const StackLayout& layout, const ImageFormat& page) {
  std::string order = "XY";
  for (const PageAxis& axis : layout.axes) {
    if (axis.letter != 'P') order.insert(2, 1, axis.letter);
  }
  set(pixels, "DimensionOrder", order);
  set(pixels, "SizeZ", layout.slices());
  set(pixels, "SizeC", layout.channels() * page.shape.channels);
  set(pixels, "SizeT", layout.times());
}

// The whole position, in the order of `layout`.
void list_pages(Node pixels, const StackLayout& layout, std::size_t position, Node before) {
  const std::string_view name = pixels.name();
  const std::string element = std::string(name.substr(0, name.find(':') + 1)) + "TiffData";
  const Node data =
      before ? pixels.insert_child_before(element.c_str(), before) : pixels.append_child(element.c_str());
  const std::size_t each = layout.planes() / layout.positions();
  set(data, "IFD", position * each);
  set(data, "PlaneCount", each);
}

void follow_channels(Node pixels, const AxisEdit& edit) {
  const std::vector<Node> channels = children(pixels, "Channel");
  if (channels.size() != edit.before.channels()) {
    for (const Node channel : channels) pixels.remove_child(channel);
    return;
  }
  for (const std::size_t chosen : edit.channels)
    pixels.insert_copy_before(channels[chosen], channels.front());
  for (const Node channel : channels) pixels.remove_child(channel);
}

// A plane that a projection has made has no time or place of its own.
void follow_planes(Node pixels, const AxisEdit& edit) {
  const bool planes_remain =
      edit.before.times() == edit.after.times() && edit.before.slices() == edit.after.slices();
  for (const Node plane : children(pixels, "Plane")) {
    const auto chosen = std::ranges::find(edit.channels, number(plane, "TheC", 0));
    if (planes_remain && chosen != edit.channels.end()) {
      set(plane, "TheC", chosen - edit.channels.begin());
    } else {
      pixels.remove_child(plane);
    }
  }
}

}  // namespace

bool ome_names_axes(std::string_view xml) { return xml.find("SizeX") != std::string_view::npos; }

StackLayout read_ome_layout(std::string_view xml, const TiffPage& page, std::size_t pages,
                            std::string_view file_name) {
  pugi::xml_document document;
  if (!parse(document, xml)) throw IoError("its OME description is damaged: it is not well-formed XML");
  const OwnData own(document, file_name);
  StackLayout layout{.is_part_of_a_set = own.is_in_a_set(),
                     .has_folded_axes = xml.find("ModuloAlongZ") != std::string_view::npos ||
                                        xml.find("ModuloAlongT") != std::string_view::npos};
  std::size_t positions = 0;
  for (const Node pixels : all_pixels(document)) {
    const Position position = read_position(pixels, own, page, pages, layout.pages.size());
    if (position.pages.empty()) continue;
    if (positions++ == 0) {
      layout.axes = position.axes;
      layout.channel_names = position.channel_names;
    }
    if (!std::ranges::is_permutation(position.axes, layout.axes))
      throw IoError("its positions differ in their channels, slices or time points; save each alone");
    for (const auto& [index, each] : position.pages) layout.pages.push_back(each);
    if (layout.pages.size() > pages) break;
  }
  if (positions == 0)
    disagree("it lists no plane of this file; if the file was renamed, give it its old name");
  layout.axes.insert(layout.axes.begin(), {'P', positions});
  require_pages("OME", layout.axes, pages);
  if (std::set(layout.pages.begin(), layout.pages.end()).size() != pages) disagree("it lists a page twice");
  return layout;
}

void read_ome_calibration(std::string_view xml, Calibration& calibration) {
  pugi::xml_document document;
  if (!parse(document, xml) || all_pixels(document).empty()) return;
  const Node pixels = all_pixels(document).front();
  const auto in_units = [&](const std::string& name, const char* usual, auto size_of_unit) {
    const double value = pixels.attribute(name.c_str()).as_double() *
                         size_of_unit(pixels.attribute((name + "Unit").c_str()).as_string(usual));
    return value > 0 && std::isfinite(value) ? value : 0;
  };
  calibration.interval = in_units("TimeIncrement", "s", seconds_in);
  const auto microns = [&](char axis) {
    return in_units(name_with("PhysicalSize", axis), "um",
                    [](std::string_view unit) { return metres_in(unit) / 1e-6; });
  };
  if (microns('X') == 0 || microns('Y') == 0) return;
  calibration.spacing = {microns('X'), microns('Y'), microns('Z')};
  calibration.unit = "um";
}

void follow_ome_axes(std::string& xml, const AxisEdit& edit, Lost& lost) {
  if (edit.keeps_planes()) return;
  pugi::xml_document document;
  if (edit.before.is_part_of_a_set || !parse(document, xml)) {
    lost.emplace_back("OME description, which names the other files of its set,");
    return xml.clear();
  }
  std::size_t position = 0;
  for (Node pixels : all_pixels(document)) {
    set_axes(pixels, edit.after, edit.page);
    follow_channels(pixels, edit);
    follow_planes(pixels, edit);
    for (const Node data : children(pixels, "TiffData")) pixels.remove_child(data);
    list_pages(pixels, edit.after, position++, first_child(pixels, "Plane"));
    for (const Node region : children(pixels.parent(), "ROIRef")) pixels.parent().remove_child(region);
  }
  const std::vector<Node> regions = children(document.document_element(), "ROI");
  for (const Node region : regions) document.document_element().remove_child(region);
  if (!regions.empty()) lost.emplace_back("OME list of regions");
  xml = serialized(document);
}

std::string make_ome_description(const StackLayout& layout, const ImageFormat& page,
                                 const Calibration& calibration) {
  if (page.type == PixelType::half) throw IoError("OME-TIFF has no 16-bit floats; set `type: float`");
  pugi::xml_document document;
  const Node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  Node root = document.append_child("OME");
  set(root, "xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  for (std::size_t position = 0; position < layout.positions(); ++position) {
    Node image = root.append_child("Image");
    set(image, "ID", fmt::format("Image:{}", position));
    Node pixels = image.append_child("Pixels");
    set(pixels, "ID", fmt::format("Pixels:{}", position));
    set(pixels, "Type", name_of(page.type));
    set(pixels, "SizeX", page.shape.width);
    set(pixels, "SizeY", page.shape.height);
    set_axes(pixels, layout, page);
    if (page.shape.channels > 1) set(pixels, "Interleaved", true);
    // Microns and seconds are OME's defaults.
    for (std::size_t axis = 0; axis < calibration.spacing.size(); ++axis) {
      const double microns = calibration.spacing.at(axis) * (metres_in(calibration.unit) / 1e-6);
      if (microns > 0) set(pixels, name_with("PhysicalSize", "XYZ"[axis]), fmt::format("{:.12g}", microns));
    }
    if (calibration.interval > 0) set(pixels, "TimeIncrement", calibration.interval);
    for (std::size_t c = 0; c < layout.channels(); ++c) {
      const Node channel = pixels.append_child("Channel");
      set(channel, "ID", fmt::format("Channel:{}:{}", position, c));
      if (!layout.channel_names[c].empty()) set(channel, "Name", printable(layout.channel_names[c]));
      set(channel, "SamplesPerPixel", page.shape.channels);
    }
    list_pages(pixels, layout, position, {});
  }
  return serialized(document);
}

}  // namespace pipeline
