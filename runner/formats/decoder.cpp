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
                     std::uint64_t samples_per_byte, std::uint64_t channels) {
  constexpr std::uint64_t kHarmless = 1 << 24;
  const std::uint64_t samples = width * height * channels;
  if (samples > kHarmless && samples / samples_per_byte > file.size()) {
    throw IoError(fmt::format("the file is cut off: {} bytes cannot hold the {}x{} pixels that it claims",
                              file.size(), width, height));
  }
}

void note_trailing_data(const InputFile& file, std::uint64_t end, Contents& found) {
  constexpr std::size_t kStep = 1 << 16;
  for (; end < file.size(); end += kStep) {
    if (is_padding(file.read_some(end, kStep))) continue;
    found.extras.insert(Extra::trailing_data);
    return;
  }
}

void throw_animated() {
  throw IoError("is animated, which is not supported; split it into one file a frame");
}

}  // namespace pipeline
