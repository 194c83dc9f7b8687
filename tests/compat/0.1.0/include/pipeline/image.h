#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace pipeline {
inline namespace v1 {

enum class SampleType : std::uint8_t { uint8, int8, uint16, int16, uint32, int32, float16, float32, float64 };

// What an integer sample means to the stages. Floating-point samples are taken as they are.
enum class SampleScale : std::uint8_t {
  picture,    // The type's largest value is intensity 1.
  own_units,  // Its value, as in a volume or a matrix.
};

// Alpha is channel 1 of a grey image and channel 3 of an RGB one.
enum class AlphaChannel : std::uint8_t { none, straight, premultiplied };

// Samples are tightly packed: the channel varies fastest, then x, y and z.
struct ImageLayout {
  int width = 0;
  int height = 0;
  int depth = 1;
  int channels = 1;
  SampleType type = SampleType::uint8;
  SampleScale scale = SampleScale::picture;
  AlphaChannel alpha = AlphaChannel::none;

  bool operator==(const ImageLayout&) const = default;
};

// A result. Copies share its samples, which may outlive the pipeline that made them.
struct Image {
  ImageLayout layout;
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;  // Keeps `bytes` alive.

  // T must be the layout's sample type.
  template <typename T>
  std::span<const T> samples() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

}  // namespace v1
}  // namespace pipeline
