#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runner/base/text.h"
#include "runner/formats/boxes.h"
#include "runner/formats/decoder.h"
#include "runner/formats/heif/heif_library.h"
#include "runner/formats/tags/exif.h"

namespace pipeline {
namespace {

void require(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  const std::string message = printable(trim(error.message));
  if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Unsupported_filetype)
    throw IoError(
        fmt::format("is a kind of HEIF that libheif cannot read ({}); save it as PNG or TIFF", message));
  throw IoError("cannot be read as HEIF: " + message);
}

// `meta` has a version before its boxes. Its properties are two boxes deep.
bool states_oblong_pixels(const InputFile& file, const Box& meta) {
  std::vector<Box> boxes = list_boxes(file, meta.start + 4, meta.end);
  for (const std::string_view type : {"iprp", "ipco"}) {
    const auto found = std::ranges::find(boxes, type, &Box::type);
    if (found == boxes.end()) return false;
    boxes = list_boxes(file, found->start, found->end);
  }
  return std::ranges::any_of(boxes, [&](const Box& box) {
    return box.type == "pasp" && file.read_some(box.start, 4) != file.read_some(box.start + 4, 4);
  });
}

class HeifDecoder final : public Decoder {
 public:
  HeifDecoder(const InputFile& file, const ReadOptions& options) {
    if (const std::uint64_t end = note_boxes(file); end < file.size()) {
      // Older releases would take an appended clip's brand for the picture's.
      const Bytes picture = file.read_some(0, end);
      require(heif_context_read_from_memory(context_.get(), picture.data(), picture.size(), nullptr));
    } else {
      require(heif_context_read_from_file(context_.get(), file.path().c_str(), nullptr));
    }
    heif_context_set_max_decoding_threads(context_.get(), 0);
    heif_image_handle* primary = nullptr;
    require(heif_context_get_primary_image_handle(context_.get(), &primary));
    handle_.reset(primary);

    const int width = heif_image_handle_get_width(primary);
    const int height = heif_image_handle_get_height(primary);
    check_size(width, height, options);
    metadata.bits_per_sample = std::clamp(heif_image_handle_get_luma_bits_per_pixel(primary), 8, 16);
    format = {{width, height, 3}, metadata.bits_per_sample > 8 ? PixelType::uint16 : PixelType::uint8};
    if (heif_image_handle_has_alpha_channel(primary) != 0) {
      format.shape.channels = 4;
      format.alpha =
          heif_image_handle_is_premultiplied_alpha(primary) != 0 ? Alpha::premultiplied : Alpha::straight;
    }
    if (heif_context_get_number_of_top_level_images(context_.get()) > 1 ||
        heif_image_handle_get_number_of_auxiliary_images(primary, LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA) > 0 ||
        heif_image_handle_has_depth_image(primary) != 0) {
      metadata.found.extras.insert(Extra::further_pictures);
    }
    read_color();
    read_blocks();
    // libheif turns the picture as the file's own properties say, which EXIF only repeats.
    metadata.resolution = exif_resolution(metadata.exif);
    mark_upright(metadata, exif_orientation(metadata.exif), format);
  }

  Picture read(HostPool& pool) override {
    const bool is_deep = format.type == PixelType::uint16;
    heif_image* decoded = nullptr;
    require(heif_decode_image(handle_.get(), &decoded, heif_colorspace_RGB,
                              interleaved_chroma(is_deep, format.alpha != Alpha::none), nullptr));
    const HeifImage image(decoded);
    int stride = 0;
    const std::uint8_t* rows = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
    if (rows == nullptr || heif_image_get_width(decoded, heif_channel_interleaved) != format.shape.width ||
        heif_image_get_height(decoded, heif_channel_interleaved) != format.shape.height) {
      throw IoError("damaged HEIF: its picture does not have the size that its header claims");
    }
    Picture picture = allocate_picture(format, pool);
    for (std::ptrdiff_t y = 0; y < format.shape.height; ++y)
      std::memcpy(data_of(picture.bytes) + y * format.row_bytes(), rows + y * stride, format.row_bytes());
    if (is_deep) {
      const std::uint32_t white =
          (1U << heif_image_get_bits_per_pixel_range(decoded, heif_channel_interleaved)) - 1;
      for (std::uint16_t& sample :
           std::span(reinterpret_cast<std::uint16_t*>(picture.bytes.data()), format.shape.samples())) {
        sample = (std::min<std::uint32_t>(sample, white) * UINT16_MAX + white / 2) / white;
      }
    }
    return picture;
  }

