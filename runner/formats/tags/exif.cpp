#include "runner/formats/tags/exif.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runner/formats/tags/edit.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;

// With Windows' rating, title, comment, author, keywords and subject, and the settings for printers.
constexpr std::array kDescriptiveTags = {
    TiffTag::description, TiffTag::make,           TiffTag::model,         TiffTag::software,
    TiffTag::date_time,   TiffTag::artist,         TiffTag::host_computer, TiffTag::document_name,
    TiffTag::copyright,   TiffTag::exif_directory, TiffTag::gps_directory, TiffTag{18246},
    TiffTag{18249},       TiffTag{40091},          TiffTag{40092},         TiffTag{40093},
    TiffTag{40094},       TiffTag{40095},          TiffTag{50341}};

// 0 when it is absent or damaged.
double rational(const TiffDirectory& directory, TiffTag tag) {
  const auto* entry = directory.find(tag);
  const Bytes data =
      entry != nullptr && entry->type == TiffType::rational ? directory.values(*entry) : Bytes();
  if (data.empty()) return 0;
  const auto denominator = static_cast<double>(load_number(&data[4], 4, directory.order()));
  return denominator == 0 ? 0
                          : static_cast<double>(load_number(data.data(), 4, directory.order())) / denominator;
}

void remove_thumbnail(Bytes& exif, const TiffDirectory& main) {
  const auto thumbnail = main.at(main.next());
  if (!thumbnail) return;
  // The stage may have been run to hide something, so the bytes go as well as the link.
  for (const auto& [start, size] : {std::pair(TiffTag::thumbnail_offset, TiffTag::thumbnail_length),
                                    std::pair(TiffTag::strip_offsets, TiffTag::strip_byte_counts)}) {
    const auto offsets = thumbnail->numbers(start);
    const auto lengths = thumbnail->numbers(size);
    for (std::size_t i = 0; i < std::min(offsets.size(), lengths.size()); ++i) {
      if (offsets[i] > main.link_position() && offsets[i] <= exif.size() &&
          lengths[i] <= exif.size() - offsets[i])
        std::fill_n(exif.data() + offsets[i], lengths[i], 0);
    }
  }
  store_number(&exif[main.link_position()], 4, main.order(), 0);
}

void follow_density(Bytes& exif, const TiffDirectory& directory, TiffTag across, TiffTag down,
                    const Edit& edit) {
  const PixelMap::Point before{rational(directory, across), rational(directory, down)};
  if (before.x == 0 || before.y == 0) return;
  const PixelMap::Point after = edit.density(before);
  const auto* x = directory.find(across);
  const auto* y = directory.find(down);
  // Some writers let both entries share one value.
  std::uint64_t y_position = y->values_position;
  if (y_position == x->values_position && after.x != after.y) {
    y_position = exif.size() + exif.size() % 2;
    exif.resize(y_position + 8);
    store_number(&exif[y->position + 8], 4, directory.order(), y_position);
  }
  for (const auto& [position, value] :
       {std::pair(x->values_position, after.x), std::pair(y_position, after.y)}) {
    const auto fraction = as_fraction(value, INT32_MAX);
    store_number(&exif[position], 4, directory.order(), fraction[0]);
    store_number(&exif[position + 4], 4, directory.order(), fraction[1]);
  }
}

// The subject's place is a point, perhaps with a diameter or a width and a height.
void follow_subject(Bytes& exif, const TiffDirectory& details, TiffTag tag, const Edit& edit) {
  const auto* entry = details.find(tag);
  const auto numbers = details.numbers(tag);
  if (numbers.size() < 2 || numbers.size() > 4 || entry->type != TiffType::uint16) return;
  std::vector<double> values(numbers.begin(), numbers.end());
  const PixelMap::Point centre = edit.map.to_result({values[0], values[1]});
  const Shape& shape = edit.result.shape;
  if (!(centre.x >= 0 && centre.x <= shape.width && centre.y >= 0 && centre.y <= shape.height))
    return details.erase(exif, tag);
  values[0] = centre.x;
  values[1] = centre.y;
  if (values.size() > 2) {
    const PixelMap::Point sides = edit.density({std::max(values[2], 1.0), std::max(values.back(), 1.0)});
    values.back() = sides.y;
    values[2] = sides.x;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    store_number(&exif[entry->values_position + 2 * i], 2, details.order(),
                 std::lround(std::min(values[i], 65535.0)));
  }
}

// Each edit takes the directory anew, since the one before may have moved its entries.
std::optional<TiffDirectory> details_of(const Bytes& exif) {
  const auto main = TiffDirectory::first(exif);
  return main && !main->is_big() ? main->at(main->number(TiffTag::exif_directory, 0)) : std::nullopt;
}

}  // namespace

