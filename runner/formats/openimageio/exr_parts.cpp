#include "runner/formats/openimageio/exr_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runner/base/text.h"
#include "runner/frame/buffers.h"
#include "stages/core/sample.h"

namespace pipeline {
namespace {

// Lower for a likelier beauty.
int rank_of(const ExrPart& part) {
  const OIIO::ImageSpec& spec = part.header->spec;
  if (spec.channelindex("R") < 0) return 3;
  const std::string name = to_lower(std::string(spec.get_string_attribute("name")));
  for (const char* usual : {"rgb", "beauty", "combined", "main", "final"}) {
    if (name.starts_with(usual)) return 0;
  }
  return name.empty() || name == "c" ? 1 : 2;
}

// A channel without a layer, or with a name that another part has too, gets its part's name in front.
std::string name_in_picture(const ExrLayout& layout, const OIIO::ImageSpec& part, const std::string& name) {
  const auto has_it = [&](const ExrPart& each) { return each.header->spec.channelindex(name) >= 0; };
  if (name.find('.') != std::string::npos && std::ranges::count_if(layout.parts, has_it) == 1) return name;
  return fmt::format("{}.{}", std::string(part.get_string_attribute("name")), name);
}

// Calls visit(sample in the part's own bytes, its type as a value, index among the picture's samples).
template <typename Byte, typename Visit>
void for_each_sample(const OIIO::ImageSpec& part, Byte* samples, int first_channel, const PixelBox& window,
                     int channels, const Visit& visit) {
  const std::size_t pixel_bytes = part.pixel_bytes(true);
  for (int y = 0; y < part.height; ++y) {
    const std::size_t row =
        static_cast<std::size_t>(part.y - window.y + y) * window.width + (part.x - window.x);
    Byte* start = samples + pixel_bytes * part.width * y;
    for (int c = 0; c < part.nchannels; ++c) {
      const auto along_row = [&](auto type) {
        for (int x = 0; x < part.width; ++x)
          visit(start + x * pixel_bytes, type, (row + x) * channels + first_channel + c);
        start += sizeof(type);
      };
      if (part.channelformat(c) == OIIO::TypeHalf) {
        along_row(Half{});
      } else if (part.channelformat(c) == OIIO::TypeFloat) {
        along_row(float{});
      } else {
        along_row(std::uint32_t{});
      }
    }
  }
}

// The picture holds their bits until then.
void number_integers(const std::vector<int>& channels, ExrLayout& layout, Picture& picture) {
  const auto for_each_integer = [&](const auto& visit) {
    auto* sample = reinterpret_cast<float*>(picture.bytes.data());
    for (std::size_t pixel = 0; pixel < picture.format.shape.pixels();
         ++pixel, sample += picture.format.shape.channels) {
      for (const int channel : channels) visit(sample[channel], same_bits<std::uint32_t>(sample[channel]));
    }
  };
  std::vector<std::uint32_t>& large = layout.large_numbers;
  for_each_integer([&](float /*sample*/, std::uint32_t number) {
    if (number > ExrLayout::kLargestExact && (large.empty() || large.back() != number))
      large.push_back(number);
  });
  std::ranges::sort(large);
  large.erase(std::ranges::unique(large).begin(), large.end());
  if (large.size() > ExrLayout::kLargestExact)
    throw IoError(
        fmt::format("its integer channels hold more than {} different large numbers, which is not supported",
                    ExrLayout::kLargestExact));
  for_each_integer([&](float& sample, std::uint32_t number) {
    sample = number <= ExrLayout::kLargestExact
                 ? static_cast<float>(number)
                 : static_cast<float>(large.begin() - std::ranges::lower_bound(large, number) - 1);
  });
}

std::uint32_t integer_for(float sample, const ExrLayout& layout) {
  if (sample <= -1 && -sample <= static_cast<float>(layout.large_numbers.size()))
    return layout.large_numbers[static_cast<std::size_t>(-sample) - 1];
  return static_cast<std::uint32_t>(clamped<double>(sample + 0.5, 0, int{INT32_MAX}));
}

}  // namespace

bool mixes_integers_and_floats(const OIIO::ImageSpec& spec) {
  const auto is_float = [](OIIO::TypeDesc type) { return type.is_floating_point(); };
  return std::ranges::any_of(spec.channelformats, is_float) &&
         !std::ranges::all_of(spec.channelformats, is_float);
}

OIIO::ImageSpec merge_parts(OIIO::ImageInput& input, ExrLayout& layout) {
  for (int part = 0; input.seek_subimage(part, 0); ++part) {
    if (input.spec().deep) throw IoError("is a deep image, which is not supported");
    layout.parts.push_back({std::make_shared<const Attributes>(Attributes{input.spec()})});
  }
  if (std::ssize(layout.parts) < layout.parts.at(0).header->spec.get_int_attribute("oiio:subimages"))
    throw IoError(fmt::format("its part {} cannot be read: {}", layout.parts.size() + 1,
                              tidy_message(input.geterror(), "\n")));
  const ExrPart& main = *std::ranges::min_element(layout.parts, {}, rank_of);
  OIIO::ImageSpec whole = main.header->spec;
  whole.channelformats.resize(whole.nchannels, whole.format);
  for (ExrPart& part : layout.parts) {
    if (&part == &main) continue;
    const OIIO::ImageSpec& spec = part.header->spec;
    part.first_channel = whole.nchannels;
    whole.nchannels += spec.nchannels;
    whole.set_roi(OIIO::roi_union(whole.roi(), spec.roi()));
    for (int c = 0; c < spec.nchannels; ++c) {
      whole.channelnames.push_back(name_in_picture(layout, spec, spec.channelnames[c]));
      whole.channelformats.push_back(spec.channelformat(c));
    }
  }
  // Alpha has another place in a picture of four channels or more.
  if (whole.alpha_channel == 1 && whole.nchannels >= 4) whole.alpha_channel = -1;
  if (std::ranges::count(whole.channelformats, whole.channelformats[0]) == whole.nchannels) {
    whole.channelformats.clear();
  } else {
    whole.format = OIIO::TypeFloat;
  }
  layout.channel_names = whole.channelnames;
  return whole;
}

bool read_parts(OIIO::ImageInput& input, const PixelBox& window, ExrLayout& layout, Picture& picture,
                HostPool& pool) {
  std::byte* pixels = picture.bytes.data();
  std::memset(pixels, 0, picture.format.bytes());
  const bool widens = picture.format.type == PixelType::float32;
  std::vector<int> integers;
  for (int index = 0; index < std::ssize(layout.parts); ++index) {
    const auto& [header, first_channel] = layout.parts[index];
    const OIIO::ImageSpec& spec = header->spec;
    const HostBuffer own = pool.allocate(spec.image_bytes(true));
    if (!input.read_image(index, 0, 0, spec.nchannels, OIIO::TypeUnknown, own.data())) return false;
    for_each_sample(spec, own.data(), first_channel, window, picture.format.shape.channels,
                    [&](const std::byte* from, auto sample, std::size_t to) {
                      std::memcpy(&sample, from, sizeof sample);
                      if (widens && sizeof sample < sizeof(float)) {
                        reinterpret_cast<float*>(pixels)[to] = static_cast<float>(sample);
                      } else {
                        std::memcpy(pixels + to * sizeof sample, &sample, sizeof sample);
                      }
                    });
    for (int c = 0; widens && c < spec.nchannels; ++c) {
      if (!spec.channelformat(c).is_floating_point()) integers.push_back(first_channel + c);
    }
  }
  if (!integers.empty()) number_integers(integers, layout, picture);
  return true;
}

HostBuffer pack_part(const OIIO::ImageSpec& part, int first_channel, const Picture& picture,
                     const Metadata& metadata, HostPool& pool) {
  HostBuffer own = pool.allocate(part.image_bytes(true));
  const std::byte* pixels = picture.bytes.data();
  const bool narrows = picture.format.type == PixelType::float32;
  for_each_sample(part, own.data(), first_channel, metadata.data_window, picture.format.shape.channels,
                  [&]<typename T>(std::byte* to, T sample, std::size_t from) {
                    if (!narrows) {
                      std::memcpy(&sample, pixels + from * sizeof sample, sizeof sample);
                    } else if constexpr (std::is_integral_v<T>) {
                      sample = integer_for(reinterpret_cast<const float*>(pixels)[from], *metadata.exr);
                    } else {
                      sample = from_intensity<T>(reinterpret_cast<const float*>(pixels)[from],
                                                 {.keep_non_finite = true});
                    }
                    std::memcpy(to, &sample, sizeof sample);
                  });
  return own;
}

}  // namespace pipeline