 private:
  // Returns where a second file begins, or else the size.
  std::uint64_t note_boxes(const InputFile& file) {
    const std::vector<Box> boxes = list_boxes(file, 0, file.size());
    const auto has = [&](std::string_view type) { return std::ranges::count(boxes, type, &Box::type) > 0; };
    if (!has("meta") && has("moov"))
      throw IoError(
          "is a video or a HEIF sequence without a still picture; name it .mp4 to take it as a video");
    Extras& extras = metadata.found.extras;
    bool is_past_picture = false;
    for (const Box& box : boxes) {
      if (box.type == "ftyp") {
        if (is_past_picture) extras.insert(Extra::trailing_data);
        // The brand of a gain map, which older releases of libheif pass over.
        const Bytes brands = file.read_some(box.start, std::min<std::uint64_t>(box.end - box.start, 256));
        if (text_of(brands).find("tmap") != std::string_view::npos) extras.insert(Extra::further_pictures);
      } else if (box.type == "moov") {
        extras.insert(Extra::further_frames);
      } else if (box.type == "meta") {
        if (states_oblong_pixels(file, box)) metadata.found.unknown_tags.insert("HEIF pixel aspect");
      } else if (box.type != "mdat" && box.type != "free" && box.type != "skip") {
        extras.insert(Extra::trailing_data);
      }
      is_past_picture = true;
    }
    const std::uint64_t end = boxes.empty() ? 0 : boxes.back().end;
    const Bytes next = file.read_some(end + 4, 4);
    if (text_of(next) == "mdat" || text_of(next) == "meta") throw_cut_off();
    note_trailing_data(file, end, metadata.found);
    const auto last =
        std::ranges::adjacent_find(boxes, [](const Box&, const Box& box) { return box.type == "ftyp"; });
    return last == boxes.end() ? file.size() : last->end;
  }

  void read_color() {
    metadata.icc.resize(heif_image_handle_get_raw_color_profile_size(handle_.get()));
    if (!metadata.icc.empty())
      require(heif_image_handle_get_raw_color_profile(handle_.get(), metadata.icc.data()));
    heif_color_profile_nclx* stated = nullptr;
    if (heif_image_handle_get_nclx_color_profile(handle_.get(), &stated).code != heif_error_Ok) return;
    const HeifCodes codes(stated);
    if (stated->color_primaries != heif_color_primaries_unspecified ||
        stated->transfer_characteristics != heif_transfer_characteristic_unspecified) {
      metadata.color_codes = ColorCodes{stated->color_primaries, stated->transfer_characteristics};
    }
    // Encoders leave the picture in RGB only to keep it exactly.
    metadata.is_lossless = stated->matrix_coefficients == heif_matrix_coefficients_RGB_GBR;
  }

  void read_blocks() {
    const heif_image_handle* handle = handle_.get();
    std::vector<heif_item_id> ids(heif_image_handle_get_number_of_metadata_blocks(handle, nullptr));
    heif_image_handle_get_list_of_metadata_block_IDs(handle, nullptr, ids.data(),
                                                     static_cast<int>(ids.size()));
    for (const heif_item_id id : ids) {
      Bytes block(heif_image_handle_get_metadata_size(handle, id));
      if (block.empty()) continue;
      require(heif_image_handle_get_metadata(handle, id, block.data()));
      const std::string type = heif_image_handle_get_metadata_type(handle, id);
      if (type == "Exif" && block.size() > 4 && metadata.exif.empty()) {
        // It starts with the offset of its TIFF header.
        const std::uint64_t start = 4 + load_number(block.data(), 4, ByteOrder::big);
        metadata.exif = exif_without_prefix(ByteView(block).subspan(start < block.size() ? start : 4));
      } else if (heif_image_handle_get_metadata_content_type(handle, id) ==
                     std::string_view("application/rdf+xml") &&
                 metadata.xmp.empty()) {
        metadata.xmp = text_of(block);
      } else {
        metadata.found.unknown_tags.insert("HEIF item " + std::string(trim(type)));
      }
    }
  }

  HeifContext context_ = make_heif_context();
  HeifHandle handle_;
};

}  // namespace

std::unique_ptr<Decoder> open_heif(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<HeifDecoder>(file, options);
}

}  // namespace pipeline
