#include <OpenImageIO/filesystem.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <map>

#include "runner/base/text.h"
#include "runner/formats/openimageio/attributes.h"
#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

std::map<std::string, std::string, std::less<>> list_extensions() {
  std::map<std::string, std::string, std::less<>> formats;
  for (const auto& [format, extensions] : OIIO::get_extension_map()) {
    const bool is_picture =
        format != "ffmpeg" && format != "null" && format != "term" && format != "openvdb" && format != "ptex";
    if (!is_picture) continue;
    for (const std::string& extension : extensions) formats.emplace(extension, format);
  }
  // Far more often something else than a picture.
  for (const char* extension : {"env", "sm", "z", "cap", "int"}) formats.erase(extension);
  return formats;
}

Alpha alpha_of(const OIIO::ImageSpec& spec, std::string_view format) {
  if (format == "gif") return Alpha::straight;  // OpenImageIO numbers its alpha one too high.
  if (spec.alpha_channel != (spec.nchannels < 4 ? 1 : 3) || spec.nchannels < 2) return Alpha::none;
  if (spec.get_int_attribute("oiio:UnassociatedAlpha") != 0) return Alpha::straight;
  // These store straight alpha, and OpenImageIO hands it over as it is without saying so.
  for (const char* name : {"png", "bmp", "dpx", "sgi", "ico", "dds", "targa", "jpeg2000"}) {
    if (format == name) return Alpha::straight;
  }
  return Alpha::premultiplied;
}

PixelType type_of(const OIIO::ImageSpec& spec) {
  const auto is_float = [](OIIO::TypeDesc type) { return type.is_floating_point(); };
  if (std::ranges::any_of(spec.channelformats, is_float) &&
      !std::ranges::all_of(spec.channelformats, is_float)) {
    throw IoError("mixes integer and floating-point channels, which is not supported");
  }
  const auto type = pixel_type(spec.format);
  if (!type) throw IoError(fmt::format("has {} pixels, which are not supported", spec.format.c_str()));
  return *type;
}

// Refuses a file that holds more pictures than the first, unless the rest only repeat it.
void check_other_pictures(OIIO::ImageInput& input, std::string_view format, Extras& extras) {
  if (format == "webp") {  // Its reader does not recover from a seek past the last frame.
    if (input.spec().get_int_attribute("oiio:Movie") != 0) throw_animated();
    return;
  }
  if (format == "psd") {
    if (input.seek_subimage(1, 0)) extras.insert(Extra::layers);
  } else {
    bool has_reduced = input.seek_subimage(0, 1);
    for (int index = 1; input.seek_subimage(index, 0); ++index) {
      if ((input.spec().get_int_attribute("tiff:subfiletype") & 1) == 0) {
        const char* kind = format == "tiff" ? "pages" : format == "openexr" ? "parts" : "pictures";
        throw IoError(
            fmt::format("holds several {}, which is not supported; split it into one file each{}", kind,
                        format == "tiff" ? ", or take it as a volume with input.volume or --volume" : ""));
      }
      has_reduced = true;
    }
    if (has_reduced) extras.insert(Extra::smaller_copies);
  }
  (void)input.geterror();
  if (!input.seek_subimage(0, 0)) throw IoError("cannot be read: " + input.geterror());
}

std::optional<Resolution> resolution_of(const OIIO::ImageSpec& spec) {
  const double x = spec.get_float_attribute("XResolution");
  const double y = spec.get_float_attribute("YResolution", static_cast<float>(x));
  if (!(x > 0 && y > 0)) return std::nullopt;
  const std::string unit = to_lower(std::string(spec.get_string_attribute("ResolutionUnit")));
  const std::map<std::string, double> units_per_inch = {{"in", 1},    {"inch", 1},   {"cm", 2.54},
                                                        {"mm", 25.4}, {"m", 0.0254}, {"meter", 0.0254}};
  const auto found = units_per_inch.find(unit);
  if (found == units_per_inch.end()) return Resolution{x, y, false};
  return Resolution{x * found->second, y * found->second, true};
}

Metadata metadata_of(const OIIO::ImageSpec& spec, std::string_view format) {
  Metadata metadata;
  if (format == "openexr") {
    metadata.data_window = {spec.x, spec.y, spec.width, spec.height};
    metadata.display_window = {spec.full_x, spec.full_y, spec.full_width, spec.full_height};
    metadata.channel_names = spec.channelnames;
    for (const OIIO::TypeDesc& type : spec.channelformats) {
      metadata.channel_types.push_back(pixel_type(type).value_or(PixelType::float32));
    }
  }
  metadata.bits_per_sample = spec.get_int_attribute("oiio:BitsPerSample");
  if (const OIIO::ParamValue* icc = spec.find_attribute("ICCProfile")) {
    append(metadata.icc,
           {static_cast<const std::uint8_t*>(icc->data()), static_cast<std::size_t>(icc->datasize())});
  }
  metadata.resolution = resolution_of(spec);
  metadata.attributes = std::make_shared<Attributes>(Attributes{spec});
  return metadata;
}

// OpenImageIO allocates a GIF's canvas on opening it, and counts its bytes in an int.
void check_gif_size(const InputFile& file, const ReadOptions& options) {
  std::array<std::uint8_t, 4> sides{};
  file.read(6, sides.data(), sides.size());
  const auto width = static_cast<std::int64_t>(load_number(sides.data(), 2, ByteOrder::little));
  const auto height = static_cast<std::int64_t>(load_number(&sides[2], 2, ByteOrder::little));
  check_size(width, height, options);
  check_plausible(width, height, file, 4096);
  if (4 * width * height > INT_MAX) throw IoError("is a GIF of 2^29 pixels or more, which is not supported");
}

