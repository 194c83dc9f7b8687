#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/tiffutils.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "runner/base/text.h"
#include "runner/formats/openimageio/attributes.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/pixel_edits.h"

namespace pipeline {
namespace {

// Several of OpenImageIO's writers ignore a failed write or close, so they write to memory.
class MemoryFile final : public OIIO::Filesystem::IOProxy {
 public:
  MemoryFile() : IOProxy("", Write) {}

  const char* proxytype() const override { return "memory"; }
  std::size_t size() const override { return bytes_.size(); }
  std::size_t write(const void* data, std::size_t bytes) override {
    m_pos += static_cast<std::int64_t>(pwrite(data, bytes, m_pos));
    return bytes;
  }
  std::size_t pwrite(const void* data, std::size_t bytes, std::int64_t offset) override {
    if (offset + bytes > bytes_.size()) bytes_.resize(offset + bytes);
    std::copy_n(static_cast<const std::uint8_t*>(data), bytes, bytes_.data() + offset);
    return bytes;
  }
  // libtiff reads its directory back to link the EXIF one.
  std::size_t read(void* data, std::size_t bytes) override {
    const std::size_t count = pread(data, bytes, m_pos);
    m_pos += static_cast<std::int64_t>(count);
    return count;
  }
  std::size_t pread(void* data, std::size_t bytes, std::int64_t offset) override {
    if (offset >= std::ssize(bytes_)) return 0;
    const std::size_t count = std::min<std::size_t>(bytes, bytes_.size() - offset);
    std::memcpy(data, bytes_.data() + offset, count);
    return count;
  }

  Bytes& bytes() { return bytes_; }

 private:
  Bytes bytes_;
};

// They say how the source was encoded, and would steer the writer or be false of the new file.
bool describes_encoding(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"oiio:",
                                                              "tiff:",
                                                              "jpeg:",
                                                              "png:",
                                                              "bmp:",
                                                              "pnm:",
                                                              "gif:",
                                                              "heif:",
                                                              "webp:",
                                                              "targa:",
                                                              "raw:",
                                                              "psd:",
                                                              "openexr:",
                                                              "iccprofile",
                                                              "thumbnail_",
                                                              "exif:ycbcr",
                                                              "exif:photometric",
                                                              "exif:samplesperpixel",
                                                              "exif:image",
                                                              "exif:bitspersample"});
  constexpr auto kNames = std::to_array<std::string_view>(
      {"compression", "compressionquality", "planarconfig", "orientation", "textureformat", "xresolution",
       "yresolution", "resolutionunit", "dpx:packing", "dpx:encodingmethod", "dpx:imagedescriptor",
       "dpx:endoflinepadding", "dpx:endofimagepadding"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); }) ||
         std::ranges::find(kNames, name) != kNames.end();
}

bool describes_color(std::string_view name) {
  return name == "chromaticities" || name == "exif:colorspace" || name == "dpx:transfer" ||
         name == "dpx:colorimetric" || name == "acesimagecontainerflag" || name == "colorinteropid";
}

void copy_attributes(const Metadata& metadata, const WriteOptions& options, OIIO::ImageSpec& spec) {
  OIIO::ImageSpec source = metadata.attributes ? metadata.attributes->spec : OIIO::ImageSpec();
  if (!metadata.exif.empty()) OIIO::decode_exif(OIIO::cspan<std::uint8_t>(metadata.exif), source);
  for (const OIIO::ParamValue& attribute : source.extra_attribs) {
    const std::string name = to_lower(attribute.name().string());
    if (describes_encoding(name) || (options.color_space_changed && describes_color(name))) continue;
    spec.extra_attribs.push_back(attribute);
  }
  if (spec.find_attribute("Exif:PixelXDimension") != nullptr) {
    spec.attribute("Exif:PixelXDimension", metadata.data_window.width);
    spec.attribute("Exif:PixelYDimension", metadata.data_window.height);
  }
  if (metadata.resolution) {
    spec.attribute("XResolution", static_cast<float>(metadata.resolution->x));
    spec.attribute("YResolution", static_cast<float>(metadata.resolution->y));
    spec.attribute("ResolutionUnit", metadata.resolution->per_inch ? "in" : "none");
  }
}

