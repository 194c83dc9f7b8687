#include "runner/formats/contents.h"

#include <array>
#include <string_view>

#include "runner/base/text.h"

namespace pipeline {
namespace {

struct Words {
  std::string_view name;
  std::string_view loss;  // Empty where the output decides whether it is kept.
};

const Words& words_for(Extra extra) {
  static constexpr auto kWords = std::to_array<Words>({
      {"ICC profile"},
      {"EXIF"},
      {"XMP"},
      {"other streams"},
      {"layers", "only the merged picture is kept, not the layers"},
      {"smaller copies", "only the full-size picture is kept, not its smaller copies"},
      {"further pictures",
       "only the main picture is kept, not the previews, depth or gain maps that follow it"},
      {"trailing data", "the file goes on after its last voxel; the rest is left out"},
  });
  return kWords.at(static_cast<std::size_t>(extra));
}

}  // namespace

void warn_of_lost_extras(const Extras& extras, Warnings& warnings) {
  for (const Extra extra : extras) {
    if (!words_for(extra).loss.empty()) warnings.emplace_back(words_for(extra).loss);
  }
}

std::string describe(const Contents& contents) {
  std::vector<std::string> parts{contents.format};
  if (contents.frames > 1) parts.push_back(counted(contents.frames, "frame"));
  parts.push_back(counted(contents.bits, "bit"));
  if (contents.has_alpha) parts.emplace_back("alpha");
  for (const Extra extra : contents.extras) parts.emplace_back(words_for(extra).name);
  return join(parts, ", ");
}

}  // namespace pipeline