// OpenImageIO does not notice where a Zfile ends. One that is gzipped closes with its length.
void check_zfile_is_whole(const InputFile& file, const ImageFormat& format) {
  const std::uint64_t needed = 136 + format.bytes();
  const bool is_gzipped = file.size() > 4 && text_of(file.read_some(0, 2)) == "\x1f\x8b";
  const std::uint64_t length =
      is_gzipped ? load_number(file.read_some(file.size() - 4, 4).data(), 4, ByteOrder::little) : file.size();
  if (length != needed) throw_cut_off();
}

// OpenEXR 3.3 and later fill the end of an uncompressed file with zeros when it is missing.
class WatchedFile final : public OIIO::Filesystem::IOProxy {
 public:
  explicit WatchedFile(const InputFile& file) : IOProxy(file.path().string(), Read), file_(file) {}

  const char* proxytype() const override { return "watched"; }
  std::size_t size() const override { return file_.size(); }
  std::size_t read(void* data, std::size_t bytes) override {
    const std::size_t count = pread(data, bytes, m_pos);
    m_pos += static_cast<std::int64_t>(count);
    return count;
  }
  std::size_t pread(void* data, std::size_t bytes, std::int64_t offset) override {
    std::size_t count = std::min(bytes, size() - std::min<std::size_t>(offset, size()));
    try {
      file_.read(offset, data, count);
    } catch (const IoError&) {
      count = 0;
    }
    if (count < bytes) fell_short = true;
    return count;
  }

  std::atomic<bool> fell_short = false;

 private:
  const InputFile& file_;
};

// OpenImageIO prints the errors that nobody fetched.
struct QuietInput {
  ~QuietInput() {
    if (file) (void)file->geterror();
  }

  OIIO::ImageInput::unique_ptr file;
};

class GeneralDecoder final : public Decoder {
 public:
  GeneralDecoder(const InputFile& file, std::string_view name, const ReadOptions& options)
      : name_(name), path_(file.path().string()), watched_(file), input_{OIIO::ImageInput::create(name_)} {
    if (!input_.file) {
      (void)OIIO::geterror();
      throw IoError(fmt::format("is a {} file, which this build of OpenImageIO cannot read", name));
    }
    if (name == "gif") check_gif_size(file, options);
    if (name == "openexr") input_.file->set_ioproxy(&watched_);
    OIIO::ImageSpec request;
    request.attribute("oiio:UnassociatedAlpha", 1);
    OIIO::ImageSpec spec;
    if (!input_.file->open(path_, spec, request)) fail();

    if (spec.deep) throw IoError("is a deep image, which is not supported");
    if (spec.depth > 1) throw IoError("is a volume, which is not supported");
    if (spec.nchannels < 1) throw IoError("has no channels");
    check_size(spec.width, spec.height, options);
    format = {{spec.width, spec.height, spec.nchannels}, type_of(spec), alpha_of(spec, name)};
    if (name == "zfile") check_zfile_is_whole(file, format);
    metadata = metadata_of(spec, name);
    check_other_pictures(*input_.file, name, extras);

    // libheif and LibRaw turn the picture themselves, and no viewer turns an OpenEXR.
    const int stated = spec.get_int_attribute("Orientation", 1);
    if (name != "heif" && name != "raw" && name != "openexr" && stated >= 1 && stated <= 8)
      orientation = stated;
  }

  Picture read(HostPool& pool) override {
    Picture picture = allocate_picture(format, pool);
    watched_.fell_short = false;  // The header is read in blocks that may pass the end.
    const bool done = input_.file->read_image(0, 0, 0, format.shape.channels, library_type(format.type),
                                              picture.bytes.data());
    if (watched_.fell_short) throw_cut_off();
    if (!done || input_.file->has_error()) fail();
    return picture;
  }

 private:
  [[noreturn]] void fail() const {
    throw IoError(
        fmt::format("cannot be read as {}: {}", name_, tidy_message(input_.file->geterror(), path_)));
  }

  std::string name_;
  std::string path_;
  WatchedFile watched_;
  QuietInput input_;
};

}  // namespace

void configure_io(int threads) {
  // Files run side by side on the caller's threads. OpenEXR's pool is shared by all of them, and each waits
  // while the pool works, so one large file keeps the cores as busy as many small ones.
  OIIO::attribute("threads", 1);
  OIIO::attribute("exr_threads", threads > 1 ? threads : -1);
  OIIO::attribute("try_all_readers", 0);
  OIIO::attribute("limits:imagesize_MB", 0);  // ReadOptions::max_pixels is the limit.
  OIIO::attribute("tiff:half", 1);
}

std::string_view format_by_extension(std::string_view extension) {
  static const auto formats = list_extensions();
  const auto found = formats.find(extension);
  return found == formats.end() ? std::string_view() : found->second;
}

bool library_writes(std::string_view format_name) {
  static const std::string names = "," + std::string(OIIO::get_string_attribute("output_format_list")) + ",";
  return names.find(fmt::format(",{},", format_name)) != std::string::npos;
}

std::string tidy_message(std::string message, const std::string& path) {
  message = OIIO::Strutil::replace(message, path, "the file", true);
  message = std::string(OIIO::Strutil::strip(message));
  message = message.substr(0, message.find('\n'));
  return message.empty() ? "the file is damaged" : message;
}

std::unique_ptr<Decoder> open_general(const InputFile& file, std::string_view format_name,
                                      const ReadOptions& options) {
  return std::make_unique<GeneralDecoder>(file, format_name, options);
}

}  // namespace pipeline
