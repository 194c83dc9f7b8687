#include "runner/formats/tiff/tiff_colors.h"

#include <fmt/format.h>
#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "runner/base/io_error.h"
#include "runner/frame/buffers.h"
#include "runner/frame/number_types.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

constexpr int kInks = 4;

template <typename T>
std::span<T> samples_of(const Picture& picture) {
  return {reinterpret_cast<T*>(picture.bytes.data()), picture.format.shape.samples()};
}

template <typename T>
T rounded(double value, double white) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::llround(std::clamp(value, std::is_signed_v<T> ? -white - 1 : 0, white)));
  } else {
    return static_cast<T>(value);
  }
}

template <typename T>
void look_up(const Picture& stored, const std::vector<std::uint64_t>& palette, double largest,
             Picture& result) {
  // Some old writers leave the entries at 8 bits.
  const int shift = std::ranges::max(palette) < 256 ? 0 : 8;
  const std::size_t entries = palette.size() / 3;
  const std::span<T> from = samples_of<T>(stored);
  std::uint8_t* to = data_of(result.bytes);
  for (std::size_t i = 0; i < from.size(); i += stored.format.shape.channels) {
    for (std::size_t color = 0; color < 3; ++color) *to++ = palette[color * entries + from[i]] >> shift;
    for (int extra = 1; extra < stored.format.shape.channels; ++extra)
      *to++ = rounded<std::uint8_t>(from[i + extra] * 255 / largest, 255);
  }
}

template <typename T>
void mix_inks(const Picture& stored, double white, Picture& result) {
  const std::span<T> from = samples_of<T>(stored);
  T* to = samples_of<T>(result).data();
  for (std::size_t i = 0; i < from.size(); i += stored.format.shape.channels) {
    const double light = 1 - static_cast<double>(from[i + 3]) / white;
    for (int color = 0; color < 3; ++color)
      *to++ = rounded<T>((white - static_cast<double>(from[i + color])) * light, white);
    for (int extra = kInks; extra < stored.format.shape.channels; ++extra) *to++ = from[i + extra];
  }
}

bool is_lab(const TiffPage& page) {
  return page.photometric == PHOTOMETRIC_CIELAB || page.photometric == PHOTOMETRIC_ICCLAB;
}

// To a and b from -128 at 0 to 127 at white. TIFF's 16 bits have 256 to a unit.
template <typename T>
void unsign_lab(Picture& picture, bool is_signed) {
  constexpr double kWhite = std::numeric_limits<T>::max();
  constexpr auto kSignBit = static_cast<T>((kWhite + 1) / 2);
  const std::span<T> samples = samples_of<T>(picture);
  for (std::size_t i = 0; i < samples.size(); i += picture.format.shape.channels) {
    for (T& sample : samples.subspan(i + 1, 2))
      sample =
          rounded<T>((is_signed ? sample ^ kSignBit : sample) * (256 / (kWhite + 1) * kWhite / 255), kWhite);
  }
}

// libtiff's own conversion leaves white yellow.
template <typename T>
void lab_to_srgb(Picture& picture, bool is_signed) {
  // From XYZ as shares of D50's white, with Bradford's adaptation.
  constexpr double kToRgb[3][3] = {
      {3.02173, -1.61687, -0.40486}, {-0.94375, 1.91614, 0.02761}, {0.06937, -0.22899, 1.15962}};
  constexpr double kWhite = std::numeric_limits<T>::max();
  const auto opponent = [&](T sample) {
    return (is_signed ? static_cast<std::make_signed_t<T>>(sample) : sample - (kWhite + 1) / 2) * 256 /
           (kWhite + 1);
  };
  const auto linear = [](double f) { return f > 6.0 / 29 ? f * f * f : (f - 4.0 / 29) * 108 / 841; };
  const std::span<T> samples = samples_of<T>(picture);
  for (std::size_t i = 0; i < samples.size(); i += picture.format.shape.channels) {
    const double f = (samples[i] * 100 / kWhite + 16) / 116;
    const double x = linear(f + opponent(samples[i + 1]) / 500);
    const double z = linear(f - opponent(samples[i + 2]) / 200);
    for (std::size_t color = 0; color < 3; ++color) {
      const double light = kToRgb[color][0] * x + kToRgb[color][1] * linear(f) + kToRgb[color][2] * z;
      const double coded = light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
      samples[i + color] = rounded<T>(coded * kWhite, kWhite);
    }
  }
}

}  // namespace

