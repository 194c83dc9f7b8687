#include "runner/formats/openimageio/exr_chroma.h"

#include <ImfChannelList.h>
#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>
#include <ImfVersion.h>

#include <cstring>

#include "runner/formats/openimageio/attributes.h"
#include "runner/frame/buffers.h"

namespace pipeline {
namespace {

// The library throws exceptions of its own.
template <typename Read>
auto reading(const InputFile& file, const Read& read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw IoError("cannot be read as openexr: " + tidy_message(error.what(), file.path().string()));
  }
}

PixelBox box_of(const Imath::Box2i& box) {
  return {box.min.x, box.min.y, box.max.x - box.min.x + 1, box.max.y - box.min.y + 1};
}

class ChromaDecoder final : public Decoder {
 public:
  ChromaDecoder(const InputFile& file, const ReadOptions& options)
      : file_(file),
        input_(reading(file, [&] { return std::make_unique<Imf::RgbaInputFile>(file.path().c_str()); })) {
    metadata.data_window = box_of(input_->dataWindow());
    metadata.display_window = box_of(input_->displayWindow());
    check_size(metadata.data_window.width, metadata.data_window.height, options);
    const bool has_alpha = (input_->channels() & Imf::WRITE_A) != 0;
    format = {{metadata.data_window.width, metadata.data_window.height, has_alpha ? 4 : 3},
              PixelType::half,
              has_alpha ? Alpha::premultiplied : Alpha::none};
    const Imf::Header& header = input_->header();
    int channels = 0;
    for (auto each = header.channels().begin(); each != header.channels().end(); ++each) ++channels;
    if (channels != format.shape.channels || Imf::isMultiPart(input_->version()))
      throw IoError(
          "has further channels or parts beside luminance and chroma, which is not supported; save it as "
          "RGB");
    metadata.found.extras.insert(Extra::color_model);
    take_attributes(header);
  }

  Picture read(HostPool& pool) override {
    const PixelBox& window = metadata.data_window;
    const HostBuffer rgba = pool.allocate(format.shape.pixels() * sizeof(Imf::Rgba));
    reading(file_, [&] {
      input_->setFrameBuffer(
          Imf::ComputeBasePointer(reinterpret_cast<Imf::Rgba*>(rgba.data()), input_->dataWindow()), 1,
          window.width);
      input_->readPixels(window.y, window.y + window.height - 1);
    });
    Picture picture = allocate_picture(format, pool);
    const std::size_t pixel_bytes = format.shape.channels * sizeof(half);
    for (std::size_t i = 0; i < format.shape.pixels(); ++i)
      std::memcpy(picture.bytes.data() + i * pixel_bytes, rgba.data() + i * sizeof(Imf::Rgba), pixel_bytes);
    return picture;
  }

 private:
  // Text, numbers and the primaries. The others count as lost.
  void take_attributes(const Imf::Header& header) {
    const Imf::Header required;
    OIIO::ImageSpec spec;
    for (auto each = header.begin(); each != header.end(); ++each) {
      const std::string name = each.name();
      const Imf::Attribute* value = &each.attribute();
      if (required.find(name) != required.end() || name == "type" || name == "chunkCount") continue;
      if (const auto* text = dynamic_cast<const Imf::StringAttribute*>(value)) {
        spec.attribute(name, text->value());
      } else if (const auto* number = dynamic_cast<const Imf::FloatAttribute*>(value)) {
        spec.attribute(name, number->value());
      } else if (const auto* primaries = dynamic_cast<const Imf::ChromaticitiesAttribute*>(value)) {
        spec.attribute(name, OIIO::TypeDesc(OIIO::TypeDesc::FLOAT, 8), &primaries->value());
      } else {
        metadata.found.unknown_tags.insert("attribute " + name);
        continue;
      }
      metadata.found.own_tags.insert("attribute " + name);
    }
    if (header.pixelAspectRatio() != 1) metadata.resolution = Resolution{1, header.pixelAspectRatio()};
    metadata.color = exr_color(spec);
    metadata.attributes = std::make_shared<const Attributes>(Attributes{std::move(spec)});
  }

  const InputFile& file_;
  std::unique_ptr<Imf::RgbaInputFile> input_;
};

}  // namespace

std::unique_ptr<Decoder> open_luminance_chroma(const InputFile& file, const ReadOptions& options) {
  // A channel's entry is its name, its type, a flag with padding, and its sampling across and down.
  using namespace std::string_view_literals;
  constexpr std::string_view kEntry = "RY\0\1\0\0\0\1\0\0\0\2\0\0\0\2\0\0\0"sv;
  constexpr std::string_view kUnflagged = "RY\0\1\0\0\0\0\0\0\0\2\0\0\0\2\0\0\0"sv;
  const Bytes head = file.read_some(0, 1 << 14);
  if (text_of(head).find(kEntry) == std::string_view::npos &&
      text_of(head).find(kUnflagged) == std::string_view::npos)
    return nullptr;
  return std::make_unique<ChromaDecoder>(file, options);
}

}  // namespace pipeline
