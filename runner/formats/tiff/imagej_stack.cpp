// ImageJ's hyperstacks: channels change fastest, then z, then time.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "runner/formats/tiff/imagej_lines.h"
#include "runner/formats/tiff/stack_dialects.h"
#include "runner/frame/units.h"

namespace pipeline {
namespace {

// ImageJ's data, by kind. The names are four letters read as a little-endian number, so they are backwards.
struct Entries {
  std::string kind;
  std::vector<Bytes> values;
};
constexpr std::string_view kLabels = "lbal";
constexpr std::string_view kTables = "stul";
constexpr std::string_view kRanges = "gnar";

// Empty when it is absent or damaged.
std::vector<Entries> read_entries(const TiffFields& fields) {
  const auto lengths = std::ranges::find(fields, TiffTag::imagej_lengths, &TiffField::tag);
  const auto data = std::ranges::find(fields, TiffTag::imagej_data, &TiffField::tag);
  if (lengths == fields.end() || data == fields.end()) return {};
  std::vector<ByteView> parts;
  ByteView rest = data->data;
  for (std::size_t at = 0; at + 4 <= lengths->data.size(); at += 4) {
    const std::size_t bytes = load_number(&lengths->data[at], 4, ByteOrder::little);
    if (bytes > rest.size()) return {};
    parts.push_back(rest.first(bytes));
    rest = rest.subspan(bytes);
  }
  std::vector<Entries> all;
  std::size_t next = 1;
  for (std::size_t at = 4; !parts.empty() && at + 8 <= parts[0].size(); at += 8) {
    Entries& entries = all.emplace_back(Entries{std::string(text_of(parts[0].subspan(at, 4)))});
    const std::size_t count = load_number(&parts[0][at + 4], 4, ByteOrder::little);
    if (count > parts.size() - next) return {};
    for (const ByteView part : std::span(parts).subspan(next, count))
      entries.values.emplace_back(part.begin(), part.end());
    next += count;
  }
  return all;
}

void write_entries(const std::vector<Entries>& all, TiffFields& fields) {
  std::erase_if(fields, [](const TiffField& field) {
    return field.tag == TiffTag::imagej_lengths || field.tag == TiffTag::imagej_data;
  });
  if (all.empty()) return;
  Bytes data{'J', 'I', 'J', 'I'};
  for (const auto& [kind, values] : all) {
    append(data, bytes_of(kind));
    append_number(data, 4, ByteOrder::little, values.size());
  }
  std::vector<std::uint64_t> lengths{data.size()};
  for (const Entries& entries : all) {
    for (const Bytes& value : entries.values) {
      append(data, value);
      lengths.push_back(value.size());
    }
  }
  fields.push_back(number_field(TiffTag::imagej_lengths, TiffType::uint32, lengths));
  fields.push_back({TiffTag::imagej_data, TiffType::uint8, std::move(data)});
}

// The first line of UTF-16 text. A name needs no more than the basic plane.
std::string first_line_of(const Bytes& label) {
  std::string text;
  for (std::size_t at = 0; at + 2 <= label.size(); at += 2) {
    const std::uint64_t code = load_number(&label[at], 2, ByteOrder::little);
    if (code == '\n') break;
    if (code >= 0xd800 && code < 0xe000) continue;
    if (code >= 0x800) text += static_cast<char>(0xe0 | code >> 12);
    if (code >= 0x80) text += static_cast<char>(code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6);
    text += static_cast<char>(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
  }
  return text;
}

// Each channel's planes have one label.
bool labels_name_channels(const std::vector<Bytes>& labels, std::size_t channels) {
  for (std::size_t page = channels; page < labels.size(); ++page) {
    if (labels[page] != labels[page % channels]) return false;
  }
  return labels.size() >= channels;
}

std::vector<Bytes> follow_labels(const std::vector<Bytes>& labels, const AxisEdit& edit) {
  const bool are_names = labels_name_channels(labels, edit.before.channels());
  const bool planes_remain =
      edit.before.times() == edit.after.times() && edit.before.slices() == edit.after.slices();
  if (!are_names && (!planes_remain || labels.size() != edit.before.planes())) return {};
  std::vector<Bytes> result;
  for (std::size_t page = 0; page < edit.after.planes(); ++page) {
    const auto [place, channel] = edit.after.plane_at(page);
    result.push_back(labels[edit.before.page_of(are_names ? FramePlace() : place, edit.channels[channel])]);
  }
  return result;
}

void follow_entries(Entries& entries, const AxisEdit& edit, Lost& lost) {
  std::vector<Bytes>& values = entries.values;
  constexpr std::size_t kRangeBytes = 16;
  if (entries.kind == kLabels) {
    values = follow_labels(values, edit);
  } else if (entries.kind == kTables) {
    const std::vector<Bytes> tables = std::exchange(values, {});
    if (tables.size() < edit.before.channels()) return;
    for (const std::size_t channel : edit.channels) values.push_back(tables[channel]);
  } else if (entries.kind == kRanges) {
    const std::vector<Bytes> ranges = std::exchange(values, {});
    if (ranges.empty() || ranges[0].size() < kRangeBytes * edit.before.channels()) return;
    Bytes& chosen = values.emplace_back();
    for (const std::size_t channel : edit.channels)
      append(chosen, ByteView(ranges[0]).subspan(kRangeBytes * channel, kRangeBytes));
  } else if (entries.kind == " ior" || entries.kind == "revo") {
    values.clear();
    lost.emplace_back("ImageJ selection or overlay");
  }
}

}  // namespace

bool imagej_names_axes(std::string_view description) {
  return std::ranges::any_of(std::array{"images", "channels", "slices", "frames"},
                             [&](const char* key) { return stated<std::size_t>(description, key, 1) > 1; });
}

StackLayout read_imagej_layout(const Metadata& metadata, const TiffPage& page, std::size_t pages) {
  const auto count = [&](std::string_view key) {
    return stated<std::size_t>(metadata.tiff_description, key, 1);
  };
  std::vector<PageAxis> axes{{'T', count("frames")}, {'Z', count("slices")}, {'C', count("channels")}};
  // Some programs count the samples of RGB pages as channels.
  const bool counts_samples = axes[2].size == page.channels && axes[0].size * axes[1].size == pages;
  if (counts_samples) axes[2].size = 1;
  if (axes[0].size == 1 && axes[1].size == 1 && axes[2].size == 1) axes[1].size = count("images");
  require_pages("ImageJ", axes, pages);
  if (const auto images = stated(metadata.tiff_description, "images", pages);
      images != pages && !counts_samples) {
    throw IoError(fmt::format(
        "its ImageJ description disagrees with its pages: it tells of {} images, and the file has {}", images,
        pages));
  }

  StackLayout layout = layout_in_order(std::move(axes));
  for (const auto& [kind, labels] : read_entries(metadata.tiff_fields)) {
    if (kind != kLabels || !labels_name_channels(labels, layout.channels())) continue;
    for (std::size_t c = 0; c < layout.channels(); ++c) layout.channel_names[c] = first_line_of(labels[c]);
  }
  return layout;
}

void read_imagej_calibration(const Metadata& metadata, Calibration& calibration) {
  const std::string& description = metadata.tiff_description;
  const auto positive = [&](std::string_view key, double otherwise) {
    const double value = std::abs(stated(description, key, otherwise));
    return std::isfinite(value) ? value : 0;
  };
  calibration.interval = positive("finterval", 0) * seconds_in(find_line(description, "tunit").value_or("s"));

  const std::string_view unit = find_line(description, "unit").value_or("");
  if (metres_in(unit) == 0 || !metadata.resolution) return;
  const auto microns_in = [&](std::string_view key) {
    return metres_in(find_line(description, key).value_or(unit)) / 1e-6;
  };
  // ImageJ reads the resolution as pixels to its own unit, and leaves out a spacing of 1.
  const double scale = metadata.resolution->was_per_centimetre ? 2.54 : 1;
  const bool has_depth = positive("slices", 1) > 1 || find_line(description, "spacing");
  calibration.unit = "um";
  calibration.spacing = {microns_in("unit") * scale / metadata.resolution->x,
                         microns_in("yunit") * scale / metadata.resolution->y,
                         has_depth ? microns_in("zunit") * positive("spacing", 1) : 0};
}

void follow_imagej_axes(Metadata& metadata, const AxisEdit& edit, Lost& lost) {
  std::string& description = metadata.tiff_description;
  const bool is_new = description.empty();
  if (!is_new && edit.keeps_planes()) return;
  if (is_new) description = "ImageJ=1.11a\nhyperstack=true\n";
  const StackLayout& after = edit.after;
  for (const auto& [key, size] :
       {std::pair("images", after.planes()), std::pair("channels", after.channels()),
        std::pair("slices", after.slices()), std::pair("frames", after.times())}) {
    if (size == 1) {
      remove_line(description, key);
    } else {
      set_line(description, key, static_cast<double>(size));
    }
  }
  if (after.channels() == 1) remove_line(description, "mode");
  // They are those of the first channel.
  if (edit.channels.front() != 0) {
    for (const char* key : {"min", "max"}) remove_line(description, key);
  }

  std::vector<Entries> all = read_entries(metadata.tiff_fields);
  for (Entries& entries : all) follow_entries(entries, edit, lost);
  std::erase_if(all, [](const Entries& entries) { return entries.values.empty(); });
  write_entries(all, metadata.tiff_fields);
}

}  // namespace pipeline
