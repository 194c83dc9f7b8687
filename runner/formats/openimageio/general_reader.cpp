#include <OpenImageIO/filesystem.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/exr/exr_blocks.h"
#include "runner/formats/openimageio/attributes.h"
#include "runner/formats/openimageio/exr_chroma.h"
#include "runner/formats/openimageio/exr_parts.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/unread_parts.h"
#include "stages/profiles/standards.h"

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
  const auto type = pixel_type(spec.format);
  if (!type) throw IoError(fmt::format("has {} pixels, which are not supported", spec.format.c_str()));
  return *type;
}

// Refuses a file that holds more pictures than the first, unless the rest only repeat it.
void check_other_pictures(OIIO::ImageInput& input, std::string_view format, Extras& extras) {
  if (format == "gif") return;  // Its own reader has counted them.
  if (format == "psd") {
    if (input.seek_subimage(1, 0)) extras.insert(Extra::layers);
  } else {
    for (int part = 0; part == 0 || (format == "openexr" && input.seek_subimage(part, 0)); ++part) {
      if (input.seek_subimage(part, 1)) extras.insert(Extra::smaller_copies);
    }
    if (format != "openexr" && input.seek_subimage(1, 0))
      throw IoError("holds several pictures, which is not supported; split it into one file each");
  }
  (void)input.geterror();
  if (!input.seek_subimage(0, 0)) throw IoError("cannot be read: " + input.geterror());
}

std::optional<Resolution> resolution_of(const OIIO::ImageSpec& spec) {
  const double x = spec.get_float_attribute("XResolution");
  const double y = spec.get_float_attribute("YResolution", static_cast<float>(x));
  if (!(x > 0 && y > 0)) {
    const double aspect = spec.get_float_attribute("PixelAspectRatio", 1);
    return aspect > 0 && aspect != 1 ? std::optional(Resolution{1, aspect}) : std::nullopt;
  }
  const std::string unit = to_lower(std::string(spec.get_string_attribute("ResolutionUnit")));
  const std::map<std::string, double> units_per_inch = {{"in", 1},    {"inch", 1},   {"cm", 2.54},
                                                        {"mm", 25.4}, {"m", 0.0254}, {"meter", 0.0254}};
  const auto found = units_per_inch.find(unit);
  if (found == units_per_inch.end()) return Resolution{x, y, false};
  return Resolution{x * found->second, y * found->second, true};
}

// A raw file's time is that of the exposure.
void spell_date_as_exif(OIIO::ImageSpec& spec) {
  std::string date = spec.get_string_attribute("DateTime");
  if (date.empty()) return;
  std::ranges::replace(date, '-', ':');
  spec.attribute("DateTime", date);
  if (spec.get_string_attribute("Exif:DateTimeOriginal").empty())
    spec.attribute("Exif:DateTimeOriginal", date);
}

void note_attributes(const OIIO::ImageSpec& spec, std::string_view format, Contents& found) {
  constexpr int kPhotoshopCmyk = 4;  // Multichannel, duotone and Lab follow.
  if (spec.get_int_attribute("psd:ColorMode") >= kPhotoshopCmyk) found.extras.insert(Extra::color_model);
  const bool has_exif = std::ranges::any_of(spec.extra_attribs, makes_exif);
  if (has_exif) found.extras.insert(Extra::exif);
  for (const OIIO::ParamValue& attribute : spec.extra_attribs) {
    const std::string& name = attribute.name().string();
    if (!is_descriptive(attribute, format) || makes_exif(attribute) ||
        (has_exif && (name == "DateTime" || name == "Software")))
      continue;
    found.own_tags.insert(name.starts_with("IPTC:") ? "IPTC data"
                                                    : "attribute " + name.substr(name.find(':') + 1));
  }
}

