#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/tiffutils.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>

#include "runner/base/text.h"
#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/exr/exr_blocks.h"
#include "runner/formats/openimageio/attributes.h"
#include "runner/formats/openimageio/exr_parts.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/tags/edit.h"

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

bool describes_color(std::string_view name) {
  return name == "chromaticities" || name == "exif:colorspace" || name == "dpx:transfer" ||
         name == "dpx:colorimetric" || name == "acesimagecontainerflag" || name == "colorinteropid" ||
         name == "colorspace" || name.starts_with("colorspace/") || name == "adoptedneutral";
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
  if (options.geometry_changed) {
    for (const char* name : {"Exif:FocalPlaneXResolution", "Exif:FocalPlaneYResolution", "Exif:SubjectArea",
                             "Exif:SubjectLocation", "originalDataWindow"}) {
      spec.erase_attribute(name);
    }
    // The projection ends in shares of the picture's sides, so it bears only a change of scale.
    if (!options.display_window && !only_scales(options.pixel_map, metadata.image.shape,
                                                {metadata.data_window.width, metadata.data_window.height}))
      spec.erase_attribute("worldToNDC");
  }
  if (!metadata.resolution) return;
  const Resolution& resolution = *metadata.resolution;
  spec.attribute("PixelAspectRatio", static_cast<float>(resolution.y / resolution.x));
  if (!resolution.per_inch) return;
  spec.attribute("XResolution", static_cast<float>(resolution.x));
  spec.attribute("YResolution", static_cast<float>(resolution.y));
  spec.attribute("ResolutionUnit", "in");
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

// `header` is the input's, if it was an OpenEXR.
std::string exr_method(const Outgoing& outgoing, const Attributes* header,
                       std::span<const Channel> channels) {
  std::string method = outgoing.options.exr_compression;
  if (method == "keep") {
    if (header == nullptr) return "zip:2";
    method = header->spec.get_string_attribute("compression", "zip");
    const std::string level = header->spec.get_string_attribute("openexr:dwaCompressionLevel");
    if (method.starts_with("dwa") && method.find(':') == std::string::npos && !level.empty())
      method += ":" + level;
  }
  if (method.starts_with("htj2k") && OIIO_VERSION < 30100)
    throw IoError("OpenImageIO " OIIO_VERSION_STRING " is too old to write HTJ2K, which came with 3.1");
  const bool is_lossy = method == "pxr24" || method.starts_with("b44") || method.starts_with("dwa");
  for (const Channel& channel : channels) {
    const Metadata& metadata = outgoing.metadata;
    const std::size_t index = &channel - outgoing.options.channels.data();
    const PixelType type =
        metadata.channel_types.empty() ? outgoing.picture.format.type : metadata.channel_types.at(index);
    if (!is_lossy || channel.role != ChannelRole::id || type == PixelType::uint32) continue;
    outgoing.warnings.push_back(fmt::format("{} would change the IDs in {}, so zip takes its place", method,
                                            in_quotes(channel.name)));
    return "zip:2";
  }
  return method;
}

std::string compression_for(const Outgoing& outgoing) {
  const WriteOptions& options = outgoing.options;
  const std::string_view format = outgoing.format.name;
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
  if (outgoing.format.name == "openexr") set_exr_color(metadata.color, spec);
  // DPX keeps the byte order of the header whose fields it takes.
  if (outgoing.format.name == "dpx" && !metadata.segments.empty())
    spec.attribute("oiio:Endian", metadata.segments.front().data[0] == 'S' ? "big" : "little");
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

// One of the input's parts, with its own channels, window and attributes.
OIIO::ImageSpec spec_of_part(const Outgoing& outgoing, const ExrPart& part) {
  const OIIO::ImageSpec& before = part.header->spec;
  Metadata own = outgoing.metadata;
  if (own.attributes) own.attributes = part.header;
  if (!outgoing.options.geometry_changed) own.data_window = {before.x, before.y, before.width, before.height};
  OIIO::ImageSpec spec =
      spec_for({outgoing.format, outgoing.picture, own, outgoing.options, outgoing.pool, outgoing.warnings});
  spec.width = own.data_window.width;
  spec.height = own.data_window.height;
  spec.nchannels = before.nchannels;
  spec.channelnames = before.channelnames;
  spec.alpha_channel = before.alpha_channel;
  if (!spec.channelformats.empty()) {
    spec.channelformats.erase(spec.channelformats.begin(), spec.channelformats.begin() + part.first_channel);
    spec.channelformats.resize(spec.nchannels);
  }
  for (const char* name : {"name", "view"}) {
    if (const OIIO::ParamValue* value = before.find_attribute(name))
      spec.attribute(name, value->get_string());
  }
  return spec;
}

// In the input's parts, while the picture has all their channels in their windows.
Bytes encode_exr(const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  const WriteOptions& options = outgoing.options;
  std::vector<ExrPart> parts = metadata.exr ? metadata.exr->parts : std::vector<ExrPart>(1);
  std::vector<OIIO::ImageSpec> specs;
  const auto fits = [&](const ExrPart& part) {
    const PixelBox& box = metadata.data_window;
    const OIIO::ROI own = part.header->spec.roi();
    return options.geometry_changed || (own.xbegin >= box.x && own.xend <= box.x + box.width &&
                                        own.ybegin >= box.y && own.yend <= box.y + box.height);
  };
  if (parts.size() > 1 && metadata.channel_names == metadata.exr->channel_names &&
      std::ranges::all_of(parts, fits)) {
    for (const ExrPart& part : parts) specs.push_back(spec_of_part(outgoing, part));
  } else {
    specs = {spec_for(outgoing)};
    if (parts.size() > 1) {
      for (const char* name : {"name", "view"}) specs[0].erase_attribute(name);
    }
    parts = {*std::ranges::find(parts, 0, &ExrPart::first_channel)};
  }
  for (std::size_t i = 0; !options.exr_compression.empty() && i < parts.size(); ++i) {
    std::span<const Channel> channels = options.channels;
    if (!channels.empty()) channels = channels.subspan(parts[i].first_channel, specs[i].nchannels);
    specs[i].attribute("compression", exr_method(outgoing, parts[i].header.get(), channels));
  }
  if (parts.size() == 1 && specs[0].channelformats.empty())
    return encode_in_memory(outgoing, specs[0], outgoing.picture.bytes.data());

  // For several parts, version 2.4 ignores a proxy and opens the name. So the name is that of a file in
  // memory.
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fdopen(memfd_create("parts", MFD_CLOEXEC), "r"), fclose);
  if (!file) throw std::bad_alloc();
  const std::string name = "/proc/self/fd/" + std::to_string(fileno(file.get()));
  const auto output = create_output(outgoing.format);
  bool done = output->open(name, static_cast<int>(specs.size()), specs.data());
  for (std::size_t i = 0; done && i < parts.size(); ++i) {
    const HostBuffer samples =
        pack_part(specs[i], parts[i].first_channel, outgoing.picture, metadata, outgoing.pool);
    done = (i == 0 || output->open(name, specs[i], OIIO::ImageOutput::AppendSubimage)) &&
           output->write_image(OIIO::TypeUnknown, samples.data());
  }
  done = output->close() && done;
  const std::string message = output->geterror();
  if (!done) throw IoError("cannot write: " + tidy_message(message, name));
  const InputFile written(name);
  return written.read_some(0, written.size());
}

// The blocks were asked for before the header was known. Should it need others, they are made again.
void write_packed_exr(OutputFile& file, const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  const bool is_simple = metadata.channel_types.empty() && (!metadata.exr || metadata.exr->parts.size() == 1);
  if (is_simple && write_exr_blocks(file, one_pixel_file(outgoing), outgoing.picture,
                                    spec_for(outgoing).channelnames, metadata))
    return;
  const Picture pixels = unpack_rows(outgoing.picture, outgoing.pool);
  file.append(
      encode_exr({outgoing.format, pixels, metadata, outgoing.options, outgoing.pool, outgoing.warnings}));
}

// A format's writer may know fewer of its attributes than its reader.
Contents attributes_not_written(const Outgoing& outgoing, const OIIO::ImageSpec& written) {
  const Metadata& metadata = outgoing.metadata;
  Contents missing;
  if (!metadata.attributes || metadata.format != outgoing.format.name) return missing;
  for (const OIIO::ParamValue& attribute : metadata.attributes->spec.extra_attribs) {
    const std::string& name = attribute.name().string();
    if (is_descriptive(attribute, metadata.format) && written.get_string_attribute(name).empty())
      missing.unknown_tags.insert("attribute " + name);
  }
  return missing;
}

// The writers of the rarer formats may not notice a full disk, and have faults of their own.
void check_by_reading(const std::filesystem::path& path, const Outgoing& outgoing) {
  bool is_whole = false;
  Contents missing;
  try {
    const InputFile file(path);
    const auto decoder = open_general(file, outgoing.format.name, {.max_pixels = UINT64_MAX});
    Picture written = decoder->read(outgoing.pool);
    missing = attributes_not_written(outgoing, decoder->metadata.attributes->spec);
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
                    "because the disk is full or OpenImageIO is at fault; write TIFF instead",
                    outgoing.format.title));
  report_losses(find_losses(missing, {.format = std::string(outgoing.format.title)}, outgoing.options),
                outgoing.options, outgoing.warnings);
}

}  // namespace

void write_general(OutputFile& file, const Outgoing& outgoing) {
  if (outgoing.picture.encoding == Encoding::row_blocks) return write_packed_exr(file, outgoing);
  if (outgoing.format.name == "openexr") return file.append(encode_exr(outgoing));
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
    constexpr std::size_t kLongestName = 79;
    Bytes rest(4);
    append(rest,
           bytes_of(std::string(spec.get_string_attribute("ImageDescription")).substr(0, kLongestName)));
    rest.resize(kHeaderBytes - kUnusedStart);
    file.write_at(kUnusedStart, rest);
  }
  const bool is_trusted = !outgoing.options.fast_paths || outgoing.format.name == "dpx";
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
  if (std::ranges::none_of(spec.extra_attribs, makes_exif)) return {};
  spec.erase_attribute("ResolutionUnit");
  if (metadata.resolution && metadata.resolution->per_inch) spec.attribute("ResolutionUnit", 2);
  std::vector<char> block;
  OIIO::encode_exif(spec, block, OIIO::endian::little);
  return {block.begin(), block.end()};
}

}  // namespace pipeline
