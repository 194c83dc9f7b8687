// Any bytes, through our own readers, and what they accept through our writers and back.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "runner/formats/device_forms.h"
#include "runner/formats/file_io.h"
#include "runner/formats/image_io.h"
#include "runner/formats/jpeg/jpeg.h"
#include "tests/fuzz/fuzz.h"
#include "tests/io/fuzz/edits.h"

namespace pipeline {
namespace {

std::string file_in_memory() { return "/proc/self/fd/" + std::to_string(memfd_create("picture", 0)); }

// Otherwise nearly every change to a PNG would stop at a checksum.
void repair_png_checksums(Bytes& file) {
  if (!text_of(file).starts_with("\x89PNG")) return;
  for (std::size_t at = 8; at + 12 <= file.size();) {
    const std::size_t bytes = load_number(&file[at], 4, ByteOrder::big);
    if (bytes > file.size() - at - 12) return;
    store_number(&file[at + 8 + bytes], 4, ByteOrder::big,
                 crc32_of(ByteView(file).subspan(at + 4, bytes + 4)));
    at += bytes + 12;
  }
}

void write_and_read_back(const Picture& picture, const Metadata* metadata, const WriteOptions& options,
                         HostPool& pool) {
  static const std::string path = file_in_memory();
  Warnings warnings;
  try {
    if (storage_for(picture.format, metadata, options) != picture.format) return;
    write_image(path, picture, metadata, options, pool, warnings);
  } catch (const IoError&) {
    return;
  }
  const Picture back = open_image(path)->read(pool, warnings);
  if (options.extension != "png") return;
  require(back.format.bytes() == picture.format.bytes());
  // A damaged EXIF block may still ask for a turn.
  require(std::ranges::is_permutation(view_of(back.bytes), view_of(picture.bytes)));
}

}  // namespace

void fuzz(std::string_view text) {
  static const std::string path = file_in_memory();
  static HostPool pool(0);
  Bytes bytes(text.begin(), text.end());
  repair_png_checksums(bytes);
  OutputFile(path).append(bytes);

  Picture picture;
  std::shared_ptr<const Metadata> metadata;
  try {
    Warnings warnings;
    const auto reader = open_image(
        path, {.max_pixels = 1 << 19, .finite_only = true, .accepted = {Encoding::jpeg, Encoding::bmp_rows}});
    // libheif's codecs are not ours to fuzz.
    if (reader->contents().format == "HEIF") return;
    picture = reader->read(pool, warnings);
    metadata = reader->metadata();
    require(picture.format == reader->format());
    decode_on_host(picture, pool);
  } catch (const IoError&) {
    return;
  }
  if (picture.format.bytes() > 1 << 15) return;
  for (const char* extension : {"png", "jpg", "tif", "fits", "pnm"}) {
    WriteOptions options = edited_by(text.size(), picture.format.shape);
    options.extension = extension;
    options.input = contents_of(*metadata);
    write_and_read_back(picture, metadata.get(), options, pool);
  }
}

}  // namespace pipeline
