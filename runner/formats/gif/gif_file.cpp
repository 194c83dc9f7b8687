// OpenImageIO decodes a GIF's first frame. What else the file holds is found here, since it misses frames.

#include <algorithm>
#include <array>
#include <climits>

#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

constexpr std::uint8_t kExtension = 0x21;
constexpr std::uint8_t kFrame = 0x2c;
constexpr std::uint8_t kTrailer = 0x3b;
constexpr std::uint8_t kFrameControl = 0xf9;
constexpr std::uint8_t kComment = 0xfe;

class Blocks {
 public:
  explicit Blocks(ByteView file) : rest_(file) {}

  std::size_t bytes_left() const { return rest_.size(); }

  ByteView take(std::size_t bytes) {
    if (bytes > rest_.size()) throw_cut_off();
    const ByteView taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }

  void skip_palette(std::uint8_t flags) { take((flags & 0x80) != 0 ? 6 << (flags & 7) : 0); }

  // Returns the first part of the data.
  ByteView skip_data() {
    const ByteView first = take(take(1)[0]);
    for (ByteView part = first; !part.empty();) part = take(take(1)[0]);
    return first;
  }

 private:
  ByteView rest_;
};

Contents list_contents(const InputFile& file) {
  const Bytes bytes = file.read_some(0, file.size());
  Blocks blocks(bytes);
  blocks.skip_palette(blocks.take(13)[10]);
  Contents found{.frames = 0};
  while (blocks.bytes_left() > 0) {
    const std::uint8_t kind = blocks.take(1)[0];
    if (kind == kFrame) {
      blocks.skip_palette(blocks.take(9)[8]);
      blocks.take(1);  // The size of its codes.
      blocks.skip_data();
      ++found.frames;
    } else if (kind == kExtension) {
      const std::uint8_t label = blocks.take(1)[0];
      const std::string_view name = text_of(blocks.skip_data());
      // One frame has no use for a count of loops, and ImageMagick's extension holds only a gamma.
      if (label == kComment) {
        found.unknown_tags.insert("GIF comment");
      } else if (label != kFrameControl && name != "NETSCAPE2.0" && name != "ImageMagick") {
        found.unknown_tags.insert(name == "ICCRGBG1012"   ? "ICC profile"
                                  : name == "XMP DataXMP" ? "XMP"
                                                          : "GIF extension");
      }
    } else {
      note_trailing_data(file, file.size() - blocks.bytes_left() - (kind == kTrailer ? 0 : 1), found);
      break;
    }
  }
  return found;
}

}  // namespace

std::unique_ptr<Decoder> open_gif(const InputFile& file, const ReadOptions& options) {
  std::array<std::uint8_t, 13> head{};
  file.read(0, head.data(), head.size());
  const auto width = static_cast<std::int64_t>(load_number(&head[6], 2, ByteOrder::little));
  const auto height = static_cast<std::int64_t>(load_number(&head[8], 2, ByteOrder::little));
  // OpenImageIO allocates the canvas on opening, and counts its bytes in an int.
  check_size(width, height, options);
  check_plausible(width, height, file, 4096);
  if (4 * width * height > INT_MAX) throw IoError("is a GIF of 2^29 pixels or more, which is not supported");
  const Contents found = list_contents(file);
  if (found.frames > 1) throw_animated();
  if (found.frames == 0) throw IoError("damaged GIF: it has no picture");

  auto decoder = open_general(file, "gif", options);
  decoder->metadata.found = found;
  decoder->metadata.bits_per_sample = 0;  // Those of its palette's indices.
  if (head[12] != 0) decoder->metadata.resolution = Resolution{64, head[12] + 15.0};
  return decoder;
}

}  // namespace pipeline
