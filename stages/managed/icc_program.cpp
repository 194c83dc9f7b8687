// Turns a conversion between two ICC profiles into our steps.

#include "stages/managed/icc_program.h"

#include <algorithm>
#include <array>

namespace pipeline {
namespace {

using Kind = ColorStep::Kind;

// How Little CMS takes a profile's colours as floats, and what it means by our 0 and 1.
struct Model {
  cmsUInt32Number format = TYPE_RGB_FLT;
  Color low{};
  Color span{1, 1, 1, 1};

  explicit Model(const IccProfile& profile) {
    const cmsColorSpaceSignature space = cmsGetColorSpace(profile.get());
    if (space == cmsSigGrayData) format = TYPE_GRAY_FLT;
    if (space == cmsSigCmykData) {
      format = TYPE_CMYK_FLT;
      span.fill(100);
    } else if (space == cmsSigLabData) {
      format = TYPE_Lab_FLT;
      low = {0, -128, -128};
      span = {100, 255, 255};
    }
  }

  std::size_t channels() const { return T_CHANNELS(format); }
};

ColorFunction function_of(const IccProfile& from, const IccProfile& to, cmsUInt32Number intent,
                          bool compensates_black) {
  const Model in(from);
  const Model out(to);
  const cmsUInt32Number flags =
      cmsFLAGS_NOOPTIMIZE | (compensates_black ? cmsFLAGS_BLACKPOINTCOMPENSATION : 0);
  cmsHTRANSFORM made = cmsCreateTransform(from.get(), in.format, to.get(), out.format, intent, flags);
  if (made == nullptr)
    throw StageError(
        "Little CMS cannot convert between the two profiles: one is damaged, or works only one way");
  return [in, out, transform = std::shared_ptr<void>(made, cmsDeleteTransform)](std::span<Color> colors) {
    std::vector<float> given;
    for (const Color& color : colors) {
      for (std::size_t c = 0; c < in.channels(); ++c) given.push_back(in.low[c] + in.span[c] * color[c]);
    }
    std::vector<float> results(colors.size() * out.channels());
    cmsDoTransform(transform.get(), given.data(), results.data(),
                   static_cast<cmsUInt32Number>(colors.size()));
    for (std::size_t i = 0; i < colors.size(); ++i) {
      for (std::size_t c = 0; c < 4; ++c)
        colors[i][c] = results[i * out.channels() + c % out.channels()] / out.span[c];
    }
  };
}

// Leaves a matrix profile linear, and gives the curves that it had: towards light, or else from it.
ColorFunction take_curves(const IccProfile& profile, bool inverts) {
  std::array<std::shared_ptr<cmsToneCurve>, 3> curves;
  for (std::size_t c = 0; c < 3; ++c) {
    const auto* curve = static_cast<const cmsToneCurve*>(cmsReadTag(profile.get(), kCurveTags[c]));
    curves.at(c) = ToneCurve(inverts ? cmsReverseToneCurve(curve) : cmsDupToneCurve(curve));
    if (!curves.at(c)) throw StageError("a curve of the profile cannot be inverted");
  }
  const ToneCurve straight(cmsBuildGamma(nullptr, 1));
  for (const cmsTagSignature tag : kCurveTags) cmsWriteTag(profile.get(), tag, straight.get());
  return [curves](std::span<Color> colors) {
    for (Color& color : colors) {
      for (std::size_t c = 0; c < 3; ++c) color[c] = cmsEvalToneCurveFloat(curves.at(c).get(), color[c]);
    }
  };
}

ColorStep matrix_of(const ColorFunction& affine) {
  std::array<Color, 4> corners{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {}}};
  affine(corners);
  ColorStep step;
  for (std::size_t i = 0; i < 9; ++i) step.k[i] = corners.at(i % 3)[i / 3] - corners[3][i / 3];
  std::copy_n(corners[3].begin(), 3, step.k + 9);
  return step;
}

}  // namespace

int channels_of_profile(const IccProfile& profile) {
  const cmsColorSpaceSignature space = cmsGetColorSpace(profile.get());
  const bool is_known =
      space == cmsSigGrayData || space == cmsSigRgbData || space == cmsSigCmykData || space == cmsSigLabData;
  return is_known ? static_cast<int>(Model(profile).channels()) : 0;
}

ColorProgram translate(const IccProfile& from, const IccProfile& to, cmsUInt32Number intent,
                       bool compensates_black) {
  const auto function = [&] { return function_of(from, to, intent, compensates_black); };
  const bool makes_inks = channels_of_profile(to) == 4;
  const bool is_lab = cmsGetColorSpace(from.get()) == cmsSigLabData;
  ColorProgram program;
  if (channels_of_profile(from) == 4) {
    program.add_lattice(Kind::inks, 17, function(), makes_inks);
  } else if (channels_of_profile(from) == 1 && !makes_inks) {
    program.add_curves(function());
  } else if (is_matrix_profile(to) && (is_lab || is_matrix_profile(from))) {
    // The result's curves come last, so that no table has to follow their steep start or the gamut's edge.
    const ColorFunction encode = take_curves(to, true);
    if (is_lab) {
      program.add_lattice(Kind::tetrahedral, 65, function());
    } else {
      program.add_curves(take_curves(from, false));
      program.add(matrix_of(function()));
    }
    program.add_curves(encode);
  } else {
    program.add_lattice(Kind::tetrahedral, 49, function(), makes_inks);
  }
  return program;
}

}  // namespace pipeline