Bytes exif_without_prefix(ByteView chunk) {
  constexpr std::string_view kPrefix = "Exif\0\0"sv;
  if (text_of(chunk).starts_with(kPrefix)) chunk = chunk.subspan(kPrefix.size());
  return {chunk.begin(), chunk.end()};
}

int exif_orientation(const Bytes& exif) {
  const auto main = TiffDirectory::first(exif);
  const std::uint64_t orientation = main ? main->number(TiffTag::orientation, 1) : 1;
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

void set_exif_upright(Bytes& exif) {
  if (const auto main = TiffDirectory::first(exif)) main->overwrite(exif, TiffTag::orientation, 1);
}

PixelMap upright_map(int orientation, const Shape& upright) {
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const PixelMap::Point across{from_right ? -1.0 : 1.0, 0};
  const PixelMap::Point down{0, from_bottom ? -1.0 : 1.0};
  if (orientation < 5) return PixelMap::centred(upright, upright, across, down);
  return PixelMap::centred({upright.height, upright.width}, upright, down, across);
}

std::optional<Resolution> tiff_resolution(const TiffDirectory& directory) {
  const std::uint64_t unit = directory.number(TiffTag::resolution_unit, 2);
  const double scale = unit == 3 ? 2.54 : 1;
  const Resolution resolution = {scale * rational(directory, TiffTag::x_resolution),
                                 scale * rational(directory, TiffTag::y_resolution), unit != 1, unit == 3};
  if (resolution.x == 0 || resolution.y == 0) return std::nullopt;
  return resolution;
}

std::optional<Resolution> exif_resolution(const Bytes& exif) {
  const auto main = TiffDirectory::first(exif);
  return main ? tiff_resolution(*main) : std::nullopt;
}

std::span<const TiffTag> exif_tags_in_tiff() { return kDescriptiveTags; }

Bytes exif_from_fields(TiffFields fields) {
  if (fields.empty()) return {};
  Bytes tail;
  Bytes exif =
      tiff_header(false, append_directory(tail, tiff_header(false, 0).size(), false, std::move(fields)));
  append(exif, tail);
  return exif;
}

TiffFields exif_fields(const Bytes& exif) {
  const auto main = TiffDirectory::first(exif);
  return main ? read_fields(*main, kDescriptiveTags) : TiffFields();
}

bool remove_unmovable_maker_note(TiffFields& fields) {
  const auto details = std::ranges::find(fields, TiffTag::exif_directory, &TiffField::tag);
  if (details == fields.end()) return false;
  const std::size_t removed = std::erase_if(details->children, [](const TiffField& field) {
    constexpr std::array kSelfContained{"Nikon\0\2"sv, "OLYMPUS\0"sv, "OM SYSTEM\0"sv,
                                        "FUJIFILM"sv,  "Apple iOS"sv, "PENTAX \0"sv};
    return field.tag == TiffTag::maker_note &&
           std::ranges::none_of(kSelfContained, [&](std::string_view start) {
             return text_of(field.data).starts_with(start);
           });
  });
  if (details->children.empty()) fields.erase(details);
  return removed > 0;
}

void follow_exif(Bytes& exif, const Edit& edit) {
  const auto main = TiffDirectory::first(exif);
  if (!main || main->is_big()) return;
  if (edit.changes_pixels()) remove_thumbnail(exif, *main);
  if (const auto details = details_of(exif); details && edit.changes_color_space) {
    constexpr std::uint32_t kUncalibrated = 0xffff;
    details->overwrite(exif, TiffTag::color_space, edit.makes_srgb ? 1 : kUncalibrated);
  }
  if (!edit.moves) return;
  const Shape& shape = edit.result.shape;
  main->overwrite(exif, TiffTag::width, shape.width);
  main->overwrite(exif, TiffTag::height, shape.height);
  follow_density(exif, *main, TiffTag::x_resolution, TiffTag::y_resolution, edit);
  if (const auto details = details_of(exif)) {
    details->overwrite(exif, TiffTag::exif_width, shape.width);
    details->overwrite(exif, TiffTag::exif_height, shape.height);
    follow_density(exif, *details, TiffTag::focal_plane_x_resolution, TiffTag::focal_plane_y_resolution,
                   edit);
  }
  for (const TiffTag tag : {TiffTag::subject_area, TiffTag::subject_location}) {
    if (const auto details = details_of(exif)) follow_subject(exif, *details, tag, edit);
  }
}

}  // namespace pipeline
