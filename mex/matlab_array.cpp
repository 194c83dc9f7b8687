#include "mex/matlab_array.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

namespace pipeline::mex {
namespace {

// In the order of SampleType. MATLAB has no half.
constexpr std::array kClasses{mxUINT8_CLASS, mxINT8_CLASS,   mxUINT16_CLASS, mxINT16_CLASS, mxUINT32_CLASS,
                              mxINT32_CLASS, mxSINGLE_CLASS, mxSINGLE_CLASS, mxDOUBLE_CLASS};

// Calls function(T{}) for the C++ type T of a class.
template <typename Function>
void with_class(mxClassID matlab_class, const Function& function) {
  switch (matlab_class) {
    case mxDOUBLE_CLASS:
      return function(double{});
    case mxSINGLE_CLASS:
      return function(float{});
    case mxINT8_CLASS:
      return function(std::int8_t{});
    case mxUINT16_CLASS:
      return function(std::uint16_t{});
    case mxINT16_CLASS:
      return function(std::int16_t{});
    case mxUINT32_CLASS:
      return function(std::uint32_t{});
    case mxINT32_CLASS:
      return function(std::int32_t{});
    case mxUINT64_CLASS:
      return function(std::uint64_t{});
    case mxINT64_CLASS:
      return function(std::int64_t{});
    default:
      return function(std::uint8_t{});
  }
}

template <typename T>
constexpr bool kIsWideInteger = std::is_integral_v<T> && sizeof(T) == 8;

// Calls function(T{}, S{}) for the C++ types of a class and of the samples that it travels as.
template <typename Function>
void with_types(mxClassID matlab_class, SampleType samples, const Function& function) {
  with_class(matlab_class, [&]<typename T>(T element) {
    if constexpr (!kIsWideInteger<T>) {
      function(element, element);
    } else if (samples == SampleType::float64) {
      function(element, double{});
    } else {
      function(element, std::conditional_t<std::is_signed_v<T>, std::int32_t, std::uint32_t>{});
    }
  });
}

template <typename T, typename Sample>
T element_from(Sample sample) {
  if constexpr (kIsWideInteger<T> && std::is_floating_point_v<Sample>) {
    using Limits = std::numeric_limits<T>;
    if (sample >= static_cast<Sample>(Limits::max())) return Limits::max();
    return sample > static_cast<Sample>(Limits::min()) ? static_cast<T>(std::round(sample)) : Limits::min();
  } else {
    return static_cast<T>(sample);
  }
}

template <typename T>
std::span<const T> elements_of(const mxArray* array) {
  return {static_cast<const T*>(mxGetData(array)), mxGetNumberOfElements(array)};
}

// Calls visit(index in the image, index in the array) for each sample. The array's channels are
// `channel_stride` elements apart.
template <typename Visit>
void for_each_sample(const ImageLayout& layout, std::size_t channel_stride, const Visit& visit) {
  const std::size_t width = layout.width;
  const std::size_t height = layout.height;
  const std::size_t channels = layout.channels;
  for (std::size_t z = 0; std::cmp_less(z, layout.depth); ++z) {
    for (std::size_t x = 0; x < width; ++x) {
      for (std::size_t c = 0; c < channels; ++c) {
        for (std::size_t y = 0; y < height; ++y)
          visit(((z * height + y) * width + x) * channels + c,
                c * channel_stride + (z * width + x) * height + y);
      }
    }
  }
}

std::size_t voxels_of(const ImageLayout& layout) {
  return static_cast<std::size_t>(layout.width) * layout.height * layout.depth;
}

}  // namespace

bool holds_plain_numbers(const mxArray* array) {
  return (mxIsNumeric(array) || mxIsLogical(array)) && !mxIsComplex(array) && !mxIsSparse(array);
}

std::vector<double> numbers_in(const mxArray* array) {
  std::vector<double> numbers;
  with_class(mxGetClassID(array), [&]<typename T>(T /*type*/) {
    for (const T element : elements_of<T>(array)) numbers.push_back(static_cast<double>(element));
  });
  return numbers;
}

SampleType sample_type_for(mxClassID matlab_class, bool are_small) {
  if (matlab_class == mxINT64_CLASS) return are_small ? SampleType::int32 : SampleType::float64;
  if (matlab_class == mxUINT64_CLASS) return are_small ? SampleType::uint32 : SampleType::float64;
  if (matlab_class == mxSINGLE_CLASS) return SampleType::float32;
  if (matlab_class == mxLOGICAL_CLASS) return SampleType::uint8;
  return static_cast<SampleType>(std::ranges::find(kClasses, matlab_class) - kClasses.begin());
}

mxClassID class_for(SampleType type) { return kClasses.at(static_cast<std::size_t>(type)); }

InputArray::InputArray(const mxArray* array, bool is_volume) : array_(array), is_volume_(is_volume) {
  if (mxIsComplex(array)) reject("the array is complex; pass abs() of it, or each part alone");
  if (mxIsSparse(array)) reject("the array is sparse; pass full() of it");
  if (!holds_plain_numbers(array))
    reject(std::string("the first argument must be a numeric or logical array, not ") +
           mxGetClassName(array));
  if (mxIsEmpty(array)) reject("the array is empty");

  std::vector<mwSize> sizes(mxGetDimensions(array), mxGetDimensions(array) + mxGetNumberOfDimensions(array));
  if (sizes.size() < 3) sizes.push_back(1);
  if (std::cmp_greater(std::ranges::max(sizes), INT_MAX))
    reject("a side of the array is longer than 2^31 - 1");
  series_.assign(sizes.begin() + 3, sizes.end());
  for (const mwSize size : series_) volumes_ *= size;

  bool is_small = true;
  with_class(mxGetClassID(array), [&]<typename T>(T /*type*/) {
    if constexpr (kIsWideInteger<T>)
      is_small = std::ranges::all_of(elements_of<T>(array),
                                     [](T value) { return std::in_range<std::int32_t>(value); });
  });
  layout_ = {.width = static_cast<int>(sizes[1]),
             .height = static_cast<int>(sizes[0]),
             .type = sample_type_for(mxGetClassID(array), is_small),
             .scale = SampleScale::own_units};
  (is_volume ? layout_.depth : layout_.channels) = static_cast<int>(sizes[2]);
}

std::vector<std::byte> InputArray::samples(std::size_t volume) const {
  const std::size_t count = voxels_of(layout_) * layout_.channels;
  std::vector<std::byte> bytes;
  with_types(mxGetClassID(array_), layout_.type,
             [&]<typename T, typename Sample>(T /*type*/, Sample /*type*/) {
               bytes.resize(count * sizeof(Sample));
               const T* from = &elements_of<T>(array_)[volume * count];
               auto* to = reinterpret_cast<Sample*>(bytes.data());
               for_each_sample(layout_, voxels_of(layout_), [&](std::size_t in_image, std::size_t in_array) {
                 to[in_image] = static_cast<Sample>(from[in_array]);
               });
             });
  return bytes;
}

mxArray* InputArray::make_result(const ImageLayout& result, mxClassID matlab_class,
                                 bool is_side_output) const {
  const bool has_last_index = is_side_output || is_volume_;
  const auto size = [](int side) { return static_cast<mwSize>(side); };
  std::vector<mwSize> sizes{size(result.height), size(result.width)};
  if (!has_last_index) {
    sizes.push_back(size(result.channels));
  } else if (result.depth > 1 || !series_.empty()) {
    sizes.push_back(size(result.depth));
  }
  for (const mwSize side : series_) sizes.push_back(side);
  if (has_last_index) sizes.push_back(size(result.channels));
  return mxCreateNumericArray(static_cast<mwSize>(sizes.size()), sizes.data(), matlab_class, mxREAL);
}

void InputArray::store(const Image& result, std::size_t volume, bool is_side_output, mxArray* into) const {
  const bool has_last_index = is_side_output || is_volume_;
  const std::size_t voxels = voxels_of(result.layout);
  with_types(mxGetClassID(into), result.layout.type,
             [&]<typename T, typename Sample>(T /*type*/, Sample /*type*/) {
               const std::span<const Sample> from = result.samples<Sample>();
               T* to = static_cast<T*>(mxGetData(into)) + volume * (has_last_index ? voxels : from.size());
               for_each_sample(result.layout, has_last_index ? voxels * volumes_ : voxels,
                               [&](std::size_t in_image, std::size_t in_array) {
                                 to[in_array] = element_from<T>(from[in_image]);
                               });
             });
}

}  // namespace pipeline::mex
