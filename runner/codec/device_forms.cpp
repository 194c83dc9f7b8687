#include "runner/codec/device_forms.h"

#include <utility>

#include "runner/codec/jpeg.h"
#include "runner/codec/row_edits.h"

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
  }
}

}  // namespace pipeline