void name_channels(const Outgoing& outgoing, OIIO::ImageSpec& spec) {
  const ImageFormat& image = outgoing.picture.format;
  const bool is_grey = color_channels(image) == 1;
  for (int channel = is_grey ? 1 : 3; channel < image.shape.channels; ++channel) {
    spec.channelnames[channel] = channel == image.alpha_channel() ? "A" : fmt::format("channel{}", channel);
  }
  if (is_grey) spec.channelnames[0] = "Y";
  if (!outgoing.metadata.channel_names.empty()) spec.channelnames = outgoing.metadata.channel_names;
  spec.alpha_channel = image.alpha_channel();
}

std::string compression_for(const Outgoing& outgoing) {
  const WriteOptions& options = outgoing.options;
  const std::string_view format = outgoing.format.name;
  if (format == "heif") {
    return fmt::format("{}:{}", to_lower(options.extension) == "avif" ? "avif" : "heic", options.quality);
  }
  if (format == "jpeg" || format == "webp") return fmt::format("{}:{}", format, options.quality);
  if (options.compression == Compression::none) return "none";
  if (format == "openexr") return options.compression == Compression::small ? "zip:9" : "zip:2";
  if (format == "tiff") return options.compression == Compression::small ? "zip:9" : "zip:1";
  return format == "targa" || format == "rla" ? "rle" : "none";
}

OIIO::ImageSpec spec_for(const Outgoing& outgoing) {
  const ImageFormat& image = outgoing.picture.format;
  const Metadata& metadata = outgoing.metadata;
  OIIO::ImageSpec spec(image.shape.width, image.shape.height, image.shape.channels, library_type(image.type));
  spec.x = metadata.data_window.x;
  spec.y = metadata.data_window.y;
  spec.full_x = metadata.display_window.x;
  spec.full_y = metadata.display_window.y;
  spec.full_width = metadata.display_window.width;
  spec.full_height = metadata.display_window.height;
  name_channels(outgoing, spec);
  for (const PixelType type : metadata.channel_types) spec.channelformats.push_back(library_type(type));

  copy_attributes(metadata, outgoing.options, spec);
  // Left out, the writers would stamp the file with the time.
  if (spec.find_attribute("DateTime") == nullptr) spec.attribute("DateTime", "");
  if (!metadata.icc.empty()) {
    spec.attribute("ICCProfile", OIIO::TypeDesc(OIIO::TypeDesc::UINT8, static_cast<int>(metadata.icc.size())),
                   metadata.icc.data());
  }
  if (image.alpha == Alpha::straight) spec.attribute("oiio:UnassociatedAlpha", 1);
  spec.attribute("compression", compression_for(outgoing));
  // FITS would record both as header cards.
  if (outgoing.format.name == "fits") {
    spec.erase_attribute("compression");
    if (spec.get_string_attribute("DateTime").empty()) spec.erase_attribute("DateTime");
  }
  if (outgoing.format.name == "dpx" && image.type == PixelType::uint16 &&
      (metadata.bits_per_sample == 10 || metadata.bits_per_sample == 12)) {
    spec.attribute("oiio:BitsPerSample", metadata.bits_per_sample);
  }
  return spec;
}

OIIO::ImageOutput::unique_ptr create_output(const FileFormat& format) {
  auto output = OIIO::ImageOutput::create(std::string(format.name));
  if (!output) throw IoError(tidy_message(OIIO::geterror(), "\n"));
  return output;
}

void encode(OIIO::ImageOutput& output, const std::string& name, const OIIO::ImageSpec& spec,
            const void* pixels) {
  const bool done = output.open(name, spec) && output.write_image(spec.format, pixels) && output.close();
  // Version 2.5 leaves messages after writes that succeed, such as one with a negative data window.
  const std::string message = output.geterror();
  if (done) return;
  output.close();
  (void)output.geterror();
  throw IoError("cannot write: " + tidy_message(message, name));
}

