#include "runner/formats/raw_rows.h"

#include <algorithm>

#include "runner/formats/row_edits.h"

namespace pipeline {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{256} << 10;

int bytes_to_swap(const RowLayout& layout, const ImageFormat& format) {
  return layout.order == ByteOrder::big ? size_of(format.type) : 1;
}

bool is_as_in_memory(const RowLayout& layout, const ImageFormat& format) {
  return layout.coding == RowCoding::samples && !layout.bottom_up && layout.stride == format.row_bytes() &&
         bytes_to_swap(layout, format) == 1;
}

std::size_t rows_in_batch(const RowLayout& layout, std::size_t height) {
  return std::clamp<std::size_t>(kBatchBytes / layout.stride, 1, height);
}

// Where the file's row `index` is in the picture.
std::size_t row_offset(const RowLayout& layout, const ImageFormat& format, std::size_t index) {
  return format.row_bytes() * (layout.bottom_up ? format.shape.height - 1 - index : index);
}

// The codings that undo themselves.
void copy_row(const RowLayout& layout, const ImageFormat& format, const std::uint8_t* from,
              std::uint8_t* to) {
  if (layout.coding == RowCoding::blue_first) {
    copy_swapping_red_and_blue(from, format.row_bytes(), format.shape.channels, to);
  } else {
    copy_swapping_bytes(from, format.row_bytes(), bytes_to_swap(layout, format), to);
  }
}

}  // namespace

void check_rows_fit(const InputFile& file, const RowLayout& layout, int rows) {
  if (layout.offset > file.size() || layout.stride > (file.size() - layout.offset) / rows) throw_cut_off();
}

void read_rows(const InputFile& file, const RowLayout& layout, const ImageFormat& format,
               std::uint8_t* pixels) {
  if (is_as_in_memory(layout, format)) {
    file.read(layout.offset, pixels, format.bytes());
    return;
  }
  const std::size_t height = format.shape.height;
  const std::size_t batch_rows = rows_in_batch(layout, height);
  Bytes batch(batch_rows * layout.stride);
  for (std::size_t first = 0; first < height; first += batch_rows) {
    const std::size_t rows = std::min(batch_rows, height - first);
    file.read(layout.offset + first * layout.stride, batch.data(), rows * layout.stride);
    for (std::size_t i = 0; i < rows; ++i) {
      const std::uint8_t* from = &batch[i * layout.stride];
      std::uint8_t* to = pixels + row_offset(layout, format, first + i);
      if (layout.coding == RowCoding::ten_bits) {
        // A last word that is not full spills into the next row, or into the buffer's slack.
        unpack_10_bits(from, layout.stride / 4, layout.order, reinterpret_cast<std::uint16_t*>(to));
      } else {
        copy_row(layout, format, from, to);
      }
      if (layout.coding != RowCoding::twelve_bits) continue;
      for (std::uint16_t& sample :
           std::span(reinterpret_cast<std::uint16_t*>(to), format.shape.row_samples()))
        sample = (sample & 0xfff0) | sample >> 12;
    }
  }
}

void write_rows(OutputFile& file, const RowLayout& layout, const Picture& picture) {
  const ImageFormat& format = picture.format;
  if (is_as_in_memory(layout, format)) {
    file.write_at(layout.offset, {data_of(picture.bytes), format.bytes()});
    return;
  }
  const std::size_t height = format.shape.height;
  const std::size_t batch_rows = rows_in_batch(layout, height);
  Bytes batch(batch_rows * layout.stride);
  for (std::size_t first = 0; first < height; first += batch_rows) {
    const std::size_t rows = std::min(batch_rows, height - first);
    for (std::size_t i = 0; i < rows; ++i) {
      const std::uint8_t* from = data_of(picture.bytes) + row_offset(layout, format, first + i);
      std::uint8_t* to = &batch[i * layout.stride];
      if (layout.coding == RowCoding::ten_bits) {
        pack_10_bits(reinterpret_cast<const std::uint16_t*>(from), format.shape.width, layout.order, to);
      } else {
        copy_row(layout, format, from, to);
      }
    }
    file.write_at(layout.offset + first * layout.stride, ByteView(batch).first(rows * layout.stride));
  }
}

RawDecoder::RawDecoder(const InputFile& file, const RowLayout& layout, const ImageFormat& stored)
    : file_(file), layout_(layout) {
  format = stored;
  check_rows_fit(file, layout, stored.shape.height);
}

std::optional<Picture> RawDecoder::read_encoded(HostPool& pool, Encoding encoding) {
  if (encoding != Encoding::bmp_rows || layout_.coding != RowCoding::blue_first || !layout_.bottom_up)
    return std::nullopt;
  Picture rows = {format, encoding, pool.allocate(layout_.stride * format.shape.height)};
  file_.read(layout_.offset, rows.bytes.data(), rows.bytes.size());
  return rows;
}

Picture RawDecoder::read(HostPool& pool) {
  Picture picture = allocate_picture(format, pool);
  read_rows(file_, layout_, format, data_of(picture.bytes));
  return picture;
}

}  // namespace pipeline
