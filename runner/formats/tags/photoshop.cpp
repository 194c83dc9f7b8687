// Photoshop's image resources, which hold IPTC in JPEG and TIFF files.

#include "runner/formats/tags/edit.h"

namespace pipeline {
namespace {

bool is_thumbnail(std::uint64_t id) { return id == 1033 || id == 1036; }
// The resolution, guides, slices, and copies of EXIF and XMP.
bool tells_size(std::uint64_t id) {
  return id == 1005 || id == 1032 || id == 1050 || (id >= 1058 && id <= 1060);
}
bool is_path(std::uint64_t id) { return id >= 2000 && id <= 2999; }

}  // namespace

void follow_photoshop(Bytes& block, std::size_t start, const Edit& edit) {
  if (!edit.changes_pixels() || start > block.size()) return;
  const auto even = [](std::size_t bytes) { return bytes + bytes % 2; };
  Bytes kept(block.data(), block.data() + start);
  ByteView rest = ByteView(block).subspan(start);
  bool loses_paths = false;
  // Each has a signature, a number, a name with its length, and data with its length.
  while (rest.size() >= 12 && text_of(rest).starts_with("8BIM")) {
    const std::uint64_t id = load_number(&rest[4], 2, ByteOrder::big);
    const std::size_t head = 6 + even(1 + rest[6]) + 4;
    if (head > rest.size()) break;
    const std::size_t bytes = head + load_number(&rest[head - 4], 4, ByteOrder::big);
    if (bytes > rest.size()) break;
    const ByteView resource = rest.first(std::min(even(bytes), rest.size()));
    rest = rest.subspan(resource.size());
    if (edit.moves && is_path(id) && !edit.only_scales()) {
      loses_paths = true;
    } else if (!is_thumbnail(id) && !(edit.moves && tells_size(id))) {
      append(kept, resource);
    }
  }
  append(kept, rest);
  block = std::move(kept);
  if (loses_paths) edit.lost.emplace_back("Photoshop path");
}

}  // namespace pipeline
