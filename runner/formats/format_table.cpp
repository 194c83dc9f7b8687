#include "runner/formats/format_table.h"

#include <algorithm>

#include "runner/base/text.h"
#include "runner/formats/array_files.h"
#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;

// Where rows share a name, the first is the format and the others are its narrower kinds. Signatures are
// tried in this order.
std::vector<FileFormat> make_table() {
  using enum PixelType;
  using enum Axis;
  using Number = NumberType;
  using Names = std::vector<std::string_view>;
  const std::vector<Alpha> straight = {Alpha::straight};
  const std::vector<Alpha> premultiplied = {Alpha::premultiplied};
  const Extras photo_tags = {Extra::icc_profile, Extra::exif, Extra::xmp, Extra::resolution};
  const auto and_color_tags = [](Extras tags) {
    tags.insert(Extra::color_tags);
    return tags;
  };
  const Extras blocks = {Extra::icc_profile, Extra::exif, Extra::xmp};
  const auto netpbm = [](std::vector<PixelType> types, std::vector<int> channel_counts,
                         bool is_lossy = false) {
    return PictureSupport{.types = std::move(types),
                          .channel_counts = std::move(channel_counts),
                          .is_lossy = is_lossy,
                          .open = open_pnm,
                          .write = write_pnm};
  };
  // clang-format off
  return {
      // Its first 128 bytes are free, and may be a TIFF's.
      {.name = "dicom", .title = "DICOM", .signatures = {{"DICM", 128}},
       .advice = "convert the series to NIfTI, as dcm2niix does"},
      {.name = "png", .title = "PNG", .signatures = {{"\x89PNG\r\n\x1a\n"}},
       // libpng refuses longer sides unless a program asks for them.
       .pictures = {.types = {uint8, uint16}, .channel_counts = {1, 2, 3, 4}, .alphas = straight,
                    .max_side = 1000000, .tags = and_color_tags(photo_tags),
                    .open = open_png, .write = write_png}},
      {.name = "jpeg", .title = "JPEG", .signatures = {{"\xff\xd8\xff"}},
       .pictures = {.types = {uint8}, .channel_counts = {1, 3}, .max_side = 65500, .tags = photo_tags,
                    .is_lossy = true, .open = open_jpeg, .write = write_jpeg}},
      {.name = "tiff", .title = "TIFF", .extensions = {"tif", "tiff"},
       .signatures = {{"II*\0"sv}, {"MM\0*"sv}, {"II+\0"sv}, {"MM\0+"sv}},
       .pictures = {.types = {uint8, int8, uint16, int16, uint32, int32, half, float32, float64},
                    .alphas = {Alpha::straight, Alpha::premultiplied}, .tags = photo_tags,
                    .open = open_tiff, .write = write_tiff},
       .arrays = {.open = open_tiff_stack, .write = write_tiff_stack, .axes = {series, z, y, x},
                  // Few programs read a TIFF of 64-bit integers.
                  .substitutes = {{Number::int64, Number::int32}, {Number::uint64, Number::uint32},
                                  {Number::logical, Number::uint8}},
                  .is_stack = true}},
      {.name = "openexr", .title = "OpenEXR", .signatures = {{"\x76\x2f\x31\x01"}},
       .pictures = {.types = {half, float32, uint32}, .alphas = premultiplied,
                    .tags = {Extra::exif, Extra::resolution}, .holds_windows = true}},
      {.name = "bmp", .title = "BMP", .signatures = {{"BM"}},
       .pictures = {.types = {uint8}, .channel_counts = {1, 3, 4}, .alphas = straight, .tags = {Extra::resolution},
                    .open = open_bmp, .write = write_bmp}},
      {.name = "dpx", .title = "DPX", .signatures = {{"SDPX"}, {"XPDS"}},
       .pictures = {.types = {uint8, uint16, float32, float64}, .channel_counts = {1, 3, 4},
                    .alphas = straight, .open = open_dpx, .write = write_dpx}},
      {.name = "cineon", .title = "Cineon", .signatures = {{"\x80\x2a\x5f\xd7"}, {"\xd7\x5f\x2a\x80"}}},
      {.name = "gif", .title = "GIF", .signatures = {{"GIF8"}},
       .pictures = {.types = {uint8}, .channel_counts = {3}, .max_side = 65535, .is_lossy = true,
                    .open = open_gif}},
      {.name = "webp", .title = "WebP", .signatures = {{"WEBPVP8", 8}},
       .pictures = {.types = {uint8}, .channel_counts = {3, 4}, .alphas = straight, .max_side = 16383,
                    .tags = blocks, .is_lossy = true, .open = open_webp, .write = write_webp}},
      {.name = "heif", .title = "HEIF", .signatures = {{"ftyp", 4}},
       .pictures = {.types = {uint8, uint16}, .channel_counts = {3, 4}, .alphas = straight, .max_side = 16384,
                    .tags = and_color_tags(blocks), .is_lossy = true, .open = open_heif, .write = write_heif}},
      {.name = "jpeg2000", .title = "JPEG 2000", .signatures = {{"\0\0\0\x0cjP  "sv}, {"\xff\x4f\xff\x51"}},
       .pictures = {.types = {uint8, uint16}, .channel_counts = {1, 3, 4}, .alphas = straight}},
      {.name = "hdr", .title = "Radiance HDR", .signatures = {{"#?"}},
       .pictures = {.types = {float32}, .channel_counts = {3}, .max_side = 32767, .is_lossy = true}},
      {.name = "psd", .title = "Photoshop", .signatures = {{"8BPS"}}},
      {.name = "dds", .title = "DDS", .signatures = {{"DDS "}}},
      {.name = "fits", .title = "FITS", .signatures = {{"SIMPLE  ="}},
       .pictures = {.types = {uint8, int8, uint16, int16, uint32, int32, float32, float64},
                    .channel_counts = {1, 3}, .open = open_fits, .write = write_fits}},
      {.name = "iff", .title = "IFF", .signatures = {{"FOR4"}},
       .pictures = {.types = {uint8, uint16}, .channel_counts = {3, 4}, .alphas = premultiplied,
                    .max_side = 8192}},
      {.name = "softimage", .title = "Softimage", .signatures = {{"\x53\x80\xf6\x34"}}},
      {.name = "sgi", .title = "SGI", .signatures = {{"\x01\xda"}},
       .pictures = {.types = {uint8, uint16}, .channel_counts = {1, 3, 4}, .alphas = straight,
                    .max_side = 65535}},
      {.name = "pnm", .title = "PNM",
       .signatures = {{"P1"}, {"P2"}, {"P3"}, {"P4"}, {"P5"}, {"P6"}, {"Pf"}, {"PF"}},
       .pictures = netpbm({uint8, uint16}, {1, 3})},
      {.name = "pnm", .title = "PBM", .extensions = {"pbm"}, .pictures = netpbm({uint8}, {1}, true)},
      {.name = "pnm", .title = "PFM", .extensions = {"pfm"}, .pictures = netpbm({float32}, {1, 3})},
      {.name = "pnm", .title = "PGM", .extensions = {"pgm"}, .pictures = netpbm({uint8, uint16}, {1})},
      {.name = "pnm", .title = "PPM", .extensions = {"ppm"}, .pictures = netpbm({uint8, uint16}, {3})},
      {.name = "ico", .title = "ICO",
       .pictures = {.types = {uint8}, .channel_counts = {3, 4}, .alphas = straight, .max_side = 256}},
      {.name = "rla", .title = "RLA",
       .pictures = {.types = {uint8, uint16}, .channel_counts = {1, 3, 4}, .alphas = premultiplied,
                    .max_side = 32767}},
      {.name = "targa", .title = "Targa",
       .pictures = {.types = {uint8}, .channel_counts = {1, 3, 4}, .alphas = straight, .max_side = 65535}},
      {.name = "zfile", .title = "Zfile",
       .pictures = {.types = {float32}, .channel_counts = {1}, .max_side = 32767}},
      {.name = "jpegxl", .title = "JPEG XL", .signatures = {{"\xff\x0a"}, {"\0\0\0\x0cJXL "sv}},
       .advice = "convert it to PNG, as djxl does"},
      {.name = "pam", .title = "PAM", .signatures = {{"P7\n"}}, .advice = "convert it to PNG, as pamtopng does"},
      {.name = "qoi", .title = "QOI", .signatures = {{"qoif"}}, .advice = "convert it to PNG"},
      {.name = "pdf", .title = "PDF", .signatures = {{"%PDF-"}}, .advice = "save its pages as PNG or TIFF"},
      {.name = "nrrd", .title = "NRRD", .signatures = {{"NRRD000"}}, .advice = "save it as NIfTI"},
      {.name = "mrc", .title = "MRC", .signatures = {{"MAP D", 208}}, .advice = "save it as NIfTI or .npy"},
      {.name = "hdf5", .title = "HDF5", .signatures = {{"\x89HDF\r\n"}}, .advice = "save the array as .npy"},
      {.name = "zip", .title = "zip or .npz", .signatures = {{"PK\x03\x04"}}, .advice = "unpack it"},
      {.name = "pair", .title = "two-part Analyze or NIfTI", .signatures = {{"\x5c\x01\0\0"sv}, {"\0\0\x01\x5c"sv}},
       .advice = "save the pair as one .nii file"},

      {.name = "nifti", .title = "NIfTI", .extensions = {"nii", "nii.gz"},
       .arrays = {.open = open_nifti, .write = write_nifti, .axes = {x, y, z},
                  .order = IndexOrder::first_fastest,
                  .substitutes = {{Number::half, Number::float32}, {Number::logical, Number::uint8}},
                  .max_indices = NiftiHeader::kMostIndices, .holds_scaling = true}},
      {.name = "npy", .title = "NumPy", .extensions = {"npy"},
       .arrays = {.open = open_npy, .write = write_npy, .axes = {z, y, x}}},
      {.name = "mat", .title = "MATLAB", .extensions = {"mat"},
       .arrays = {.open = open_mat, .write = write_mat, .axes = {y, x, z}, .order = IndexOrder::first_fastest,
                  .substitutes = {{Number::half, Number::float32}}}},
      {.name = "text", .title = "text", .extensions = {"txt", "csv", "tsv"},
       .arrays = {.open = open_text, .write = write_text, .axes = {z, y, x},
                  .substitutes = {{Number::half, Number::float32}}, .is_text = true}},

      {.name = "mp4", .title = "MP4", .extensions = {"mp4", "m4v"},
       .videos = {.muxer = "mp4", .video_codec = "libx264", .audio_codec = "aac",
                  .subtitle_codec = "mov_text", .holds_rotation = true, .holds_edit_list = true}},
      {.name = "mov", .title = "QuickTime", .extensions = {"mov"},
       .videos = {.muxer = "mov", .video_codec = "libx264", .audio_codec = "aac",
                  .subtitle_codec = "mov_text", .holds_rotation = true, .holds_edit_list = true}},
      {.name = "matroska", .title = "Matroska", .extensions = {"mkv"},
       .videos = {.muxer = "matroska", .video_codec = "libx264", .audio_codec = "flac",
                  .subtitle_codec = "ass", .holds_attachments = true}},
      {.name = "webm", .title = "WebM", .extensions = {"webm"},
       .videos = {.muxer = "webm", .video_codec = "libvpx-vp9", .audio_codec = "libopus",
                  .subtitle_codec = "webvtt"}},
      {.name = "mxf", .title = "MXF", .extensions = {"mxf"},
       .videos = {.muxer = "mxf", .video_codec = "mpeg2video", .audio_codec = "pcm_s24le",
                  .copied_codecs = Names{"pcm_s16le", "pcm_s24le"}, .clock = VideoClock::even_frames}},
      {.name = "y4m", .title = "Y4M", .extensions = {"y4m"},
       .videos = {.muxer = "yuv4mpegpipe", .video_codec = "wrapped_avframe", .copied_codecs = Names(),
                  .clock = VideoClock::even_frames, .is_compressed = false, .holds_color_tags = false}},
      {.name = "mpegts", .title = "MPEG-TS", .extensions = {"ts"},
       .videos = {.muxer = "mpegts", .video_codec = "libx264", .audio_codec = "aac",
                  .copied_codecs = Names{"aac", "aac_latm", "ac3", "eac3", "dts", "mp2", "mp3", "opus",
                                         "dvb_subtitle", "dvb_teletext"}}},
      {.name = "m2ts", .title = "M2TS", .extensions = {"mts", "m2ts"},
       .videos = {.muxer = "mpegts", .video_codec = "libx264", .audio_codec = "ac3",
                  .copied_codecs = Names{"aac", "aac_latm", "ac3", "eac3", "dts", "mp2", "mp3", "opus", "truehd",
                                         "pcm_bluray", "hdmv_pgs_subtitle"},
                  .is_bluray = true}},
      {.name = "mpeg", .title = "MPEG-PS", .extensions = {"mpg", "mpeg"},
       .videos = {.muxer = "vob", .video_codec = "mpeg2video", .audio_codec = "ac3",
                  .copied_codecs = Names{"ac3", "dts", "mp2", "mp3", "dvd_subtitle"}}},
      {.name = "avi", .title = "AVI", .extensions = {"avi"},
       .videos = {.muxer = "avi", .video_codec = "mpeg4", .audio_codec = "ac3",
                  .copied_codecs = Names{"ac3", "dts", "mp2", "mp3", "pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le",
                                         "pcm_f32le", "pcm_alaw", "pcm_mulaw", "adpcm_ima_wav", "adpcm_ms"},
                  .clock = VideoClock::frames, .holds_color_tags = false}},
      {.name = "flv", .title = "FLV", .extensions = {"flv"},
       .videos = {.muxer = "flv", .video_codec = "libx264", .audio_codec = "aac", .copied_codecs = Names{"aac"}}},
      {.name = "3gp", .title = "3GP", .extensions = {"3gp"},
       .videos = {.muxer = "3gp", .video_codec = "libx264", .audio_codec = "aac", .subtitle_codec = "mov_text",
                  .copied_codecs = Names{"aac", "amr_nb", "amr_wb", "mov_text"}, .holds_edit_list = true}},
      {.name = "asf", .title = "WMV", .extensions = {"wmv"},
       .videos = {.muxer = "asf", .video_codec = "wmv2", .audio_codec = "wmav2",
                  .copied_codecs = Names{"wmav1", "wmav2", "wmapro", "mp3"}, .holds_color_tags = false}},
      {.name = "ogg", .title = "Ogg", .extensions = {"ogv"},
       .videos = {.muxer = "ogg", .video_codec = "libvpx", .audio_codec = "libopus",
                  .copied_codecs = Names{"vorbis", "opus", "flac"}, .clock = VideoClock::frames,
                  .holds_color_tags = false}},
  };
  // clang-format on
}

