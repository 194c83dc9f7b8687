#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runner/formats/image_io.h"
#include "runner/formats/video/video_io.h"
#include "stages/core/parameters.h"

// The sections of a config, as the user writes them. Each declares its keys the way a stage does.
namespace pipeline {

enum class VideoDecoder : std::uint8_t { automatic, cpu, nvdec };

struct InputSettings {
  enum class Units : std::uint8_t { normalized, stored };

  std::string path;  // Stands for the list in Config::inputs.
  std::string frames;
  bool recursive = false;
  VideoDecoder decoder = VideoDecoder::automatic;
  bool volume = false;
  std::string variable;
  RawColor raw = RawColor::srgb;
  std::string exclude;  // Stands for the list in Config::excluded.
  Units units = Units::normalized;

  void declare(Parameters& parameters);
};

// The keys of `output` and of `save`.
struct OutputSettings {
  enum class MetadataUse : std::uint8_t { keep, strip };

  std::string path;
  std::size_t type_choice = 0;  // 0 is `auto`; the pixel types follow.
  Rounding rounding = Rounding::nearest;
  int quality = WriteOptions().quality;
  // The values of Compression come first, then `keep` and OpenEXR's methods.
  std::size_t compression_choice = static_cast<std::size_t>(WriteOptions().compression);
  std::optional<int> bits;
  MetadataUse metadata = MetadataUse::keep;
  VideoOptions video;
  std::string options;  // Stands for the map in `video`.

  void declare(Parameters& parameters);
  WriteOptions write_options() const;
};

struct RunSettings {
  std::string device = "auto";
  std::optional<int> threads;
  int streams = 8;
  std::string memory;
  std::string device_memory;

  void declare(Parameters& parameters);
};

struct Tolerances {
  std::optional<double> max_error;
  double max_fraction = 0;
  std::optional<double> min_psnr;
  std::optional<double> min_ssim;
  std::optional<double> range;

  void declare(Parameters& parameters);
};

struct CheckSettings {
  std::string golden;
  Tolerances tolerances;

  void declare(Parameters& parameters);
};

struct Limits {
  double pixels = static_cast<double>(ReadOptions().max_pixels);
  int frames = 10'000'000;

  void declare(Parameters& parameters);
};

// These guard the reading of the config, so only the command line can raise them.
struct DocumentLimits {
  int config_bytes = 4 << 20;
  int nesting = 32;
  int nodes = 500'000;

  void declare(Parameters& parameters);
};

struct DeviceChoice {
  enum class Kind : std::uint8_t { automatic, cpu, cuda };
  Kind kind = Kind::automatic;
  std::vector<int> indices;  // Empty for all.
};

// "auto", "cpu", "cuda", "cuda:0,1". Throws SyntaxError.
DeviceChoice parse_device(std::string_view text);

}  // namespace pipeline
