#include <algorithm>

#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/exif.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/tiff/tiff_pages.h"

namespace pipeline {
namespace {

constexpr std::size_t kStripBytes = std::size_t{512} << 10;

struct Strips {
  std::size_t rows = 0;
  bool is_deflated = false;
  bool holds_differences = false;
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
};

Strips write_strips(OutputFile& file, const ImageFormat& format, const std::uint8_t* samples,
                    Compression compression, HostPool& pool) {
  const std::size_t row_bytes = format.row_bytes();
  Strips strips = {.rows = std::clamp<std::size_t>(kStripBytes / row_bytes, 1, format.shape.height),
                   .is_deflated = compression != Compression::none};
  strips.holds_differences = strips.is_deflated && is_integer(format.type);
  const std::size_t strip_bytes = strips.rows * row_bytes;
  const HostBuffer differences = pool.allocate(strips.holds_differences ? strip_bytes : 0);

  for (std::size_t start = 0; start < format.bytes(); start += strip_bytes) {
    ByteView data = {samples + start, std::min(strip_bytes, format.bytes() - start)};
    if (strips.holds_differences) {
      for (std::size_t at = 0; at < data.size(); at += row_bytes) {
        copy_differences(&data[at], row_bytes, size_of(format.type), format.shape.channels,
                         data_of(differences) + at);
      }
      data = view_of(differences).first(data.size());
    }
    strips.offsets.push_back(file.size());
    if (strips.is_deflated) {
      file.append(view_of(compress(data, compression, pool)));
    } else {
      file.append(data);
    }
    strips.sizes.push_back(file.size() - strips.offsets.back());
  }
  return strips;
}

std::uint64_t sample_format(PixelType type) {
  if (!is_integer(type)) return 3;
  return type == PixelType::int8 || type == PixelType::int16 || type == PixelType::int32 ? 2 : 1;
}

TiffFields layout_fields(const ImageFormat& format, const Strips& strips, bool is_big) {
  using enum TiffType;
  const auto one = [](TiffTag tag, TiffType type, std::uint64_t value) {
    return number_field(tag, type, {value});
  };
  const auto each = [&format](TiffTag tag, std::uint64_t value) {
    return number_field(tag, uint16, std::vector<std::uint64_t>(format.shape.channels, value));
  };
  const int colors = color_channels(format);
  TiffFields fields = {
      one(TiffTag::width, uint32, format.shape.width),
      one(TiffTag::height, uint32, format.shape.height),
      each(TiffTag::bits_per_sample, std::uint64_t{8} * size_of(format.type)),
      each(TiffTag::sample_format, sample_format(format.type)),
      one(TiffTag::compression, uint16, strips.is_deflated ? kTiffDeflate : kTiffUncompressed),
      one(TiffTag::photometric, uint16, colors == 1 ? kTiffGrey : kTiffRgb),
      one(TiffTag::samples_per_pixel, uint16, format.shape.channels),
      one(TiffTag::rows_per_strip, uint32, strips.rows),
      one(TiffTag::planar_config, uint16, 1),
      number_field(TiffTag::strip_offsets, is_big ? uint64 : uint32, strips.offsets),
      number_field(TiffTag::strip_byte_counts, is_big ? uint64 : uint32, strips.sizes),
  };
  if (strips.holds_differences) fields.push_back(one(TiffTag::predictor, uint16, kTiffDifferences));
  if (format.shape.channels > colors) {
    std::vector<std::uint64_t> meanings(format.shape.channels - colors);  // 0 is "unspecified".
    if (format.alpha != Alpha::none) meanings.front() = format.alpha == Alpha::premultiplied ? 1 : 2;
    fields.push_back(number_field(TiffTag::extra_samples, uint16, meanings));
  }
  return fields;
}

void add_metadata_fields(const Outgoing& outgoing, TiffFields& fields) {
  const Metadata& metadata = outgoing.metadata;
  const TiffFields exif = exif_fields(exif_block(outgoing));
  fields.insert(fields.end(), exif.begin(), exif.end());
  fields.insert(fields.end(), metadata.tiff_fields.begin(), metadata.tiff_fields.end());
  if (!metadata.icc.empty()) fields.push_back({TiffTag::icc, TiffType::undefined, metadata.icc});
  if (!metadata.xmp.empty()) {
    fields.push_back({TiffTag::xmp, TiffType::uint8, {metadata.xmp.begin(), metadata.xmp.end()}});
  }
  const Resolution resolution = metadata.resolution.value_or(Resolution{});
  fields.push_back(rational_field(TiffTag::x_resolution, resolution.x));
  fields.push_back(rational_field(TiffTag::y_resolution, resolution.y));
  fields.push_back(number_field(TiffTag::resolution_unit, TiffType::uint16, {resolution.per_inch ? 2U : 1U}));
}

}  // namespace

void write_tiff_pages(OutputFile& file, const TiffPages& pages, Compression compression, HostPool& pool) {
  // Room for either header, since which it needs shows only once the strips are written.
  file.append(tiff_header(true, 0));
  ImageFormat page = pages.format;
  page.shape.depth = 1;
  std::vector<Strips> strips;
  for (std::size_t start = 0; start < pages.samples.size(); start += page.bytes())
    strips.push_back(write_strips(file, page, &pages.samples[start], compression, pool));

  for (const bool is_big : {false, true}) {
    const int link_bytes = is_big ? 8 : 4;
    Bytes tail;
    std::uint64_t first = 0;
    for (const Strips& each : strips) {
      TiffFields fields = layout_fields(page, each, is_big);
      std::erase_if(fields, [&](const TiffField& field) {
        return std::ranges::count(pages.fields, field.tag, &TiffField::tag) > 0;
      });
      fields.insert(fields.end(), pages.fields.begin(), pages.fields.end());
      if (first == 0 && !pages.description.empty())
        fields.push_back(
            {TiffTag::description, TiffType::text, {pages.description.begin(), pages.description.end()}});
      const std::size_t end_of_last = tail.size();
      const std::uint64_t directory = append_directory(tail, file.size(), is_big, std::move(fields));
      if (first == 0) {
        first = directory;
      } else {
        store_number(&tail[end_of_last - link_bytes], link_bytes, ByteOrder::little, directory);
      }
    }
    if (!is_big && file.size() + tail.size() > UINT32_MAX) continue;
    file.append(tail);
    file.write_at(0, tiff_header(is_big, first));
    return;
  }
}

void write_tiff(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  TiffPages pages{format, {data_of(outgoing.picture.bytes), format.bytes()}};
  add_metadata_fields(outgoing, pages.fields);
  write_tiff_pages(file, pages, outgoing.options.compression, outgoing.pool);
}

}  // namespace pipeline
