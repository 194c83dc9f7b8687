#include "runner/batch/config/settings.h"

#include "runner/base/text.h"
#include "runner/base/usage_error.h"
#include "stages/core/stage.h"

namespace pipeline {
namespace {

const std::vector<std::string>& compressions() {
  static const std::vector<std::string> words{"none", "fast", "small", "keep",    "rle",
                                              "zips", "zip",  "piz",   "pxr24",   "b44",
                                              "b44a", "dwaa", "dwab",  "htj2k32", "htj2k256"};
  return words;
}

}  // namespace

void InputSettings::declare(Parameters& parameters) {
  parameters.add("path", path,
                 "A file, a folder, a glob or a frame sequence, or a list of them; - is a Y4M pipe.");
  parameters.add("frames", frames, "The frames to take: 1-100, 20-, 1-100x2 or 1,5,9-12. By default, all.");
  parameters.add("recursive", recursive, "Also take the files in sub-folders.");
  parameters.choice("decoder", decoder, {"auto", "cpu", "nvdec"}, "What decodes videos in a run on CUDA.");
  parameters
      .add("volume", volume,
           "True makes the slices of a TIFF stack a third axis. False takes the third index of a .npy or "
           ".mat file as channels.")
      .default_value.reset();
  parameters.add("variable", variable, "The variable of a .mat file. By default, its only matrix or volume.");
  parameters.choice("raw", raw, {"srgb", "linear", "aces"},
                    "What camera raw becomes: sRGB, linear light with its primaries, or ACES2065-1.");
  parameters.add("exclude", exclude, "Globs for the files and folders to leave out.").at_most(kMostNames);
  parameters.choice("units", units, {"normalized", "stored"},
                    "Whether the intensities of integer pictures run from 0 to 1, or count as in the file.");
}

void OutputSettings::declare(Parameters& parameters) {
  std::vector<std::string> types{"auto"};
  for (int type = 0; type <= static_cast<int>(PixelType::float64); ++type) {
    types.emplace_back(name_of(static_cast<PixelType>(type)));
  }
  parameters.add("path", path, "A folder, a file, or a template such as out/{stem}.png; - is a Y4M pipe.");
  parameters.choice("type", type_choice, types,
                    "The pixel type; auto is the input's, or the nearest that the format holds.");
  parameters.choice("rounding", rounding, {"nearest", "truncate"}, "How values become integers.");
  parameters.add("quality", quality, "The quality of JPEG and other lossy formats.").range(1, 100);
  parameters.choice(
      "compression", compression_choice, compressions(),
      "The effort that lossless formats spend on size. For OpenEXR also the input's method, or any by name.");
  parameters.add("bits", bits, "10 or 12 bits a sample, for DPX, AVIF and HEIC.").range(10, 12).added_later();
  parameters.choice("metadata", metadata, {"keep", "strip"},
                    "Whether the input's ICC profile, EXIF and other attributes are copied.");
  parameters.add("codec", video.codec,
                 "A video's codec, or FFmpeg's name of an encoder. By default the usual one for the format.");
  parameters.add("crf", video.crf, "A video's quality; lower is better and larger.").range(0, 63);
  parameters.add("preset", video.preset,
                 "The video encoder's effort, in its own words, such as fast or slow.");
  parameters.add("pixel_format", video.pixel_format,
                 "A video's pixel format, such as yuv422p10. By default the input's, or the nearest that the "
                 "codec has.");
  parameters
      .add("fps", video.fps,
           "Frames a second, for a video made from images. Unless it is given, a rate in their tags comes "
           "first.")
      .range(0.001, 10000);
  parameters.add("options", options, "The video encoder's own options, as a map such as {profile: hq}.")
      .added_later()
      .assign = nullptr;
}

WriteOptions OutputSettings::write_options() const {
  WriteOptions options;
  if (type_choice > 0) options.type = static_cast<PixelType>(type_choice - 1);
  options.quality = quality;
  if (compression_choice <= static_cast<std::size_t>(Compression::small)) {
    options.compression = static_cast<Compression>(compression_choice);
  } else {
    options.exr_compression = compressions().at(compression_choice);
  }
  options.bits = bits.value_or(0);
  if (bits && !options.type) options.type = PixelType::uint16;
  options.keep_metadata = metadata == MetadataUse::keep;
  return options;
}

void RunSettings::declare(Parameters& parameters) {
  parameters.add("device", device, "auto, cpu, cuda, or some cards, as in cuda:0,1.");
  parameters.add("threads", threads, "Host threads; auto is one for each core that the process may use.")
      .range(1, 1024)
      .or_word("auto");
  parameters.add("streams", streams, "CUDA streams on each device.").range(1, 64);
  parameters.add("memory", memory,
                 "Host memory for images in flight, such as 4G. By default, half of what is available.");
  parameters.add("device_memory", device_memory,
                 "Memory to use on each CUDA device, such as 1G. By default, what is free.");
}

void Tolerances::declare(Parameters& parameters) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  parameters
      .add("max_error", max_error,
           "The largest difference allowed in a sample. With no tolerance given, only rounding may differ.")
      .as(ParameterKind::intensity)
      .range(0, kInfinity);
  parameters.add("max_fraction", max_fraction, "The share of pixels that may pass max_error.")
      .as(ParameterKind::intensity)
      .range(0, 1);
  parameters.add("min_psnr", min_psnr, "The lowest PSNR allowed, in dB.").range(0, kInfinity);
  parameters.add("min_ssim", min_ssim, "The lowest SSIM allowed.").range(-1, 1);
  parameters
      .add("range", range,
           "The peak for errors, PSNR and SSIM, as the file stores it: 4095 for 12 bits in a 16-bit picture.")
      .range(1e-30, kInfinity);
}

void CheckSettings::declare(Parameters& parameters) {
  parameters.add("golden", golden, "The folder of golden images.");
  tolerances.declare(parameters);
}

void Limits::declare(Parameters& parameters) {
  parameters.add("pixels", pixels, "The most pixels that an input or a result may have.").range(1, 0x1p50);
  parameters.add("frames", frames, "The most frames that a range may span.")
      .range(1, std::numeric_limits<int>::max());
}

void DocumentLimits::declare(Parameters& parameters) {
  constexpr int kMost = std::numeric_limits<int>::max();
  parameters.add("config_bytes", config_bytes, "The size of a config, also once expanded.").range(1, kMost);
  parameters.add("nesting", nesting, "How deep a config's lists and maps may nest.").range(1, 200);
  parameters.add("nodes", nodes, "The values in a config, once aliases are expanded.").range(1, kMost);
}

DeviceChoice parse_device(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  if (lower == "auto") return {DeviceChoice::Kind::automatic};
  if (lower == "cpu") return {DeviceChoice::Kind::cpu};
  DeviceChoice choice{DeviceChoice::Kind::cuda};
  if (lower == "cuda") return choice;

  const auto mistake = [text] {
    return SyntaxError(in_quotes(text) + " is not a device; write auto, cpu, cuda, or cards as in cuda:0,1");
  };
  constexpr std::string_view kPrefix = "cuda:";
  if (!lower.starts_with(kPrefix)) throw mistake();
  for (std::string_view part : split(lower, ',')) {
    part = trim(part);
    if (part.starts_with(kPrefix)) part.remove_prefix(kPrefix.size());
    const int index = parse_number<int>(trim(part)).value_or(-1);
    if (index < 0) throw mistake();
    choice.indices.push_back(index);
  }
  return choice;
}

}  // namespace pipeline
