#include "runner/formats/pixel_edits.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "runner/frame/buffers.h"

namespace pipeline {
namespace {

std::size_t pixel_bytes(const ImageFormat& format) {
  return static_cast<std::size_t>(format.shape.channels) * size_of(format.type);
}

// Floats are told apart by their bits, so that half needs no conversion.
template <typename Bits>
NonFinite scan_bits(Picture& picture, bool replace, std::span<const int> channels, Bits infinity,
                    Bits largest_half) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const std::span samples(reinterpret_cast<Bits*>(picture.bytes.data()), picture.format.shape.samples());
  Bits largest = 0;
  for (const Bits sample : samples) largest = std::max<Bits>(largest, sample & (kSign - 1));
  NonFinite found;
  if (largest < infinity) return found;
  for (Bits& sample : samples) {
    const Bits magnitude = sample & (kSign - 1);
    if (magnitude < infinity) continue;
    const auto channel = (&sample - samples.data()) % picture.format.shape.channels;
    if (!channels.empty() && std::ranges::count(channels, channel) == 0) continue;
    ++(magnitude == infinity ? found.infinities : found.nans);
    if (replace) sample = magnitude == infinity ? (sample & kSign) | largest_half : 0;
  }
  return found;
}

template <typename T>
bool all_alphas_reach(const Picture& picture, T white) {
  const T* samples = reinterpret_cast<const T*>(picture.bytes.data());
  const Shape& shape = picture.format.shape;
  for (std::size_t i = picture.format.alpha_channel(); i < shape.samples(); i += shape.channels) {
    if (samples[i] < white) return false;
  }
  return true;
}

}  // namespace

Picture turn_upright(const Picture& stored, int orientation, HostPool& pool) {
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  ImageFormat format = stored.format;
  if (transposed) std::swap(format.shape.width, format.shape.height);
  Picture upright = allocate_picture(format, pool);

  const auto pixel = static_cast<std::ptrdiff_t>(pixel_bytes(format));
  const auto row = static_cast<std::ptrdiff_t>(stored.format.row_bytes());
  const std::uint8_t* corner = data_of(stored.bytes) + (from_right ? row - pixel : 0) +
                               (from_bottom ? row * (stored.format.shape.height - 1) : 0);
  std::ptrdiff_t x_step = from_right ? -pixel : pixel;
  std::ptrdiff_t y_step = from_bottom ? -row : row;
  if (transposed) std::swap(x_step, y_step);

  // In narrow columns, so that a transposed read stays in the cache.
  constexpr int kColumn = 64;
  for (std::ptrdiff_t left = 0; left < format.shape.width; left += kColumn) {
    const std::ptrdiff_t right = std::min<std::ptrdiff_t>(left + kColumn, format.shape.width);
    for (int y = 0; y < format.shape.height; ++y) {
      std::uint8_t* to = data_of(upright.bytes) + y * format.row_bytes();
      for (std::ptrdiff_t x = left; x < right; ++x) {
        std::memcpy(to + x * pixel, corner + y * y_step + x * x_step, pixel);
      }
    }
  }
  return upright;
}

Picture cut_window(const Picture& picture, const PixelBox& window, HostPool& pool) {
  ImageFormat format = picture.format;
  format.shape.width = window.width;
  format.shape.height = window.height;
  Picture result = allocate_picture(format, pool);
  std::memset(result.bytes.data(), 0, format.bytes());

  const std::size_t pixel = pixel_bytes(format);
  const std::int64_t left = std::max(window.x, 0);
  const std::int64_t right =
      std::min<std::int64_t>(std::int64_t{window.x} + window.width, picture.format.shape.width);
  const std::int64_t bottom =
      std::min<std::int64_t>(std::int64_t{window.y} + window.height, picture.format.shape.height);
  for (std::int64_t y = std::max(window.y, 0); y < bottom && left < right; ++y) {
    std::memcpy(result.bytes.data() + (y - window.y) * format.row_bytes() + (left - window.x) * pixel,
                picture.bytes.data() + y * picture.format.row_bytes() + left * pixel, (right - left) * pixel);
  }
  return result;
}

Picture rearrange_channels(const Picture& picture, const ImageFormat& wanted, HostPool& pool) {
  Picture result = allocate_picture(wanted, pool);
  const std::size_t sample = size_of(wanted.type);
  const bool from_grey = color_channels(picture.format) == 1;
  const std::byte* from = picture.bytes.data();
  std::byte* to = result.bytes.data();
  for (std::size_t i = 0; i < wanted.shape.pixels(); ++i, from += pixel_bytes(picture.format)) {
    for (int channel = 0; channel < wanted.shape.channels; ++channel, to += sample) {
      const int color = from_grey ? 0 : channel;
      const int source = channel == wanted.alpha_channel() ? picture.format.alpha_channel() : color;
      std::memcpy(to, from + source * sample, sample);
    }
  }
  return result;
}

bool is_opaque(const Picture& picture) {
  if (picture.format.alpha == Alpha::none) return true;
  switch (picture.format.type) {
    case PixelType::uint8:
      return all_alphas_reach<std::uint8_t>(picture, UINT8_MAX);
    case PixelType::uint16:
      return all_alphas_reach<std::uint16_t>(picture, UINT16_MAX);
    case PixelType::float32:
      return all_alphas_reach(picture, 1.0F);
    default:
      return false;
  }
}

NonFinite find_non_finite(Picture& picture, bool replace, std::span<const int> channels) {
  switch (picture.format.type) {
    case PixelType::half:
      return scan_bits<std::uint16_t>(picture, replace, channels, 0x7c00, 0x7bff);
    case PixelType::float32:
      return scan_bits<std::uint32_t>(picture, replace, channels, 0x7f800000,
                                      std::bit_cast<std::uint32_t>(65504.0F));
    case PixelType::float64:
      return scan_bits<std::uint64_t>(picture, replace, channels, 0x7ff0000000000000,
                                      std::bit_cast<std::uint64_t>(65504.0));
    default:
      return {};
  }
}

}  // namespace pipeline
