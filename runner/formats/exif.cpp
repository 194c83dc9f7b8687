#include "runner/formats/exif.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runner/formats/tiff/tiff_directory.h"

namespace pipeline {
namespace {

constexpr std::array kDescriptiveTags = {
    TiffTag::description, TiffTag::make,           TiffTag::model,
    TiffTag::software,    TiffTag::date_time,      TiffTag::artist,
    TiffTag::copyright,   TiffTag::exif_directory, TiffTag::gps_directory};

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
  const std::uint64_t offset = thumbnail->number(TiffTag::thumbnail_offset, 0);
  const std::uint64_t length = thumbnail->number(TiffTag::thumbnail_length, 0);
  // A crop may have been made to hide something, so the bytes go as well as the link.
  if (offset > main.link_position() && offset <= exif.size() && length <= exif.size() - offset) {
    std::fill_n(exif.data() + offset, length, 0);
  }
  store_number(&exif[main.link_position()], 4, main.order(), 0);
}

// Trades the values of two tags of a classic directory.
void swap_values(Bytes& exif, const TiffDirectory& directory, TiffTag first, TiffTag second) {
  const auto* a = directory.find(first);
  const auto* b = directory.find(second);
  if (a == nullptr || b == nullptr) return;
  std::swap_ranges(exif.data() + a->position + 2, exif.data() + a->position + 12,
                   exif.data() + b->position + 2);
}

}  // namespace

int exif_orientation(const Bytes& exif) {
  const auto main = TiffDirectory::first(exif);
  const std::uint64_t orientation = main ? main->number(TiffTag::orientation, 1) : 1;
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

std::optional<Resolution> exif_resolution(const Bytes& exif) {
  const auto main = TiffDirectory::first(exif);
  if (!main) return std::nullopt;
  const std::uint64_t unit = main->number(TiffTag::resolution_unit, 2);
  const double scale = unit == 3 ? 2.54 : 1;
  const Resolution resolution = {scale * rational(*main, TiffTag::x_resolution),
                                 scale * rational(*main, TiffTag::y_resolution), unit != 1};
  if (resolution.x == 0 || resolution.y == 0) return std::nullopt;
  return resolution;
}

Bytes exif_from_tiff(const TiffDirectory& directory) {
  TiffFields fields = read_fields(directory, kDescriptiveTags);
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

void set_exif_upright(Bytes& exif, int old_orientation) {
  const auto main = TiffDirectory::first(exif);
  if (!main) return;
  main->overwrite(exif, TiffTag::orientation, 1);
  if (old_orientation >= 5) {
    swap_values(exif, *main, TiffTag::x_resolution, TiffTag::y_resolution);
    if (const auto details = main->at(main->number(TiffTag::exif_directory, 0))) {
      swap_values(exif, *details, TiffTag::exif_width, TiffTag::exif_height);
    }
  }
  remove_thumbnail(exif, *main);
}

void set_exif_size(Bytes& exif, int width, int height) {
  const auto main = TiffDirectory::first(exif);
  if (!main) return;
  main->overwrite(exif, TiffTag::width, width);
  main->overwrite(exif, TiffTag::height, height);
  if (const auto details = main->at(main->number(TiffTag::exif_directory, 0))) {
    details->overwrite(exif, TiffTag::exif_width, width);
    details->overwrite(exif, TiffTag::exif_height, height);
  }
  remove_thumbnail(exif, *main);
}

}  // namespace pipeline
