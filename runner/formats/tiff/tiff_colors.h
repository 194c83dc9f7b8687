#pragma once

#include <string_view>
#include <vector>

#include "runner/formats/tiff/tiff_library.h"

namespace pipeline {

// From the numbers that a TIFF page stores to grey or RGB with black at 0, in the full range of their type.
class TiffColors {
 public:
  // Throws IoError for a colour model that is not supported.
  // With `keeps_model`, CMYK and Lab stay what they are, as ColorTag::space describes them.
  explicit TiffColors(const TiffDirectory& directory, bool keeps_model = false);

  const TiffPage& page() const { return page_; }
  const ImageFormat& format() const { return format_; }
  // libtiff converts it, and resolve() is not needed.
  bool is_converted() const { return is_converted_; }
  // The stored numbers are the picture's.
  bool is_plain() const;
  // The picture shows less than the stored numbers say.
  bool loses_model() const;

  // Empty for grey and RGB.
  std::string_view kept_model() const { return kept_model_; }

  // `stored` has the page's channels and type.
  Picture resolve(Picture stored, HostPool& pool) const;

 private:
  TiffPage page_;
  ImageFormat format_;
  bool is_converted_ = false;
  std::string_view kept_model_;
  std::vector<std::uint64_t> palette_;  // All the reds, then the greens, then the blues.
};

}  // namespace pipeline
