#include "runner/formats/decoder.h"

#include <fmt/format.h>

#include <climits>

namespace pipeline {

void check_size(std::int64_t width, std::int64_t height, const ReadOptions& options) {
  if (width < 1 || height < 1 || width > INT_MAX || height > INT_MAX) {
    throw IoError(fmt::format("damaged header: it claims {}x{} pixels", width, height));
  }
  if (static_cast<std::uint64_t>(width * height) > options.max_pixels) {
    throw IoError(
        fmt::format("claims {}x{} pixels, more than the limit of {}; raise limits.pixels if that is true",
                    width, height, options.max_pixels));
  }
}

void check_plausible(std::int64_t width, std::int64_t height, const InputFile& file,
                     std::uint64_t pixels_per_byte) {
  constexpr std::uint64_t kHarmless = 1 << 24;
  const std::uint64_t pixels = width * height;
  if (pixels > kHarmless && pixels / pixels_per_byte > file.size()) {
    throw IoError(fmt::format("the file is cut off: {} bytes cannot hold the {}x{} pixels that it claims",
                              file.size(), width, height));
  }
}

void throw_animated() {
  throw IoError("is animated, which is not supported; split it into one file a frame");
}

}  // namespace pipeline
