#include "runner/batch/config/stage_words.h"

#include <algorithm>
#include <array>

#include "runner/base/text.h"

namespace pipeline {
namespace {

struct Meaning {
  std::string_view words;
  std::string_view answer;
};

// The likeliest stage comes first.
constexpr auto kStageWords = std::to_array<Meaning>({
    {"blur smooth soften gauss gblur gaussianblur lowpass", "gaussian box bilateral"},
    {"mean average boxblur uniform avgblur", "box temporal_mean"},
    {"sharpen sharp sharpness unsharpmask usm deblur", "unsharp"},
    {"denoiser denoising noisereduction nr degrain clean hqdn3d oidn removenoise", "denoise nlm bm3d"},
    {"noise", "denoise add_noise"},
    {"grain filmgrain", "add_noise"},
    {"nlmeans nonlocalmeans", "nlm"},
    {"despeckle medianblur hotpixels saltandpepper", "median"},
    {"scale rescale resample downscale upscale downsample upsample shrink enlarge thumbnail zoom size",
     "resize"},
    {"trim cut roi", "crop"},
    {"border extend letterbox padding canvas", "pad"},
    {"mirror flop hflip vflip fliplr flipud", "flip"},
    {"turn rot90 transpose straighten", "rotate"},
    {"brightness brighten darken gain ev", "exposure levels gamma"},
    {"contrast normalize normalise stretch window curves", "levels gamma"},
    {"whitebalance wb tint", "exposure color_matrix"},
    {"gray grey greyscale mono monochrome bw blackandwhite desaturate luma luminance", "grayscale"},
    {"saturation saturate hue sepia colourmatrix ccm", "color_matrix"},
    {"negate negative inverse", "invert"},
    {"binarize binarise binary", "threshold"},
    {"clip limit", "clamp"},
    {"edge edges edgedetect gradient canny", "sobel"},
    {"kernel filter convolution filter2d laplacian emboss", "convolve"},
    {"min minimum erosion", "erode"},
    {"max maximum dilation", "dilate"},
    {"open opening close closing morphology", "erode dilate"},
    {"ocio aces tonemap colorconvert colourspace colour color view display", "colorspace transfer icc"},
    {"srgb linear linearize", "transfer colorspace icc"},
    {"profile cmyk", "icc"},
    {"cube lut3d look grade", "lut"},
    {"watermark logo composite over", "overlay"},
    {"label caption annotate drawtext burnin timecode title", "text"},
    {"mix fade", "blend"},
    {"dark darkframe minus background", "subtract"},
    {"flat flatfield", "divide"},
    {"yadif bwdif", "deinterlace"},
    {"select extract shuffle swap layer", "channels"},
    {"mip zproject projection", "project"},
    {"pca dwidenoise", "mppca"},
    {"stats statistics", "measure"},
    {"write export output", "save"},
});

constexpr auto kOtherWords = std::to_array<Meaning>({
    {"convert format encode transcode compress",
     "the output's name picks the format, as in -o 'out/{stem}.jpg' or -o clip.mp4"},
    {"fps framerate", "--fps sets the rate of a video that is made from pictures"},
});

template <std::size_t kCount>
const Meaning* find_word(const std::array<Meaning, kCount>& table, std::string_view word) {
  const auto* const found = std::ranges::find_if(table, [word](const Meaning& meaning) {
    return std::ranges::count(split(meaning.words, ' '), word) > 0;
  });
  return found == table.end() ? nullptr : found;
}

}  // namespace

std::string advice_for_stage_word(std::string_view word, const std::vector<std::string>& stages) {
  std::string joined(word);
  std::erase_if(joined, [](char c) { return c == '_' || c == ' '; });
  if (const Meaning* other = find_word(kOtherWords, joined)) return "; " + std::string(other->answer);
  const Meaning* const meaning = find_word(kStageWords, joined);
  std::vector<std::string> found;
  for (const std::string_view name : split(meaning != nullptr ? meaning->answer : "", ' ')) {
    if (std::ranges::count(stages, name) > 0) found.push_back(in_quotes(name));
  }
  if (found.empty()) return "";
  const std::string advice = "; did you mean " + found.front() + "?";
  found.erase(found.begin());
  return found.empty() ? advice : advice + " See also " + join(found, " and ");
}

}  // namespace pipeline