Bytes encode_in_memory(const Outgoing& outgoing, const OIIO::ImageSpec& spec, const void* pixels) {
  MemoryFile file;
  const auto output = create_output(outgoing.format);
  output->set_ioproxy(&file);
  // Some writers record the name, or choose a variant by it.
  encode(*output, "picture." + to_lower(outgoing.options.extension), spec, pixels);
  return std::move(file.bytes());
}

// The writers of the rarer formats may not notice a full disk, and have faults of their own.
void check_by_reading(const std::filesystem::path& path, const Outgoing& outgoing) {
  bool is_whole = false;
  try {
    const InputFile file(path);
    Picture written =
        open_general(file, outgoing.format.name, {.max_pixels = UINT64_MAX})->read(outgoing.pool);
    const ImageFormat& wanted = outgoing.picture.format;
    // Some readers always give alpha.
    if (written.format.shape == Shape{wanted.shape.width, wanted.shape.height, wanted.shape.channels + 1} &&
        written.format.type == wanted.type) {
      written = rearrange_channels(written, wanted, outgoing.pool);
    }
    is_whole = outgoing.format.pictures.is_lossy ||
               std::ranges::equal(view_of(written.bytes), view_of(outgoing.picture.bytes));
  } catch (const IoError&) {
    is_whole = false;
  }
  if (!is_whole)
    throw IoError(
        fmt::format("cannot write: the {} file does not read back as it was written, "
                    "because the disk is full or OpenImageIO is at fault",
                    outgoing.format.title));
}

}  // namespace

void write_general(OutputFile& file, const Outgoing& outgoing) {
  const OIIO::ImageSpec spec = spec_for(outgoing);
  const auto output = create_output(outgoing.format);
  if (output->supports("ioproxy") != 0) {
    file.append(encode_in_memory(outgoing, spec, outgoing.picture.bytes.data()));
  } else {
    encode(*output, file.path().string(), spec, outgoing.picture.bytes.data());
  }
  // The RLA writer stamps the time whatever it is told.
  constexpr std::size_t kRlaDateOffset = 528;
  if (outgoing.format.name == "rla") file.write_at(kRlaDateOffset, Bytes(20));
  // Version 2.4 fills the unused parts of an SGI header with whatever was on its stack.
  if (outgoing.format.name == "sgi") {
    constexpr std::size_t kUnusedStart = 20;
    constexpr std::size_t kHeaderBytes = 512;
    file.write_at(kUnusedStart, Bytes(kHeaderBytes - kUnusedStart));
  }
  const bool is_trusted =
      outgoing.format.name == "openexr" || !outgoing.options.fast_paths || outgoing.format.name == "dpx";
  if (!is_trusted) check_by_reading(file.path(), outgoing);
}

Bytes one_pixel_file(const Outgoing& outgoing) {
  OIIO::ImageSpec spec = spec_for(outgoing);
  spec.width = spec.height = spec.full_width = spec.full_height = 1;
  const Bytes black(spec.pixel_bytes() + HostBuffer::kSlack);
  return encode_in_memory(outgoing, spec, black.data());
}

Bytes exif_block(const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  if (!metadata.exif.empty() || !metadata.attributes) return metadata.exif;
  OIIO::ImageSpec spec;
  copy_attributes(metadata, outgoing.options, spec);
  const auto is_exif = [](const OIIO::ParamValue& attribute) {
    const std::string& name = attribute.name().string();
    return name.starts_with("Exif:") || name.starts_with("GPS:") || name == "Make" || name == "Model" ||
           name == "Artist" || name == "Copyright" || name == "ImageDescription";
  };
  if (std::ranges::none_of(spec.extra_attribs, is_exif)) return {};
  spec.erase_attribute("ResolutionUnit");
  if (metadata.resolution) spec.attribute("ResolutionUnit", metadata.resolution->per_inch ? 2 : 1);
  std::vector<char> block;
  OIIO::encode_exif(spec, block, OIIO::endian::little);
  return {block.begin(), block.end()};
}

}  // namespace pipeline
