#include "runner/formats/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "runner/base/text.h"
#include "runner/formats/image_io.h"

namespace pipeline {
namespace {

struct Words {
  std::string_view name;
  std::string_view loss;  // Empty for tags, which share one sentence.
};

const Words& words_for(Extra extra) {
  static constexpr auto kWords = std::to_array<Words>({
      {"ICC profile"},
      {"EXIF"},
      {"XMP"},
      {"colour tags"},
      {"resolution or spacing"},
      {"other streams", "only the picture is kept, not the other streams"},
      {"other variables", "only one variable is kept, not the file's others"},
      {"other FITS extensions", "only one image is kept, not the file's other FITS extensions"},
      {"layers", "only the merged picture is kept, not the layers"},
      {"smaller copies", "only the full-size picture is kept, not its smaller copies"},
      {"further frames", "only the first frame of the animation is kept"},
      {"further pictures",
       "only the main picture is kept, not the further pictures, depth maps or gain maps"},
      {"another colour model", "its colour model (CMYK, Lab, a palette or the like) is not kept"},
      {"no-data samples",
       "the stages take its no-data samples for values, which changes them and their neighbours"},
      {"trailing data", "the file goes on after its last sample, and that trailing data is left out"},
  });
  return kWords.at(static_cast<std::size_t>(extra));
}

std::string describe_samples(int bits, SampleKind kind) {
  constexpr std::array kKinds{"integers", "signed integers", "floats"};
  return fmt::format("{}-bit {}", bits, kKinds.at(static_cast<std::size_t>(kind)));
}

bool loses_depth(const Contents& input, const Capacity& output) {
  if (output.bits == 0) return false;
  // A sign or an exponent takes bits of its own.
  return output.kind == input.kind ? output.bits < input.bits
                                   : output.kind < input.kind || output.bits <= input.bits;
}

}  // namespace

Lost find_losses(const Contents& input, const Capacity& output, const WriteOptions& options) {
  Lost lost;
  if (input.frames > output.frames)
    lost.push_back(fmt::format("only {} of its {} frames are kept", output.frames, input.frames));
  if (!options.type && loses_depth(input, output)) {
    lost.push_back(fmt::format("{} is written with less depth: {} for the input's {}", output.format,
                               describe_samples(output.bits, output.kind),
                               describe_samples(input.bits, input.kind)));
  }
  if (input.has_alpha && !output.holds_alpha)
    lost.push_back(output.format + " is written without alpha, so the picture is laid over black");

  std::vector<std::string> tags;
  for (const Extra extra : input.extras) {
    if (output.extras.contains(extra)) continue;
    const Words& words = words_for(extra);
    if (words.loss.empty()) {
      tags.emplace_back(words.name);
    } else {
      lost.emplace_back(words.loss);
    }
  }
  if (!output.holds_own_tags) tags.insert(tags.end(), input.own_tags.begin(), input.own_tags.end());
  tags.insert(tags.end(), input.unknown_tags.begin(), input.unknown_tags.end());
  if (!tags.empty() && options.keep_metadata) {
    constexpr std::size_t kMostNamed = 8;
    if (const std::size_t count = tags.size(); count > kMostNamed) {
      tags.resize(kMostNamed);
      tags.push_back(fmt::format("and {} more", count - kMostNamed));
    }
    lost.push_back(fmt::format("{} is written without the input's {} (`metadata: strip` accepts that)",
                               output.format, printable(join(tags, ", "))));
  }
  return lost;
}

void report_losses(const Lost& lost, const WriteOptions& options, Warnings& warnings) {
  if (!lost.empty() && !options.replaced_file.empty()) {
    throw IoError(
        fmt::format("in place, a part of the file would be lost: {}; name another output", join(lost, "; ")));
  }
  for (const std::string& loss : lost) {
    if (std::ranges::count(warnings, loss) == 0) warnings.push_back(loss);
  }
}

std::string describe(const Contents& contents) {
  std::vector<std::string> parts{contents.format};
  if (contents.frames > 1) parts.push_back(counted(contents.frames, "frame"));
  parts.push_back(counted(contents.bits, "bit"));
  if (contents.has_alpha) parts.emplace_back("alpha");
  for (const Extra extra : contents.extras) {
    // The frame's description gives these in full.
    if (extra != Extra::resolution && extra != Extra::color_tags) parts.emplace_back(words_for(extra).name);
  }
  return join(parts, ", ");
}

}  // namespace pipeline
