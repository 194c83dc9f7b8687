#pragma once

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include "runner/formats/image_io.h"
#include "runner/frame/buffers.h"

// Seeded pictures and scratch files for the tests of the codecs.
namespace pipeline::test {

enum class Content : std::uint8_t { noise, flat, photo, patches };

inline HostPool& pool() {
  static HostPool shared(std::size_t{256} << 20);
  return shared;
}

inline ImageFormat format_of(int width, int height, int channels, PixelType type = PixelType::uint8) {
  return {{width, height, channels}, type, channels % 2 == 0 ? Alpha::straight : Alpha::none};
}

inline Picture make_picture(const ImageFormat& format, Content content, unsigned seed = 1) {
  Picture picture = allocate_picture(format, pool());
  std::mt19937 random(seed);
  const std::size_t pixel = format.row_bytes() / format.shape.width;
  for (std::size_t i = 0; i < format.bytes(); ++i) {
    const std::size_t x = i % format.row_bytes() / pixel;
    const std::size_t y = i / format.row_bytes();
    const std::size_t ramp = (x * (1 + i % pixel) + y * y / 64) / 3 % 480;
    std::size_t value = 40 + i % pixel;
    if (content == Content::noise || (content == Content::patches && (x / 50 + y / 7) % 3 == 0))
      value = random();
    if (content == Content::photo) value = std::min(ramp, 480 - ramp) + random() % 4;
    data_of(picture.bytes)[i] = static_cast<std::uint8_t>(value);
  }
  return picture;
}

inline bool same_pixels(const Picture& a, const Picture& b) {
  return a.format == b.format && std::ranges::equal(view_of(a.bytes), view_of(b.bytes));
}

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& extension) : extension_(extension) {
    static int count = 0;
    path_ = std::filesystem::temp_directory_path() /
            ("pipeline-io-" + std::to_string(getpid()) + "-" + std::to_string(++count) + "." + extension);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  void write(const Picture& picture, WriteOptions options = {}) const {
    options.extension = extension_;
    Warnings warnings;
    write_image(path_, picture, nullptr, options, pool(), warnings);
  }

  Picture read(const ReadOptions& options = {}) const {
    Warnings warnings;
    return open_image(path_, options)->read(pool(), warnings);
  }

  Bytes bytes() const {
    Bytes all(std::filesystem::file_size(path_));
    std::ifstream(path_, std::ios::binary).read(reinterpret_cast<char*>(all.data()), std::ssize(all));
    return all;
  }

  void set_bytes(ByteView bytes) const { std::ofstream(path_, std::ios::binary) << text_of(bytes); }

 private:
  std::string extension_;
  std::filesystem::path path_;
};

}  // namespace pipeline::test
