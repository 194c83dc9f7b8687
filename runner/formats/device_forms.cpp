#include "runner/formats/device_forms.h"

#include <algorithm>
#include <utility>

#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/png/png_stream.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/video/yuv.h"
#include "runner/frame/decoder_card.h"

namespace pipeline {

void take_off_card(Picture& picture, HostPool& pool) {
  if (picture.encoding == Encoding::card_yuv)
    picture = {picture.format, Encoding::yuv, picture.card_planes->download(pool), picture.yuv};
}

Warnings decode_on_host(Picture& picture, HostPool& pool) {
  const ImageFormat format = picture.format;
  Warnings warnings;
  take_off_card(picture, pool);
  if (picture.encoding == Encoding::jpeg) {
    picture = decode_jpeg(view_of(picture.bytes), format, pool, warnings);
  } else if (picture.encoding == Encoding::png_stream) {
    picture = decode_png_stream(view_of(picture.bytes), format, pool);
  } else if (picture.encoding == Encoding::row_blocks) {
    Picture pixels = unpack_rows(picture, pool);
    report_non_finite(pixels, true, warnings, picture.blocks.finite_channels);
    picture = std::move(pixels);
  } else if (picture.encoding == Encoding::bmp_rows) {
    Picture pixels = allocate_picture(format, pool);
    for (int y = 0; y < format.shape.height; ++y) {
      copy_swapping_red_and_blue(data_of(picture.bytes) + (format.shape.height - 1 - y) * bmp_stride(format),
                                 format.row_bytes(), format.shape.channels,
                                 data_of(pixels.bytes) + y * format.row_bytes());
    }
    picture = std::move(pixels);
  } else if (picture.encoding == Encoding::yuv) {
    Picture pixels = allocate_picture(format, pool);
    const YuvPlanes planes(format.shape, picture.yuv);
    const std::byte* yuv = picture.bytes.data();
    auto* rgb = reinterpret_cast<float*>(pixels.bytes.data());
    for (int y = 0; y < planes.height(0); ++y) {
      for (int x = 0; x < planes.width(0); ++x) planes.to_rgb(yuv, x, y, rgb);
    }
    picture = std::move(pixels);
  }
  return warnings;
}

Warnings decode_unless_accepted(Picture& picture, std::span<const Encoding> accepted, HostPool& pool) {
  if (std::ranges::count(accepted, Encoding::card_yuv) == 0) take_off_card(picture, pool);
  return std::ranges::count(accepted, picture.encoding) == 0 ? decode_on_host(picture, pool) : Warnings();
}

bool change_yuv_levels(Picture& picture, const YuvLayout& layout, HostPool& pool) {
  YuvLayout changed = picture.yuv;
  changed.bits = layout.bits;
  changed.full_range = layout.full_range;
  if (picture.encoding != Encoding::yuv || changed != layout) return false;
  if (picture.yuv == layout) return true;
  const YuvPlanes planes(picture.format.shape, layout);
  Picture result{picture.format, Encoding::yuv, pool.allocate(planes.bytes()), layout};
  YuvPlanes(picture.format.shape, picture.yuv).copy_levels(picture.bytes.data(), planes, result.bytes.data());
  picture = std::move(result);
  return true;
}

Picture encode_yuv(const Picture& picture, const YuvLayout& layout, HostPool& pool) {
  const YuvPlanes planes(picture.format.shape, layout);
  Picture result{picture.format, Encoding::yuv, pool.allocate(planes.bytes()), layout};
  const auto* rgb = reinterpret_cast<const float*>(picture.bytes.data());
  std::byte* yuv = result.bytes.data();
  for (int y = 0; y < planes.height(1); ++y) {
    for (int x = 0; x < planes.width(1); ++x) planes.from_rgb(rgb, x, y, yuv);
  }
  return result;
}

}  // namespace pipeline
