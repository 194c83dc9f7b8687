#pragma once

#include <memory>
#include <string_view>

#include "runner/formats/file_io.h"
#include "runner/formats/image_io.h"
#include "runner/formats/metadata.h"

namespace pipeline {

// An open file of one format. Constructing one reads the header and throws IoError if that is damaged.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // The pixels as the file stores them, before they are turned upright.
  virtual Picture read(HostPool& pool) = 0;
  // In place of read(), for a device to decode, if the file comes in this form.
  virtual std::optional<Picture> read_encoded(HostPool& /*pool*/, Encoding /*encoding*/) {
    return std::nullopt;
  }

  ImageFormat format;
  int orientation = 1;  // EXIF's, 1 to 8.
  Metadata metadata;    // read() may add to it. The windows are left empty when they are just the picture.
  Warnings warnings;
};

// Each takes its fast path where that covers the file, and else the general route. `file` must outlive it.
PictureOpener open_bmp, open_dpx, open_fits, open_gif, open_heif, open_jpeg, open_png, open_pnm, open_tiff,
    open_webp;

// Refuses a size past the limit. Call it before anything is allocated for the picture.
void check_size(std::int64_t width, std::int64_t height, const ReadOptions& options);

// Refuses a large size that a file this short cannot hold, even at the best that its format can do.
void check_plausible(std::int64_t width, std::int64_t height, const InputFile& file,
                     std::uint64_t samples_per_byte, std::uint64_t channels = 1);

// States that the file goes on after `end`, unless with padding.
void note_trailing_data(const InputFile& file, std::uint64_t end, Contents& found);

[[noreturn]] void throw_animated();

}  // namespace pipeline
