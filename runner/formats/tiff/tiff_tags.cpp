#include "runner/formats/tiff/tiff_tags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runner/base/text.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/tags/edit.h"
#include "runner/formats/tags/exif.h"
#include "runner/formats/tiff/tiff_description.h"
#include "stages/core/sample.h"

namespace pipeline {
namespace {

// They say how the samples are stored, or their range, and the writer makes its own.
bool describes_encoding(TiffTag tag) {
  constexpr auto kRanges = std::to_array<std::pair<int, int>>({
      {254, 266},      // Kind, size, bits, compression, colour model, dithering, fill order.
      {273, 284},      // Strips, orientation, range, resolution, planes.
      {288, 289},      // Free space.
      {292, 297},      // Fax options, the resolution's unit, the page's number.
      {317, 317},      // Predictor.
      {321, 328},      // Tiles, bad fax lines.
      {332, 341},      // Inks, extra samples, sample format and range.
      {347, 347},      // JPEG tables.
      {512, 532},      // Old JPEG, YCbCr.
      {32995, 32998},  // SGI's forms of the above.
      {50674, 50674},  // LERC.
      {59932, 59933},  // Windows' padding.
  });
  return std::ranges::any_of(kRanges, [number = static_cast<int>(tag)](const auto& range) {
    return number >= range.first && number <= range.second;
  });
}

// They hold no offsets, so they can move to another file.
constexpr std::array kCarriedTags = {
    TiffTag::page_name,        TiffTag::x_position,     TiffTag::y_position,    TiffTag::transfer_function,
    TiffTag::white_point,      TiffTag::primaries,      TiffTag::iptc,          TiffTag::photoshop,
    TiffTag::geo_pixel_scale,  TiffTag::geo_tie_points, TiffTag::geo_transform, TiffTag::geo_keys,
    TiffTag::geo_numbers,      TiffTag::geo_text,       TiffTag::gdal_metadata, TiffTag::gdal_no_data,
    TiffTag::camera_model_rpc, TiffTag::imagej_lengths, TiffTag::imagej_data,   TiffTag::palette};

bool contains(std::span<const TiffTag> tags, TiffTag tag) { return std::ranges::count(tags, tag) > 0; }

std::string name_of(TiffTag tag) {
  using enum TiffTag;
  if (tag == iptc || tag == photoshop) return "IPTC and Photoshop data";
  if (tag == imagej_lengths || tag == imagej_data) return "ImageJ data";
  const std::array geo{geo_pixel_scale, geo_tie_points, geo_transform, geo_keys,        geo_numbers,
                       geo_text,        gdal_metadata,  gdal_no_data,  camera_model_rpc};
  return contains(geo, tag) ? "GeoTIFF tags" : fmt::format("TIFF tag {}", static_cast<int>(tag));
}

std::string_view text_in(ByteView data) {
  const std::string_view text = text_of(data);
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

TiffField* find_field(TiffFields& fields, TiffTag tag) {
  const auto found = std::ranges::find(fields, tag, &TiffField::tag);
  return found == fields.end() ? nullptr : &*found;
}

bool erase_field(TiffFields& fields, TiffTag tag) {
  return std::erase_if(fields, [tag](const TiffField& field) { return field.tag == tag; }) > 0;
}

bool holds_exactly(PixelType type, double value) {
  bool holds = false;
  with_sample_type(type, [&]<typename T>(T /*type*/) {
    if constexpr (std::is_integral_v<T>) {
      holds = value == std::trunc(value) && value >= std::numeric_limits<T>::min() &&
              value <= std::numeric_limits<T>::max();
    } else {
      holds = std::isnan(value) || static_cast<double>(static_cast<T>(value)) == value;
    }
  });
  return holds;
}

// Whether samples of this value still have it in the result's type. On the way they are floats.
bool survives_conversion(double value, const Edit& edit) {
  if (value == 0) return true;
  return !edit.rescales() && holds_exactly(PixelType::float32, value) &&
         holds_exactly(edit.result.type, value);
}

std::optional<double> no_data_in(const TiffFields& fields) {
  const auto found = std::ranges::find(fields, TiffTag::gdal_no_data, &TiffField::tag);
  return found == fields.end() ? std::nullopt : parse_number<double>(trim(text_in(found->data)));
}

// ImageJ's data is a list of kinds with their counts, and then the entries, all in the file's byte order.
void make_imagej_data_little_endian(TiffFields& fields) {
  const TiffField* lengths = find_field(fields, TiffTag::imagej_lengths);
  TiffField* field = find_field(fields, TiffTag::imagej_data);
  if (lengths == nullptr || field == nullptr) return;
  std::span<std::uint8_t> rest = field->data;
  std::size_t entry = 0;
  const auto swap_next = [&](int sample_bytes) {
    if (4 * entry + 4 > lengths->data.size()) return false;
    const std::size_t bytes = load_number(&lengths->data[4 * entry++], 4, ByteOrder::little);
    if (bytes > rest.size() || bytes % sample_bytes != 0) return false;
    copy_swapping_bytes(rest.data(), bytes, sample_bytes, rest.data());
    rest = rest.subspan(bytes);
    return true;
  };
  const Bytes before = field->data;
  if (!swap_next(4)) return;
  const std::size_t list_bytes = before.size() - rest.size();
  for (std::size_t at = 4; at + 8 <= list_bytes; at += 8) {
    const std::string_view kind = text_of(before).substr(at, 4);
    const int sample_bytes = kind == "rang" ? 8 : kind == "info" || kind == "labl" || kind == "prop" ? 2 : 1;
    for (std::uint64_t left = load_number(&before[at + 4], 4, ByteOrder::big); left > 0; --left) {
      if (!swap_next(sample_bytes)) return;
    }
  }
}

bool imagej_data_has_regions(TiffFields& fields) {
  const TiffField* lengths = find_field(fields, TiffTag::imagej_lengths);
  const TiffField* field = find_field(fields, TiffTag::imagej_data);
  if (lengths == nullptr || field == nullptr || lengths->data.size() < 4) return false;
  const std::string_view kinds =
      text_of(field->data).substr(0, load_number(lengths->data.data(), 4, ByteOrder::little));
  return kinds.find(" ior") != std::string_view::npos || kinds.find("revo") != std::string_view::npos;
}

std::uint64_t end_of_directory(const TiffDirectory& directory, int& directories_left) {
  std::uint64_t end = directory.link_position() + (directory.is_big() ? 8 : 4);
  for (const auto& entry : directory.entries())
    end = std::max(end, entry.values_position + entry.values_bytes);
  for (const auto& [start, size] : {std::pair(TiffTag::strip_offsets, TiffTag::strip_byte_counts),
                                    std::pair(TiffTag::tile_offsets, TiffTag::tile_byte_counts),
                                    std::pair(TiffTag::thumbnail_offset, TiffTag::thumbnail_length)}) {
    const auto offsets = directory.numbers(start);
    const auto sizes = directory.numbers(size);
    for (std::size_t i = 0; i < std::min(offsets.size(), sizes.size()); ++i)
      end = std::max(end, offsets[i] + sizes[i]);
  }
  for (const TiffTag tag : {TiffTag::exif_directory, TiffTag::gps_directory, TiffTag::interop_directory,
                            TiffTag::sub_directories}) {
    for (const std::uint64_t offset : directory.numbers(tag)) {
      if (--directories_left < 0) return end;
      if (const auto child = directory.at(offset))
        end = std::max(end, end_of_directory(*child, directories_left));
    }
  }
  return end;
}

void note_sub_directories(const TiffDirectory& page, Extras& extras) {
  const auto child = page.at(page.number(TiffTag::sub_directories, 0));
  const bool is_reduced = child && (child->number(TiffTag::subfile_type, 0) & 1) != 0;
  extras.insert(is_reduced ? Extra::smaller_copies : Extra::further_pictures);
}

}  // namespace

void read_tiff_tags(const TiffDirectory& first, Metadata& metadata) {
  Contents& found = metadata.found;
  std::vector<TiffTag> carried;
  std::set<TiffTag> seen;
  for (const auto& entry : first.entries()) {
    const TiffTag tag = entry.tag;
    if (describes_encoding(tag)) continue;
    if (!seen.insert(tag).second) {
      // tifffile puts its shape in a second description.
      if (dialect_of(text_of(first.values(entry))) != TiffDialect::tifffile)
        found.unknown_tags.insert("second " + name_of(tag));
    } else if (tag == TiffTag::icc) {
      metadata.icc = first.values(entry);
    } else if (tag == TiffTag::xmp) {
      metadata.xmp = text_of(first.values(entry));
    } else if (tag == TiffTag::sub_directories) {
      note_sub_directories(first, found.extras);
    } else if (tag == TiffTag::photoshop_layers) {
      found.extras.insert(Extra::layers);
    } else if (contains(exif_tags_in_tiff(), tag) ||
               (tag == TiffTag::palette && first.number(TiffTag::photometric, 0) == kTiffPalette)) {
      continue;
    } else if (contains(kCarriedTags, tag) ||
               (entry.type == TiffType::text && tag != TiffTag::metamorph_planes)) {
      carried.push_back(tag);
      found.own_tags.insert(name_of(tag));
    } else {
      found.unknown_tags.insert(name_of(tag));
    }
  }
  metadata.tiff_fields = read_fields(first, carried);
  if (first.order() == ByteOrder::big) make_imagej_data_little_endian(metadata.tiff_fields);
  metadata.resolution = tiff_resolution(first);

  TiffFields exif = read_fields(first, exif_tags_in_tiff());
  if (const TiffField* field = find_field(exif, TiffTag::description)) {
    const TiffDialect dialect = dialect_of(text_of(field->data));
    if (dialect != TiffDialect::none) {
      const std::string& text = metadata.tiff_description = text_in(field->data);
      erase_field(exif, TiffTag::description);
      if (dialect != TiffDialect::tifffile || !text.ends_with("]}"))
        found.own_tags.insert(dialect == TiffDialect::ome      ? "OME description"
                              : dialect == TiffDialect::imagej ? "ImageJ description"
                                                               : "description");
    }
  }
  if (remove_unmovable_maker_note(exif)) found.unknown_tags.insert("maker note");
  // Nearly every TIFF names the program that wrote it, which is not worth a warning.
  metadata.names_only_software = exif.size() == 1 && exif.front().tag == TiffTag::software;
  metadata.exif = exif_from_fields(std::move(exif));
}

bool has_tags_of_its_own(const TiffDirectory& page, const TiffDirectory& first) {
  return std::ranges::any_of(page.entries(), [&](const TiffDirectory::Entry& entry) {
    if (describes_encoding(entry.tag)) return false;
    const auto* same = first.find(entry.tag);
    if (same != nullptr && same->values_position == entry.values_position) return false;
    const Bytes values = page.values(entry);
    // Bio-Formats repeats the axes there, in ImageJ's words.
    if (entry.tag == TiffTag::description && text_of(values).starts_with("ImageJ=\n")) return false;
    return !text_in(values).empty() && (same == nullptr || first.values(*same) != values);
  });
}

std::uint64_t end_of_page(const TiffDirectory& directory) {
  int directories_left = 64;
  return end_of_directory(directory, directories_left);
}

std::optional<double> no_data_value(const Metadata& metadata) { return no_data_in(metadata.tiff_fields); }

void follow_tiff_fields(TiffFields& fields, const Edit& edit) {
  if (fields.empty()) return;
  follow_geotiff(fields, edit);
  if (TiffField* field = find_field(fields, TiffTag::photoshop)) {
    field->type = TiffType::uint8;
    follow_photoshop(field->data, 0, edit);
  }
  if (TiffField* field = find_field(fields, TiffTag::gdal_metadata)) follow_gdal_metadata(field->data, edit);
  std::erase_if(fields, [](const TiffField& field) { return field.data.empty(); });

  if (edit.changes_color_space) {
    for (const TiffTag tag : {TiffTag::transfer_function, TiffTag::white_point, TiffTag::primaries})
      erase_field(fields, tag);
  }
  if (edit.changes_samples()) {
    for (const TiffTag tag : {TiffTag::transfer_function, TiffTag::palette}) erase_field(fields, tag);
  }
  if (edit.input.type != edit.result.type) {
    const auto no_data = no_data_in(fields);
    if (!(no_data && survives_conversion(*no_data, edit)) && erase_field(fields, TiffTag::gdal_no_data))
      edit.lost.emplace_back("GeoTIFF no-data value");
  }
  if (!edit.moves) return;
  if (!edit.only_scales()) {
    for (const TiffTag tag : {TiffTag::x_position, TiffTag::y_position}) erase_field(fields, tag);
  }
  if (imagej_data_has_regions(fields)) {
    for (const TiffTag tag : {TiffTag::imagej_lengths, TiffTag::imagej_data}) erase_field(fields, tag);
    edit.lost.emplace_back("ImageJ selection or overlay");
  }
  // Microscopes put their pixel size in text of their own.
  std::erase_if(fields, [&](const TiffField& field) {
    if (contains(kCarriedTags, field.tag) && field.tag != TiffTag::camera_model_rpc) return false;
    edit.lost.push_back(field.tag == TiffTag::camera_model_rpc ? "GeoTIFF camera model" : name_of(field.tag));
    return true;
  });
}

TiffFields resolution_fields(const Resolution& resolution) {
  const double scale = resolution.was_per_centimetre ? 2.54 : 1;
  const std::uint64_t unit = resolution.was_per_centimetre ? 3 : resolution.per_inch ? 2 : 1;
  const auto field = [scale](TiffTag tag, double value) {
    const auto fraction = as_fraction(value / scale, UINT32_MAX);
    return number_field(tag, TiffType::rational, {fraction[0] | std::uint64_t{fraction[1]} << 32});
  };
  return {field(TiffTag::x_resolution, resolution.x), field(TiffTag::y_resolution, resolution.y),
          number_field(TiffTag::resolution_unit, TiffType::uint16, {unit})};
}

TiffFields metadata_fields(const Metadata& metadata, const Bytes& exif, const WriteOptions& options,
                           Warnings& warnings) {
  TiffFields fields = exif_fields(exif);
  // Converters copy a stack's description into EXIF. Back in a TIFF, it would be believed.
  if (const TiffField* field = find_field(fields, TiffTag::description);
      field != nullptr && dialect_of(text_of(field->data)) != TiffDialect::none) {
    erase_field(fields, TiffTag::description);
  }
  if (remove_unmovable_maker_note(fields))
    report_losses({"the maker note is left out: its offsets would not hold in a TIFF"}, options, warnings);
  fields.insert(fields.end(), metadata.tiff_fields.begin(), metadata.tiff_fields.end());
  if (const std::string& text = metadata.tiff_description; !text.empty())
    fields.push_back({TiffTag::description, TiffType::text, {text.c_str(), text.c_str() + text.size() + 1}});
  if (!metadata.icc.empty()) fields.push_back({TiffTag::icc, TiffType::undefined, metadata.icc});
  if (!metadata.xmp.empty())
    fields.push_back({TiffTag::xmp, TiffType::uint8, {metadata.xmp.begin(), metadata.xmp.end()}});
  return fields;
}

}  // namespace pipeline