Metadata metadata_of(const OIIO::ImageSpec& spec, std::string_view format) {
  Metadata metadata;
  if (format == "openexr") {
    metadata.data_window = {spec.x, spec.y, spec.width, spec.height};
    metadata.display_window = {spec.full_x, spec.full_y, spec.full_width, spec.full_height};
    metadata.channel_names = spec.channelnames;
    metadata.color = exr_color(spec);
    for (const OIIO::TypeDesc& type : spec.channelformats) {
      metadata.channel_types.push_back(pixel_type(type).value_or(PixelType::float32));
    }
  }
  if (format == "hdr") metadata.color = {"bt709", std::string(kLinearTransfer)};
  metadata.bits_per_sample = spec.get_int_attribute("oiio:BitsPerSample");
  if (const OIIO::ParamValue* icc = spec.find_attribute("ICCProfile")) {
    append(metadata.icc,
           {static_cast<const std::uint8_t*>(icc->data()), static_cast<std::size_t>(icc->datasize())});
  }
  metadata.resolution = resolution_of(spec);
  Attributes attributes{spec};
  if (format == "raw") spell_date_as_exif(attributes.spec);
  note_attributes(attributes.spec, format, metadata.found);
  metadata.attributes = std::make_shared<Attributes>(std::move(attributes));
  return metadata;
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
    const std::scoped_lock lock(mutex_);
    furthest_ = std::max<std::uint64_t>(furthest_, offset + count);
    return count;
  }

  // The end of what was read since the last call.
  std::uint64_t take_furthest() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(furthest_, 0);
  }
  const InputFile& file() const { return file_; }

  std::atomic<bool> fell_short = false;

 private:
  const InputFile& file_;
  std::mutex mutex_;
  std::uint64_t furthest_ = 0;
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
    is_watched_ = (name == "openexr" || name == "targa" || name == "hdr" || name == "rla") &&
                  input_.file->supports("ioproxy") != 0;
    note_unread_parts(file, name, unread_);
    if (is_watched_) input_.file->set_ioproxy(&watched_);
    OIIO::ImageSpec request;
    request.attribute("oiio:UnassociatedAlpha", 1);
    const bool is_linear_raw = name == "raw" && options.raw != RawColor::srgb;
    if (is_linear_raw) request.attribute("raw:ColorSpace", options.raw == RawColor::aces ? "ACES" : "linear");
    OIIO::ImageSpec spec;
    if (!input_.file->open(path_, spec, request)) fail();
    if (name == "openexr") spec = merge_parts(*input_.file, layout_);

    if (spec.deep) throw IoError("is a deep image, which is not supported");
    if (spec.depth > 1) throw IoError("is a volume, which is not supported");
    if (spec.nchannels < 1) throw IoError("has no channels");
    check_size(spec.width, spec.height, options);
    format = {{spec.width, spec.height, spec.nchannels}, type_of(spec), alpha_of(spec, name)};
    if (name == "zfile") check_zfile_is_whole(file, format);
    metadata = metadata_of(spec, name);
    if (name == "openexr") metadata.exr = std::make_shared<const ExrLayout>(layout_);
    is_merged_ = layout_.parts.size() > 1 || mixes_integers_and_floats(spec);
    window_ = metadata.data_window;
    if (is_linear_raw) {
      metadata.color = {options.raw == RawColor::aces ? "ap0" : "bt709", std::string(kLinearTransfer)};
      metadata.color.space = find_standard_space(metadata.color)->names.front();
      metadata.icc.clear();
    }
    metadata.found.extras.merge(unread_.extras);
    metadata.found.unknown_tags = unread_.unknown_tags;
    check_other_pictures(*input_.file, name, metadata.found.extras);

    // LibRaw turns the picture itself, and no viewer turns an OpenEXR.
    const int stated = spec.get_int_attribute("Orientation", 1);
    if (name != "raw" && name != "openexr" && stated >= 1 && stated <= 8) orientation = stated;
  }

  Picture read(HostPool& pool) override {
    Picture picture = allocate_picture(format, pool);
    watched_.fell_short = false;  // The header is read in blocks that may pass the end.
    watched_.take_furthest();
    const bool done = is_merged_ ? read_parts(*input_.file, window_, layout_, picture, pool)
                                 : input_.file->read_image(0, 0, 0, format.shape.channels,
                                                           library_type(format.type), picture.bytes.data());
    if (is_merged_) metadata.exr = std::make_shared<const ExrLayout>(layout_);
    if (watched_.fell_short && name_ == "openexr") throw_cut_off();
    if (!done || input_.file->has_error()) fail();
    if (is_watched_ && !ends_with_more_of_its_own())
      note_trailing_data(watched_.file(), watched_.take_furthest(), metadata.found);
    return picture;
  }

  std::optional<Picture> read_encoded(HostPool& pool, Encoding encoding) override {
    const InputFile& file = watched_.file();
    if (encoding != Encoding::row_blocks || name_ != "openexr" ||
        !suits_device_inflate(file.size(), format.bytes()))
      return std::nullopt;
    const std::string method = metadata.attributes->spec.get_string_attribute("compression");
    if (is_merged_ || !metadata.channel_types.empty() || !method.starts_with("zip") ||
        !suits_device_blocks(format, method == "zips" ? 1 : kExrZipRows))
      return std::nullopt;
    HostBuffer bytes = file.read_all(pool);
    auto blocks = find_exr_blocks(view_of(bytes), format, metadata.channel_names);
    if (!blocks) return std::nullopt;
    note_trailing_data(file, blocks->streams.back().offset + blocks->streams.back().bytes, metadata.found);
    return Picture{
        .format = format, .encoding = encoding, .bytes = std::move(bytes), .blocks = std::move(*blocks)};
  }

 private:
  bool ends_with_more_of_its_own() const {
    const InputFile& file = watched_.file();
    const Bytes end = file.read_some(file.size() - std::min<std::uint64_t>(file.size(), 18), 16);
    return metadata.found.extras.contains(Extra::smaller_copies) ||
           (name_ == "targa" && text_of(end) == "TRUEVISION-XFILE");
  }

  [[noreturn]] void fail() const {
    throw IoError(
        fmt::format("cannot be read as {}: {}", name_, tidy_message(input_.file->geterror(), path_)));
  }

  std::string name_;
  std::string path_;
  WatchedFile watched_;
  bool is_watched_ = false;
  Contents unread_;
  ExrLayout layout_;
  bool is_merged_ = false;
  PixelBox window_;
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
  if (auto chroma = format_name == "openexr" ? open_luminance_chroma(file, options) : nullptr) return chroma;
  return std::make_unique<GeneralDecoder>(file, format_name, options);
}

}  // namespace pipeline
