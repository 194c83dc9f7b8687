#include <fmt/format.h>

#include <cstring>

#include "runner/base/text.h"
#include "runner/formats/heif/heif_library.h"
#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

using HeifEncoder = std::unique_ptr<heif_encoder, HeifRelease<heif_encoder_release>>;
using HeifOptions = std::unique_ptr<heif_encoding_options, HeifRelease<heif_encoding_options_free>>;

void require_written(const heif_error& error) {
  if (error.code != heif_error_Ok) throw IoError("cannot write: " + printable(trim(error.message)));
}

HeifImage make_image(const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  int bits = bits_in_file(outgoing.format, format, outgoing.metadata);
  // Older releases give 10-bit AV1 a profile on which libaom aborts.
  if (bits == 10 && to_lower(outgoing.options.extension) == "avif" && heif_get_version_number() < 0x01110000)
    bits = 12;
  heif_image* made = nullptr;
  require_written(heif_image_create(format.shape.width, format.shape.height, heif_colorspace_RGB,
                                    interleaved_chroma(bits > 8, format.alpha != Alpha::none), &made));
  HeifImage image(made);
  require_written(
      heif_image_add_plane(made, heif_channel_interleaved, format.shape.width, format.shape.height, bits));
  int stride = 0;
  std::uint8_t* const rows = heif_image_get_plane(made, heif_channel_interleaved, &stride);
  const std::uint32_t white = (1U << bits) - 1;
  for (std::ptrdiff_t y = 0; y < format.shape.height; ++y) {
    std::uint8_t* const row = rows + y * stride;
    std::memcpy(row, data_of(outgoing.picture.bytes) + y * format.row_bytes(), format.row_bytes());
    if (bits == 8) continue;
    for (std::uint16_t& sample : std::span(reinterpret_cast<std::uint16_t*>(row), format.shape.row_samples()))
      sample = (sample * white + UINT16_MAX / 2) / UINT16_MAX;
  }
  if (const Bytes& icc = outgoing.metadata.icc; !icc.empty())
    require_written(heif_image_set_raw_color_profile(made, "prof", icc.data(), icc.size()));
  return image;
}

HeifEncoder make_encoder(heif_context* context, const Outgoing& outgoing) {
  const bool is_avif = to_lower(outgoing.options.extension) == "avif";
  heif_encoder* found = nullptr;
  if (heif_context_get_encoder_for_format(context, is_avif ? heif_compression_AV1 : heif_compression_HEVC,
                                          &found)
          .code != heif_error_Ok) {
    throw IoError(fmt::format("cannot write: this libheif has no {} encoder", is_avif ? "AV1" : "HEVC"));
  }
  HeifEncoder encoder(found);
  require_written(heif_encoder_set_lossy_quality(found, outgoing.options.quality));
  if (outgoing.metadata.is_lossless) {
    require_written(heif_encoder_set_lossless(found, 1));
    require_written(heif_encoder_set_parameter(found, "chroma", "444"));
  }
  return encoder;
}

HeifCodes make_codes(const Metadata& metadata) {
  HeifCodes codes(heif_nclx_color_profile_alloc());
  const ColorCodes unspecified{2, 2};
  const ColorCodes stated = metadata.color_codes.value_or(metadata.icc.empty() ? ColorCodes() : unspecified);
  // A code that libheif does not know becomes "unspecified".
  heif_nclx_color_profile_set_color_primaries(codes.get(), stated.primaries);
  heif_nclx_color_profile_set_transfer_characteristics(codes.get(), stated.transfer);
  codes->matrix_coefficients =
      metadata.is_lossless ? heif_matrix_coefficients_RGB_GBR : heif_matrix_coefficients_ITU_R_BT_601_6;
  codes->full_range_flag = 1;
  return codes;
}

}  // namespace

void write_heif(OutputFile& file, const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  const HeifContext context = make_heif_context();
  const HeifEncoder encoder = make_encoder(context.get(), outgoing);
  const HeifImage image = make_image(outgoing);
  const HeifCodes codes = make_codes(metadata);
  require_written(heif_image_set_nclx_color_profile(image.get(), codes.get()));
  const HeifOptions options(heif_encoding_options_alloc());
  options->output_nclx_profile = codes.get();
  options->macOS_compatibility_workaround_no_nclx_profile = 0;
  options->save_two_colr_boxes_when_ICC_and_nclx_available = 1;
  heif_image_handle* encoded = nullptr;
  require_written(
      heif_context_encode_image(context.get(), image.get(), encoder.get(), options.get(), &encoded));
  const HeifHandle handle(encoded);
  if (const Bytes exif = exif_block(outgoing); TiffDirectory::first(exif))
    require_written(
        heif_context_add_exif_metadata(context.get(), encoded, exif.data(), static_cast<int>(exif.size())));
  if (const std::string& xmp = metadata.xmp; !xmp.empty())
    require_written(
        heif_context_add_XMP_metadata(context.get(), encoded, xmp.data(), static_cast<int>(xmp.size())));

  Bytes bytes;
  heif_writer writer{1, [](heif_context* /*context*/, const void* data, std::size_t size, void* to) {
                       append(*static_cast<Bytes*>(to), {static_cast<const std::uint8_t*>(data), size});
                       return heif_error{heif_error_Ok, heif_suberror_Unspecified, ""};
                     }};
  require_written(heif_context_write(context.get(), &writer, &bytes));
  file.append(bytes);
}

}  // namespace pipeline
