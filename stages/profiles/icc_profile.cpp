#include "stages/profiles/icc_profile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

// XYZ of red, green and blue.
using Colorants = std::array<double, 9>;

ToneCurve tone_curve(const TransferCurve& curve) {
  if (curve.offset == 0) return ToneCurve(cmsBuildGamma(nullptr, curve.gamma));
  constexpr int kWithStraightPart = 4;
  const std::array values{curve.gamma, 1 / (1 + curve.offset), curve.offset / (1 + curve.offset),
                          1 / curve.slope, curve.knee};
  return ToneCurve(cmsBuildParametricToneCurve(nullptr, kWithStraightPart, values.data()));
}

IccProfile make_profile(const Primaries& primaries, const TransferCurve& transfer) {
  const Chromaticities& xy = primaries.xy;
  const cmsCIExyY white{xy[6], xy[7], 1};
  const cmsCIExyYTRIPLE corners{{xy[0], xy[1], 1}, {xy[2], xy[3], 1}, {xy[4], xy[5], 1}};
  const ToneCurve curve = tone_curve(transfer);
  const std::array curves{curve.get(), curve.get(), curve.get()};
  return IccProfile(cmsCreateRGBProfile(&white, &corners, curves.data()));
}

Colorants colorants_of(const IccProfile& profile) {
  Colorants colorants{};
  double* next = colorants.data();
  for (const cmsTagSignature tag : {cmsSigRedColorantTag, cmsSigGreenColorantTag, cmsSigBlueColorantTag}) {
    const auto* xyz = static_cast<const cmsCIEXYZ*>(cmsReadTag(profile.get(), tag));
    if (xyz != nullptr) next = std::ranges::copy(std::array{xyz->X, xyz->Y, xyz->Z}, next).out;
  }
  return colorants;
}

Colorants colorants_of(const Primaries& primaries) {
  return colorants_of(make_profile(primaries, *find_transfer_curve(kLinearTransfer)));
}

bool has_curve(const IccProfile& profile, const TransferCurve& transfer) {
  if (transfer.gamma == 0) return false;
  const ToneCurve wanted = tone_curve(transfer);
  return std::ranges::all_of(kCurveTags, [&](cmsTagSignature tag) {
    const auto* curve = static_cast<const cmsToneCurve*>(cmsReadTag(profile.get(), tag));
    return std::ranges::all_of(std::array{0.05F, 0.2F, 0.5F, 0.8F}, [&](float level) {
      return std::abs(cmsEvalToneCurveFloat(curve, level) - cmsEvalToneCurveFloat(wanted.get(), level)) <
             5e-4;
    });
  });
}

// Of the triangle of their chromaticities.
double area_of(const Colorants& colorants) {
  const auto share = [&](std::size_t corner, std::size_t axis) {
    const double* xyz = &colorants.at(3 * corner);
    return xyz[axis] / (xyz[0] + xyz[1] + xyz[2]);
  };
  return std::abs((share(1, 0) - share(0, 0)) * (share(2, 1) - share(0, 1)) -
                  (share(2, 0) - share(0, 0)) * (share(1, 1) - share(0, 1)));
}

}  // namespace

IccProfile open_profile(std::span<const std::uint8_t> bytes) {
  if (bytes.empty()) return nullptr;
  return IccProfile(cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())));
}

bool is_matrix_profile(const IccProfile& profile) {
  const auto has = [&](cmsTagSignature tag) { return cmsReadTag(profile.get(), tag) != nullptr; };
  return cmsGetColorSpace(profile.get()) == cmsSigRgbData && cmsIsMatrixShaper(profile.get()) != 0 &&
         std::ranges::all_of(kCurveTags, has) &&
         std::ranges::none_of(std::array{cmsSigAToB0Tag, cmsSigAToB1Tag, cmsSigBToA0Tag, cmsSigBToA1Tag,
                                         cmsSigDToB0Tag, cmsSigBToD0Tag},
                              has);
}

std::vector<std::uint8_t> standard_profile(const ColorTag& color) {
  const Primaries* primaries = find_primaries(color.primaries);
  const TransferCurve* transfer = find_transfer_curve(color.transfer);
  if (primaries == nullptr || transfer == nullptr || transfer->gamma == 0) return {};
  const IccProfile profile = make_profile(*primaries, *transfer);
  const std::string title =
      is_srgb(color) ? "sRGB" : std::string(primaries->title) + ", " + std::string(transfer->title);
  const std::unique_ptr<cmsMLU, decltype(&cmsMLUfree)> text(cmsMLUalloc(nullptr, 1), cmsMLUfree);
  cmsMLUsetASCII(text.get(), "en", "US", title.c_str());
  cmsWriteTag(profile.get(), cmsSigProfileDescriptionTag, text.get());

  cmsUInt32Number size = 0;
  cmsSaveProfileToMem(profile.get(), nullptr, &size);
  std::vector<std::uint8_t> bytes(size);
  cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
  // In place of the time: midnight on the first of January 2000.
  constexpr std::ptrdiff_t kDateOffset = 24;
  constexpr std::array<std::uint8_t, 12> kDate{2000 / 256, 2000 % 256, 0, 1, 0, 1};
  std::ranges::copy(kDate, bytes.begin() + kDateOffset);
  return bytes;
}

ColorTag identify_profile(std::span<const std::uint8_t> bytes) {
  ColorTag color;
  const IccProfile profile = open_profile(bytes);
  if (!profile || !is_matrix_profile(profile)) return color;
  const Colorants colorants = colorants_of(profile);
  for (const Primaries& primaries : all_primaries()) {
    const auto is_near = [](double a, double b) { return std::abs(a - b) < 1.5e-3; };
    if (std::ranges::equal(colorants, colorants_of(primaries), is_near)) color.primaries = primaries.name;
  }
  for (const TransferCurve& transfer : all_transfer_curves()) {
    if (color.transfer.empty() && has_curve(profile, transfer)) color.transfer = transfer.name;
  }
  return color;
}

bool is_wide_gamut(std::span<const std::uint8_t> bytes) {
  const IccProfile profile = open_profile(bytes);
  return profile && cmsGetColorSpace(profile.get()) == cmsSigRgbData &&
         area_of(colorants_of(profile)) > 1.15 * area_of(colorants_of(*find_primaries("bt709")));
}

}  // namespace pipeline
