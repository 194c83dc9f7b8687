#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/base/io_error.h"
#include "runner/formats/contents.h"
#include "runner/formats/deflate/zlib_stream.h"
#include "runner/frame/description.h"
#include "stages/core/pixel_map.h"

namespace pipeline {

// What a file holds beside its pixels: ICC profile, EXIF, windows, channel names and the rest.
struct Metadata;

// Call once, before any file is opened.
void configure_io(int threads);

// Extensions come without the dot, in any letter case.
bool is_image_extension(std::string_view extension);
bool can_write_extension(std::string_view extension);

// What a camera's raw file is developed to.
enum class RawColor : std::uint8_t { srgb, linear, aces };

struct ReadOptions {
  std::uint64_t max_pixels = std::uint64_t{1} << 31;  // The config's `limits.pixels`.
  // Stages will run, so NaN and infinity are replaced. Either way they are counted in a warning.
  bool finite_only = false;
  // A stage changes the geometry, so the picture is first cut or padded to its display window.
  bool display_window_only = false;
  bool keeps_overscan = false;  // It is only padded.
  // A stage will convert CMYK and Lab, so they do not become RGB.
  bool keeps_color_model = false;
  RawColor raw = RawColor::srgb;
  // What the backend decodes itself, and read() may therefore give in place of pixels.
  std::vector<Encoding> accepted;
  bool fast_paths = true;  // Off, a library decodes the pixels: what the tests hold the fast paths to.
};

// An open file whose header has been read, so that its memory can be admitted before it is taken.
class ImageReader {
 public:
  virtual ~ImageReader() = default;

  // What read() will give: upright, with palettes and CMYK resolved, and alpha as the file stores it.
  virtual const ImageFormat& format() const = 0;
  virtual FrameDescription description() const = 0;
  virtual Contents contents() const = 0;
  // Good for storage_for(). Ask again after read() for the complete metadata.
  virtual std::shared_ptr<const Metadata> metadata() const = 0;
  virtual Picture read(HostPool& pool, Warnings& warnings) = 0;
};

// Goes by the file's content, not its name. Throws IoError.
std::unique_ptr<ImageReader> open_image(const std::filesystem::path& path, const ReadOptions& options = {});

struct WriteOptions {
  std::string extension;  // Picks the format.
  std::optional<PixelType> type;
  int quality = 90;
  Compression compression = Compression::fast;
  std::string exr_compression;  // One of OpenEXR's methods or `keep`; empty to follow `compression`.
  int bits = 0;                 // 10 or 12, for a format that has them; 0 to follow the input.
  bool keep_metadata = true;
  // What the stages before this output did to the picture; see Stage.
  bool geometry_changed = false;
  bool color_space_changed = false;
  bool channels_picked = false;
  bool is_filtered = false;   // There are any.
  bool keeps_counts = false;  // Integers are not scaled to a new type.
  PixelMap pixel_map;
  std::optional<PixelBox> display_window;  // Of a result with overscan.
  ColorTag color;
  Channels channels;          // As the stages left them. Empty stands for the input's.
  bool fast_paths = true;     // Off, OpenImageIO writes the file.
  std::string side;           // The name of a side output.
  std::string replaced_file;  // The input, when this output takes its place.
  bool is_renamed = true;     // Its file name is not the input's.
  Contents input;             // What the output would have to hold to lose nothing.
};

// All that the reader found. It is complete only after read().
Contents contents_of(const Metadata& metadata);

// The pixel type and alpha in which this format stores `image`: options.type, or else the nearest to the
// image's own. Throws IoError when the format cannot hold options.type, or would lose channels.
ImageFormat storage_for(const ImageFormat& image, const Metadata* metadata, const WriteOptions& options);

// Whether the format of `extension` can store `type`, for checking a config before any work.
bool can_store(std::string_view extension, PixelType type);

// What a backend could make of an output, in the format that storage_for() gave, for write_image() to take.
EncodeRequest encode_request(const ImageFormat& stored, const Metadata* metadata,
                             const WriteOptions& options);

// Writes the whole file at `path`, whatever its extension; the caller renames it into place. `picture` has
// the format that storage_for() gave. `metadata` may be null. Every failed write throws IoError.
void write_image(const std::filesystem::path& path, const Picture& picture, const Metadata* metadata,
                 const WriteOptions& options, HostPool& pool, Warnings& warnings);

}  // namespace pipeline
