#include <algorithm>
#include <utility>

#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/tiff/tiff_description.h"
#include "runner/formats/tiff/tiff_pages.h"
#include "runner/formats/tiff/tiff_tags.h"

namespace pipeline {
namespace {

constexpr std::size_t kStripBytes = std::size_t{512} << 10;

std::uint64_t sample_format(PixelType type) {
  if (!is_integer(type)) return 3;
  return type == PixelType::int8 || type == PixelType::int16 || type == PixelType::int32 ? 2 : 1;
}

TiffFields layout_fields(const ImageFormat& format, const TiffStrips& strips, bool is_big) {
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

TiffFields page_fields(const TiffPages& pages, const TiffStrips& strips, bool is_big, bool is_first) {
  TiffFields fields = layout_fields(pages.format, strips, is_big);
  std::erase_if(fields, [&](const TiffField& field) {
    return std::ranges::count(pages.fields, field.tag, &TiffField::tag) > 0;
  });
  fields.insert(fields.end(), pages.fields.begin(), pages.fields.end());
  std::erase_if(fields, [](const TiffField& field) {
    return field.tag == TiffTag::extra_samples && field.data.empty();
  });
  if (is_first) fields.insert(fields.end(), pages.first_fields.begin(), pages.first_fields.end());
  return fields;
}

std::size_t rows_in_strip(const ImageFormat& format) {
  return std::clamp<std::size_t>(kStripBytes / format.row_bytes(), 1, format.shape.height);
}

TiffStrips append_packed_strips(OutputFile& file, const Picture& packed) {
  TiffStrips strips = {.rows = static_cast<std::size_t>(packed.blocks.rows),
                       .is_deflated = true,
                       .holds_differences = packed.blocks.coding == RowBlocks::Coding::differences};
  for (const PackedStream& stream : packed.blocks.streams) {
    strips.offsets.push_back(file.size() + stream.offset);
    strips.sizes.push_back(stream.bytes);
  }
  file.append(view_of(packed.bytes));
  return strips;
}

}  // namespace

StripCoding strip_coding(const ImageFormat& format, std::string_view description, Compression compression) {
  // ImageJ ignores the predictor of deflated strips, and shows the differences as if they were the picture.
  const TiffDialect dialect = dialect_of(description);
  const bool may_meet_imagej = dialect == TiffDialect::imagej || dialect == TiffDialect::ome ||
                               (format.shape.channels == 1 && compression != Compression::small);
  return {compression, compression != Compression::none && is_integer(format.type) && !may_meet_imagej};
}

RowBlocks tiff_blocks(const ImageFormat& format, std::string_view description) {
  using enum RowBlocks::Coding;
  return {strip_coding(format, description, Compression::fast).takes_differences ? differences : plain,
          static_cast<int>(rows_in_strip(format))};
}

TiffStrips encode_strips(const ImageFormat& format, const std::uint8_t* samples, StripCoding coding,
                         std::uint64_t start, HostPool& pool, const std::function<void(ByteView)>& take) {
  const std::size_t row_bytes = format.row_bytes();
  TiffStrips strips = {.rows = rows_in_strip(format),
                       .is_deflated = coding.compression != Compression::none,
                       .holds_differences = coding.takes_differences};
  const std::size_t strip_bytes = strips.rows * row_bytes;
  const HostBuffer differences = pool.allocate(strips.holds_differences ? strip_bytes : 0);

  for (std::size_t done = 0; done < format.bytes(); done += strip_bytes) {
    ByteView data = {samples + done, std::min(strip_bytes, format.bytes() - done)};
    if (strips.holds_differences) {
      for (std::size_t at = 0; at < data.size(); at += row_bytes) {
        copy_differences(&data[at], row_bytes, size_of(format.type), format.shape.channels,
                         data_of(differences) + at);
      }
      data = view_of(differences).first(data.size());
    }
    const HostBuffer deflated = strips.is_deflated ? compress(data, coding.compression, pool) : HostBuffer();
    if (strips.is_deflated) data = view_of(deflated);
    take(data);
    strips.offsets.push_back(std::exchange(start, start + data.size()));
    strips.sizes.push_back(data.size());
  }
  return strips;
}

Bytes head_of_page_run(const TiffPages& pages) {
  if (pages.format.bytes() > UINT32_MAX)
    throw IoError("ImageJ's files hold no page of 4 GiB; name it .ome.tif");
  const auto head_with = [&](std::uint64_t first_sample) {
    const TiffStrips strip{.rows = static_cast<std::size_t>(pages.format.shape.height),
                           .offsets = {first_sample},
                           .sizes = {pages.format.bytes()}};
    Bytes tail;
    Bytes head = tiff_header(false, append_directory(tail, tiff_header(false, 0).size(), false,
                                                     page_fields(pages, strip, false, true)));
    append(head, tail);
    return head;
  };
  return head_with(head_with(0).size());
}

void finish_tiff(OutputFile& file, const TiffPages& pages, const std::vector<TiffStrips>& strips) {
  for (const bool is_big : {false, true}) {
    const int link_bytes = is_big ? 8 : 4;
    Bytes tail;
    std::uint64_t first = 0;
    for (const TiffStrips& each : strips) {
      TiffFields fields = page_fields(pages, each, is_big, first == 0);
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
  TiffPages pages{format};
  const Metadata& metadata = outgoing.metadata;
  pages.fields = resolution_fields(metadata.resolution.value_or(Resolution()));
  pages.fields.insert(pages.fields.end(), metadata.meaning_of_samples.begin(),
                      metadata.meaning_of_samples.end());
  pages.first_fields = metadata_fields(metadata, exif_block(outgoing), outgoing.options, outgoing.warnings);
  file.append(Bytes(kTiffHeaderBytes));
  const StripCoding coding = strip_coding(format, metadata.tiff_description, outgoing.options.compression);
  const TiffStrips strips = outgoing.picture.encoding == Encoding::row_blocks
                                ? append_packed_strips(file, outgoing.picture)
                                : encode_strips(format, data_of(outgoing.picture.bytes), coding, file.size(),
                                                outgoing.pool, [&](ByteView strip) { file.append(strip); });
  finish_tiff(file, pages, {strips});
}

}  // namespace pipeline
