#include "runner/formats/jpeg/jpeg.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <vector>

// clang-format off: jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "runner/formats/jpeg/jpeg_huffman.h"

namespace pipeline {
namespace {

std::string message_of(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  codec->err->format_message(codec, text.data());
  return text.data();
}

// libjpeg keeps all its state in the codec, which is destroyed during unwinding.
[[noreturn]] void throw_error(j_common_ptr codec) {
  if (codec->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (codec->err->msg_code == JWRN_JPEG_EOF) throw_cut_off();
  throw IoError("damaged or unsupported JPEG: " + message_of(codec));
}

void on_message(j_common_ptr codec, int level) {
  if (level >= 0) return;  // Tracing.
  const int code = codec->err->msg_code;
  if (code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL) return;
  // Some cameras pad their scans; so does damage that makes a scan end early.
  if (code != JWRN_EXTRANEOUS_DATA) throw_error(codec);
  if (codec->err->num_warnings++ == 0) {
    static_cast<Warnings*>(codec->client_data)->push_back("the picture may be damaged: " + message_of(codec));
  }
}

template <typename State>
struct Codec : State {
  Codec() : State() {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_error;
    errors.emit_message = on_message;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  jpeg_error_mgr errors{};
};

struct GrowingDestination : jpeg_destination_mgr {
  explicit GrowingDestination(std::size_t first_size) : jpeg_destination_mgr(), bytes(first_size) {
    next_output_byte = bytes.data();
    free_in_buffer = bytes.size();
    init_destination = term_destination = [](j_compress_ptr) {};
    empty_output_buffer = [](j_compress_ptr codec) -> boolean {
      auto& self = *static_cast<GrowingDestination*>(codec->dest);
      const std::size_t used = self.bytes.size();
      self.bytes.resize(2 * used);
      self.next_output_byte = &self.bytes[used];
      self.free_in_buffer = used;
      return TRUE;
    };
  }

  Bytes bytes;
};

std::vector<JSAMPROW> rows_of(const Picture& picture) {
  std::vector<JSAMPROW> rows(picture.format.shape.height);
  for (std::size_t y = 0; y < rows.size(); ++y)
    rows[y] = data_of(picture.bytes) + y * picture.format.row_bytes();
  return rows;
}

// JPEG files store CMYK inverted, as Photoshop does.
void invert(std::span<std::uint8_t> inks) {
  for (std::uint8_t& ink : inks) ink = UINT8_MAX - ink;
}

void write_cmyk(jpeg_compress_struct& codec, const std::vector<JSAMPROW>& rows) {
  for (const JSAMPLE* row : rows) {
    Bytes inks(row, row + std::size_t{4} * codec.image_width);
    invert(inks);
    JSAMPROW from = inks.data();
    jpeg_write_scanlines(&codec, &from, 1);
  }
}

void read_cmyk(jpeg_decompress_struct& codec, const std::vector<JSAMPROW>& rows) {
  Bytes inks(std::size_t{4} * codec.output_width);
  for (JSAMPROW row : rows) {
    JSAMPROW into = inks.data();
    jpeg_read_scanlines(&codec, &into, 1);
    for (std::size_t i = 0; i < inks.size(); i += 4) {
      for (int channel = 0; channel < 3; ++channel) *row++ = (inks[i + channel] * inks[i + 3] + 127) / 255;
    }
  }
}

Picture decompress_jpeg(ByteView file, const ImageFormat& format, HostPool& pool, Warnings& warnings,
                        bool fast_huffman) {
  Codec<jpeg_decompress_struct> codec;
  codec.client_data = &warnings;
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, file.data(), file.size());
  jpeg_read_header(&codec, TRUE);
  const bool is_cmyk = codec.num_components == 4;
  const Shape shape = {static_cast<int>(codec.image_width), static_cast<int>(codec.image_height),
                       is_cmyk && format.shape.channels == 3 ? 3 : codec.num_components};
  if (shape != format.shape) throw IoError("damaged JPEG: its headers disagree about its size");

  jpeg_start_decompress(&codec);
  std::optional<FastHuffman> huffman;
  if (fast_huffman && FastHuffman::suits(codec)) huffman.emplace(codec);
  Picture picture = allocate_picture(format, pool);
  std::vector<JSAMPROW> rows = rows_of(picture);
  if (is_cmyk && shape.channels == 3) read_cmyk(codec, rows);
  while (codec.output_scanline < codec.output_height) {
    jpeg_read_scanlines(&codec, &rows[codec.output_scanline], codec.output_height - codec.output_scanline);
  }
  // FastHuffman has already met the end of the picture.
  if (!huffman) jpeg_finish_decompress(&codec);
  if (shape.channels == 4) invert({data_of(picture.bytes), format.bytes()});
  return picture;
}

}  // namespace

Picture decode_jpeg(ByteView file, const ImageFormat& format, HostPool& pool, Warnings& warnings,
                    bool fast_huffman) {
  const std::size_t earlier_warnings = warnings.size();
  try {
    return decompress_jpeg(file, format, pool, warnings, fast_huffman);
  } catch (const FastHuffman::IrregularScan&) {
    warnings.resize(earlier_warnings);
    return decompress_jpeg(file, format, pool, warnings, false);
  }
}

Bytes encode_jpeg(const Picture& picture, const JpegSettings& settings, bool thorough) {
  const Shape& shape = picture.format.shape;
  GrowingDestination destination(shape.samples() / 16 + 1024);
  Codec<jpeg_compress_struct> codec;
  jpeg_create_compress(&codec);
  codec.dest = &destination;
  codec.image_width = shape.width;
  codec.image_height = shape.height;
  codec.input_components = shape.channels;
  codec.in_color_space = shape.channels == 1 ? JCS_GRAYSCALE : (shape.channels == 3 ? JCS_RGB : JCS_CMYK);
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, settings.quality, TRUE);
  if (shape.channels == 3) {
    codec.comp_info[0].h_samp_factor = settings.subsampling.x;
    codec.comp_info[0].v_samp_factor = settings.subsampling.y;
  }
  codec.optimize_coding = thorough ? TRUE : FALSE;

  jpeg_start_compress(&codec, TRUE);
  if (shape.channels == 4) {
    write_cmyk(codec, rows_of(picture));
  } else {
    jpeg_write_scanlines(&codec, rows_of(picture).data(), shape.height);
  }
  jpeg_finish_compress(&codec);
  destination.bytes.resize(destination.bytes.size() - destination.free_in_buffer);
  return std::move(destination.bytes);
}

}  // namespace pipeline