template <typename Test>
const FileFormat* find_format(const Test& test) {
  static const std::vector<FileFormat> table = make_table();
  const auto found = std::ranges::find_if(table, test);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

const FileFormat* format_named(std::string_view name) {
  return find_format([&](const FileFormat& format) { return format.name == name; });
}

const FileFormat* format_with_extension(std::string_view extension) {
  const std::string lower = to_lower(extension);
  return find_format(
      [&](const FileFormat& format) { return std::ranges::count(format.extensions, lower) > 0; });
}

const FileFormat* picture_output_format(std::string_view extension) {
  const std::string_view name = format_by_extension(to_lower(extension));
  if (name.empty() || !library_writes(name)) return nullptr;
  const FileFormat* format = format_with_extension(extension);
  if (format == nullptr) format = format_named(name);
  return format != nullptr && !format->pictures.types.empty() ? format : nullptr;
}

std::string_view format_by_signature(ByteView head) {
  const auto matches = [&](const Signature& signature) {
    return head.size() >= signature.offset &&
           text_of(head.subspan(signature.offset)).starts_with(signature.bytes);
  };
  const FileFormat* found =
      find_format([&](const FileFormat& format) { return std::ranges::any_of(format.signatures, matches); });
  return found != nullptr ? found->name : "";
}

bool is_image_extension(std::string_view extension) {
  return !format_by_extension(to_lower(extension)).empty();
}

bool can_write_extension(std::string_view extension) { return picture_output_format(extension) != nullptr; }

}  // namespace pipeline
