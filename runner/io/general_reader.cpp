#include <OpenImageIO/tiffutils.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "runner/io/attributes.h"
#include "runner/io/general_route.h"
#include "runner/io/pixel_edits.h"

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
  if (spec.alpha_channel != (spec.nchannels < 4 ? 1 : 3) || spec.nchannels < 2) return Alpha::none;
  if (spec.get_int_attribute("oiio:UnassociatedAlpha") != 0) return Alpha::straight;
  // These store straight alpha, and OpenImageIO hands it over as it is without saying so.
  for (const char* name : {"png", "bmp", "dpx", "gif", "sgi", "ico", "dds", "targa", "jpeg2000"}) {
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
void check_other_pictures(OIIO::ImageInput& input, std::string_view format, Warnings& warnings) {
  if (format == "webp") {  // Its reader does not recover from a seek past the last frame.
    if (input.spec().get_int_attribute("oiio:Movie") != 0) throw IoError(kAnimated);
    return;
  }
  if (format == "psd") {
    if (input.seek_subimage(1, 0)) warnings.emplace_back("only the merged picture is kept, not the layers");
  } else {
    bool has_reduced = input.seek_subimage(0, 1);
    for (int index = 1; input.seek_subimage(index, 0); ++index) {
      if ((input.spec().get_int_attribute("tiff:subfiletype") & 1) == 0) {
        const char* kind = format == "tiff" ? "pages" : format == "openexr" ? "parts" : "pictures";
        throw IoError(
            fmt::format("holds several {}, which is not supported; split it into one file each", kind));
      }
      has_reduced = true;
    }
    if (has_reduced) warnings.emplace_back("only the full-size picture is kept, not its smaller copies");
  }
  (void)input.geterror();
  if (!input.seek_subimage(0, 0)) throw IoError("cannot be read: " + input.geterror());
}

std::optional<Resolution> resolution_of(const OIIO::ImageSpec& spec) {
  const double x = spec.get_float_attribute("XResolution");
  const double y = spec.get_float_attribute("YResolution", static_cast<float>(x));
  if (!(x > 0 && y > 0)) return std::nullopt;
  const std::string unit = lower_case(std::string(spec.get_string_attribute("ResolutionUnit")));
  const std::map<std::string, double> units_per_inch = {{"in", 1},    {"inch", 1},   {"cm", 2.54},
                                                        {"mm", 25.4}, {"m", 0.0254}, {"meter", 0.0254}};
  const auto found = units_per_inch.find(unit);
  if (found == units_per_inch.end()) return Resolution{x, y, false};
  return Resolution{x * found->second, y * found->second, true};
}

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

struct GeneralReader::Input {
  ~Input() {
    if (file) (void)file->geterror();  // OpenImageIO prints the errors that nobody fetched.
  }

  [[noreturn]] void fail(std::string_view format) const {
    throw IoError(fmt::format("cannot be read as {}: {}", format, tidy_message(file->geterror(), path)));
  }

  std::string path;
  OIIO::ImageInput::unique_ptr file;
  std::shared_ptr<Attributes> attributes = std::make_shared<Attributes>();
};

GeneralReader::GeneralReader(const InputFile& file, std::string_view format_name)
    : format_name_(format_name), input_(std::make_unique<Input>()) {
  input_->path = file.path().string();
  input_->file = OIIO::ImageInput::create(format_name_);
  if (!input_->file) {
    (void)OIIO::geterror();
    throw IoError(fmt::format("is a {} file, which this build of OpenImageIO cannot read", format_name));
  }
  OIIO::ImageSpec request;
  request.attribute("oiio:UnassociatedAlpha", 1);
  request.attribute("oiio:reorient", 1);
  OIIO::ImageSpec& spec = input_->attributes->spec;
  if (!input_->file->open(input_->path, spec, request)) input_->fail(format_name_);

  if (spec.deep) throw IoError("is a deep image, which is not supported");
  if (spec.depth > 1) throw IoError("is a volume, which is not supported");
  if (spec.width < 1 || spec.height < 1 || spec.nchannels < 1) throw IoError("holds no pixels");
  format_ = {{spec.width, spec.height, spec.nchannels}, type_of(spec), alpha_of(spec, format_name)};
  check_other_pictures(*input_->file, format_name, warnings_);

  // libheif and LibRaw turn the picture themselves, and no viewer turns an OpenEXR.
  if (format_name != "heif" && format_name != "raw" && format_name != "openexr") {
    const int orientation = spec.get_int_attribute("Orientation", 1);
    if (orientation >= 1 && orientation <= 8) orientation_ = orientation;
  }
}

GeneralReader::~GeneralReader() = default;

Metadata GeneralReader::metadata() const {
  const OIIO::ImageSpec& spec = input_->attributes->spec;
  Metadata metadata;
  metadata.format = format_name_;
  metadata.data_window = metadata.display_window = {0, 0, spec.width, spec.height};
  if (format_name_ == "openexr") {
    metadata.data_window = {spec.x, spec.y, spec.width, spec.height};
    metadata.display_window = {spec.full_x, spec.full_y, spec.full_width, spec.full_height};
    metadata.channel_names = spec.channelnames;
    for (const OIIO::TypeDesc type : spec.channelformats) {
      metadata.channel_types.push_back(pixel_type(type).value_or(format_.type));
    }
  }
  metadata.bits_per_sample = spec.get_int_attribute("oiio:BitsPerSample");
  if (const OIIO::ParamValue* icc = spec.find_attribute("ICCProfile")) {
    const auto* bytes = static_cast<const std::uint8_t*>(icc->data());
    metadata.icc.assign(bytes, bytes + icc->datasize());
  }
  metadata.resolution = resolution_of(spec);
  metadata.attributes = input_->attributes;
  return metadata;
}

Picture GeneralReader::read(HostPool& pool) {
  Picture picture = allocate_picture(format_, pool);
  const bool done = input_->file->read_image(0, 0, 0, format_.shape.channels, library_type(format_.type),
                                             picture.bytes.data());
  if (!done || input_->file->has_error()) input_->fail(format_name_);
  return picture;
}

void add_exif_attributes(Metadata& metadata) {
  if (metadata.exif.empty()) return;
  auto attributes = std::make_shared<Attributes>(*metadata.attributes);
  OIIO::decode_exif(OIIO::cspan<std::uint8_t>(metadata.exif), attributes->spec);
  metadata.attributes = std::move(attributes);
}

}  // namespace pipeline