TiffColors::TiffColors(const TiffDirectory& directory, bool keeps_model) : page_(directory) {
  const auto type = as_pixel_type(page_.type());
  if (!type) throw IoError("holds 64-bit integers, which are not pixels; take it as an array with --volume");
  const int stored = static_cast<int>(page_.channels);
  int stored_colors = 3;
  format_ = {{static_cast<int>(page_.width), static_cast<int>(page_.height), stored}, *type};
  const std::uint64_t compression = directory.number(TiffTag::compression, kTiffUncompressed);
  switch (page_.photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MASK:
      stored_colors = 1;
      break;
    case PHOTOMETRIC_RGB:
      if (stored < 3) stored_colors = 1;
      break;
    case PHOTOMETRIC_PALETTE:
      palette_ = directory.numbers(TiffTag::palette);
      if (page_.sample_format != SAMPLEFORMAT_UINT || page_.bits > 16 || palette_.size() != 3U << page_.bits)
        throw IoError("damaged TIFF: its palette does not suit its samples");
      stored_colors = 1;
      format_.shape.channels += 2;
      format_.type = PixelType::uint8;
      break;
    case PHOTOMETRIC_SEPARATED:
      if (stored < kInks || directory.number(TiffTag::ink_set, INKSET_CMYK) != INKSET_CMYK)
        throw IoError("is a TIFF of other inks than CMYK, which is not supported; save it as RGB or CMYK");
      stored_colors = kInks;
      if (keeps_model && stored == kInks) {
        kept_model_ = kCmyk;
      } else {
        format_.shape.channels -= 1;
      }
      break;
    case PHOTOMETRIC_YCBCR:
      is_converted_ = compression != COMPRESSION_JPEG || directory.number(TiffTag::planar_config, 1) != 1;
      break;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
      if (stored < 3 || page_.sample_format != SAMPLEFORMAT_UINT || (page_.bits != 8 && page_.bits != 16))
        throw IoError("is a kind of Lab TIFF that is not supported; save it as RGB");
      if (keeps_model) kept_model_ = kLab;
      break;
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV:
      is_converted_ = true;
      break;
    case PHOTOMETRIC_CFA:
    case 34892:  // DNG's linear raw.
      throw IoError("holds a sensor's raw values; give it its camera's extension, or .dng");
    default:
      throw IoError(fmt::format("is a TIFF of colour model {}, which is not supported; save it as RGB",
                                page_.photometric));
  }
  if (is_converted_) {
    if (stored > 3)
      throw IoError("has further channels beside YCbCr or LogLuv, which is not supported; save it as RGB");
    format_.shape.channels = 3;
    format_.type = PixelType::uint8;
    return;
  }
  // Some writers leave the fourth channel of RGBA unexplained.
  const std::uint64_t extra =
      directory.number(TiffTag::extra_samples,
                       stored == 4 && stored_colors == 3 ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  const bool is_grey = stored_colors == 1 && palette_.empty();
  if (stored > stored_colors && (!is_grey || stored < 4)) {
    if (extra == EXTRASAMPLE_ASSOCALPHA) format_.alpha = Alpha::premultiplied;
    if (extra == EXTRASAMPLE_UNASSALPHA) format_.alpha = Alpha::straight;
  }
}

bool TiffColors::is_plain() const {
  return (page_.photometric == kTiffGrey || page_.photometric == kTiffRgb) &&
         page_.bits == 8U * size_of(format_.type);
}

bool TiffColors::loses_model() const {
  if (!kept_model_.empty()) return false;
  return page_.photometric == PHOTOMETRIC_SEPARATED || is_lab(page_) ||
         (is_converted_ && page_.photometric != PHOTOMETRIC_YCBCR);
}

Picture TiffColors::resolve(Picture stored, HostPool& pool) const {
  const PixelType type = stored.format.type;
  const double white = white_of(type);
  const int magnitude_bits = static_cast<int>(page_.bits) - (page_.sample_format == SAMPLEFORMAT_INT ? 1 : 0);
  const double largest = is_integer(type) ? std::max(std::ldexp(1, magnitude_bits) - 1, 1.0) : 1;
  const bool keeps_channels = stored.format.shape == format_.shape;
  Picture result = keeps_channels ? Picture() : allocate_picture(format_, pool);
  if (!palette_.empty()) {
    (type == PixelType::uint8 ? look_up<std::uint8_t> : look_up<std::uint16_t>)(stored, palette_, largest,
                                                                                result);
    return result;
  }
  if (kept_model_ == kLab) {
    (type == PixelType::uint8 ? unsign_lab<std::uint8_t>
                              : unsign_lab<std::uint16_t>)(stored, page_.photometric == PHOTOMETRIC_CIELAB);
  } else if (is_lab(page_)) {
    (type == PixelType::uint8 ? lab_to_srgb<std::uint8_t>
                              : lab_to_srgb<std::uint16_t>)(stored, page_.photometric == PHOTOMETRIC_CIELAB);
  }
  with_number_type(number_type(type), [&]<typename T>(T /*type*/) {
    const std::span<T> samples = samples_of<T>(stored);
    if (largest != white) {
      for (T& sample : samples) sample = rounded<T>(static_cast<double>(sample) * (white / largest), white);
    }
    if (page_.photometric == PHOTOMETRIC_SEPARATED && !keeps_channels) mix_inks<T>(stored, white, result);
    if (page_.photometric != PHOTOMETRIC_MINISWHITE) return;
    for (std::size_t i = 0; i < samples.size(); i += page_.channels) {
      const double top = format_.alpha == Alpha::premultiplied ? static_cast<double>(samples[i + 1]) : white;
      samples[i] = rounded<T>(top - static_cast<double>(samples[i]), white);
    }
  });
  if (!keeps_channels) return result;
  stored.format = format_;
  return stored;
}

}  // namespace pipeline
