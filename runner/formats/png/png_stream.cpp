#include "runner/formats/png/png_stream.h"

#include "runner/base/io_error.h"
#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/png/png_rows.h"

namespace pipeline {

Picture decode_png_stream(ByteView stream, const ImageFormat& format, HostPool& pool) {
  Picture picture = {format, Encoding::pixels, pool.allocate(kUnfilterLead + filtered_bytes(format))};
  std::uint8_t* filtered = data_of(picture.bytes) + kUnfilterLead;
  if (inflate(stream, {filtered, filtered_bytes(format)}) != Inflated::exactly ||
      !unfilter_rows(filtered, format, data_of(picture.bytes))) {
    throw IoError("damaged PNG: its pixel data does not decode to a picture of its size");
  }
  picture.bytes.shrink(format.bytes());
  return picture;
}

}  // namespace pipeline
