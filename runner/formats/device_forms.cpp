#include "runner/formats/device_forms.h"

#include <algorithm>
#include <utility>

#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/row_edits.h"
#include "runner/formats/video/yuv.h"

namespace pipeline {

void decode_on_host(Picture& picture, HostPool& pool) {
  const ImageFormat format = picture.format;
  if (picture.encoding == Encoding::jpeg) {
    Warnings none;  // The file is known to be sound.
    picture = decode_jpeg(view_of(picture.bytes), format, pool, none);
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
}

void decode_unless_accepted(Picture& picture, std::span<const Encoding> accepted, HostPool& pool) {
  if (std::ranges::count(accepted, picture.encoding) == 0) decode_on_host(picture, pool);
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
