#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "runner/formats/tiff/tiff_directory.h"
#include "runner/frame/array.h"

struct tiff;

namespace pipeline {

struct TiffPage {
  explicit TiffPage(const TiffDirectory& directory);

  // The narrowest that holds its samples. Throws IoError.
  NumberType type() const;
  bool operator==(const TiffPage&) const = default;

  std::uint64_t width, height, channels, bits, sample_format, photometric;
};

// Throws IoError when libtiff cannot decode this page, though it is sound.
void check_codec(const TiffDirectory& directory);

// libtiff, with its messages kept from the terminal. Every failure throws IoError.
class TiffLibrary {
 public:
  explicit TiffLibrary(const std::filesystem::path& path);

  void go_to(std::uint64_t directory_offset);
  // The stored numbers, interleaved, in page.type(). JPEG's YCbCr becomes RGB.
  void read_page(const TiffPage& page, std::byte* samples, HostPool& pool);
  // As 8-bit RGB, for the colour models that libtiff converts.
  void read_converted(const TiffPage& page, std::uint8_t* rgb, HostPool& pool);

 private:
  template <typename T>
  T field(std::uint32_t tag) const;
  void require(bool holds) const;

  std::string error_;
  std::unique_ptr<tiff, void (*)(tiff*)> tiff_;
};

}  // namespace pipeline
