// Stands in for OpenImageIO, which is not ours to fuzz: it gives DPX's fast path the size in the
// header, and decodes nothing.

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/unread_parts.h"

namespace pipeline {
namespace {

class HeaderOnly final : public Decoder {
 public:
  HeaderOnly(std::uint64_t width, std::uint64_t height, std::uint64_t channels, std::uint64_t bits,
             const ReadOptions& options) {
    check_size(static_cast<std::int64_t>(width), static_cast<std::int64_t>(height), options);
    if (channels < 1 || channels > 8) throw IoError("not decoded");
    const PixelType wide = bits > 16 ? PixelType::float32 : PixelType::uint16;
    format = {{static_cast<int>(width), static_cast<int>(height), static_cast<int>(channels)},
              bits > 8 ? wide : PixelType::uint8};
  }

  Picture read(HostPool& /*pool*/) override { throw IoError("not decoded"); }
};

}  // namespace

std::string_view format_by_extension(std::string_view extension) {
  if (extension == "jpg") return "jpeg";
  if (extension == "tif") return "tiff";
  for (const std::string_view name : {"png", "fits", "pnm"}) {
    if (extension == name) return name;
  }
  return {};
}

bool library_writes(std::string_view /*format_name*/) { return true; }

std::unique_ptr<Decoder> open_general(const InputFile& file, std::string_view format_name,
                                      const ReadOptions& options) {
  const Bytes all = file.read_some(0, file.size());
  Contents found;
  note_unread_parts(file, format_name, found);
  if (format_name == "dpx") {
    const ByteOrder order = all[0] == 'S' ? ByteOrder::big : ByteOrder::little;
    return std::make_unique<HeaderOnly>(load_number(&all[772], 4, order), load_number(&all[776], 4, order),
                                        all[800] == 51 ? 4 : 3, all[803], options);
  }
  throw IoError("not decoded");
}

void write_general(OutputFile& /*file*/, const Outgoing& /*outgoing*/) { throw IoError("not encoded"); }
Bytes one_pixel_file(const Outgoing& /*outgoing*/) { throw IoError("not encoded"); }
double frame_interval(const Attributes& /*attributes*/) { return 0; }
Bytes exif_block(const Outgoing& outgoing) { return outgoing.metadata.exif; }

}  // namespace pipeline
