#include "runner/frame/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "runner/base/text.h"
#include "runner/frame/buffers.h"
#include "runner/frame/number_types.h"

namespace pipeline {
namespace {

constexpr std::size_t kRun = 1024;
constexpr double kLargestExactInteger = 0x1p24;
constexpr double kStandInForInfinity = 65504;  // As for pictures.

// Some elements along one index.
struct Run {
  std::byte* data;
  std::size_t stride;
};

struct Loop {
  std::size_t size;
  std::size_t from_stride;
  std::size_t to_stride;
};

// The innermost loop writes neighbours, and the next reads those of what was just read, so that a
// transposition uses each cache line whole.
std::vector<Loop> loops_for(const ArrayFormat& from, const ArrayFormat& to) {
  std::vector<Loop> sorted;
  for (std::size_t i = 0; i < to.dimensions.size(); ++i) {
    const Dimension& dimension = to.dimensions[i];
    if (dimension.size > 1)
      sorted.push_back({dimension.size, from.dimensions.at(i).stride, dimension.stride});
  }
  if (sorted.empty()) return {{1, 1, 1}};
  std::ranges::sort(sorted, {}, &Loop::to_stride);
  std::vector<Loop> loops{sorted.front()};
  for (const Loop& loop : std::span(sorted).subspan(1)) {
    Loop& last = loops.back();
    if (loop.from_stride == last.size * last.from_stride && loop.to_stride == last.size * last.to_stride) {
      last.size *= loop.size;
    } else {
      loops.push_back(loop);
    }
  }
  std::ranges::sort(loops.begin() + 1, loops.end(), {}, &Loop::from_stride);
  return loops;
}

template <typename Visit>
void for_each_run(const ArrayView& from, const ArrayView& to, const Visit& visit) {
  const std::vector<Loop> loops = loops_for(from.format, to.format);
  const Loop& inner = loops.front();
  const std::size_t lines = to.format.count() / inner.size;
  const std::size_t from_bytes = size_of(from.format.type);
  const std::size_t to_bytes = size_of(to.format.type);
  for (std::size_t start = 0; start < inner.size; start += kRun) {
    for (std::size_t line = 0; line < lines; ++line) {
      std::size_t from_at = start * inner.from_stride;
      std::size_t to_at = start * inner.to_stride;
      std::size_t rest = line;
      for (const Loop& loop : std::span(loops).subspan(1)) {
        from_at += rest % loop.size * loop.from_stride;
        to_at += rest % loop.size * loop.to_stride;
        rest /= loop.size;
      }
      visit(Run{from.data + from_at * from_bytes, inner.from_stride},
            Run{to.data + to_at * to_bytes, inner.to_stride}, std::min(kRun, inner.size - start));
    }
  }
}

void copy_bits(const ArrayView& from, const ArrayView& to) {
  with_number_type(to.format.type, [&]<typename T>(T /*type*/) {
    for_each_run(from, to, [](Run source, Run target, std::size_t count) {
      if (source.stride == 1 && target.stride == 1) {
        std::memcpy(target.data, source.data, count * sizeof(T));
        return;
      }
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(target.data + i * target.stride * sizeof(T), source.data + i * source.stride * sizeof(T),
                    sizeof(T));
      }
    });
  });
}

void load(Run run, NumberType type, std::span<double> values) {
  with_number_type(type, [&]<typename T>(T /*type*/) {
    const auto* numbers = reinterpret_cast<const T*>(run.data);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(numbers[i * run.stride]);
  });
}

void prepare_for_stages(std::span<double> values, bool are_integers, Losses& losses) {
  for (double& value : values) {
    if (std::abs(value) <= kLargestExactInteger) continue;
    if (std::isnan(value)) {
      ++losses.nans;
      value = 0;
    } else if (std::isinf(value)) {
      ++losses.infinities;
      value = std::copysign(kStandInForInfinity, value);
    } else if (are_integers && static_cast<float>(value) != value) {
      ++losses.wide_integers;
    }
  }
}

template <typename T>
void store_floats(std::span<const double> values, Run run, Losses& losses) {
  constexpr double kLargest = std::is_same_v<T, double> ? DBL_MAX : kLargestFinite<T>;
  auto* numbers = reinterpret_cast<T*>(run.data);
  for (std::size_t i = 0; i < values.size(); ++i) {
    double value = values[i];
    if (std::abs(value) > kLargest && std::isfinite(value)) {
      ++losses.clipped;
      value = std::copysign(kLargest, value);
    }
    numbers[i * run.stride] = static_cast<T>(value);
  }
}

template <typename T>
void store_integers(std::span<const double> values, Run run, const Conversion& how, Losses& losses) {
  using Limits = std::numeric_limits<T>;
  // Casts cut toward zero. For 64 bits, the ones below vanish in the rounding, as they should.
  constexpr double kBelow = static_cast<double>(Limits::min()) - 1;
  constexpr double kAbove = static_cast<double>(Limits::max()) + 1;
  constexpr double kUnderHalf = 0.49999999999999994;
  const bool to_nearest = how.rounding == Rounding::nearest;
  const double forgiven = how.is_computed ? 0x1p-22 : 0;  // Two to four steps of a float.
  auto* numbers = reinterpret_cast<T*>(run.data);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double bias = to_nearest ? kUnderHalf : std::min(1.0 / 32, std::abs(values[i]) * forgiven);
    const double value = values[i] + std::copysign(bias, values[i]);
    T& number = numbers[i * run.stride];
    if (value > kBelow && value < kAbove) {
      number = static_cast<T>(value);
    } else if (std::isnan(value)) {
      ++losses.nans;
      number = 0;
    } else {
      ++losses.clipped;
      number = value < 0 ? Limits::min() : Limits::max();
    }
  }
}

ArrayView laid_over(const Picture& picture, const ArrayFormat& volume) {
  return {ArrayFormat{volume.dimensions, number_type(picture.format.type)}.packed_as_picture(),
          picture.bytes.data()};
}

}  // namespace

Losses& Losses::operator+=(const Losses& other) {
  clipped += other.clipped;
  nans += other.nans;
  infinities += other.infinities;
  wide_integers += other.wide_integers;
  return *this;
}

void Losses::report(NumberType type, Warnings& warnings) const {
  if (clipped > 0)
    warnings.push_back(
        fmt::format("{} clipped to the range of {}", counted(clipped, "value"), name_of(type)));
  if (nans > 0) warnings.push_back(fmt::format("{} taken as 0", counted(nans, "NaN")));
  if (infinities > 0) {
    warnings.push_back(
        fmt::format("{} taken as {}", counted(infinities, "infinite value"), kStandInForInfinity));
  }
  if (wide_integers > 0) {
    warnings.push_back(fmt::format("{} beyond 2^24 rounded, since stages compute in float",
                                   counted(wide_integers, "integer")));
  }
}

void convert(const ArrayView& from, const ArrayView& to, const Conversion& how, Losses& losses) {
  const Scaling source = from.format.scaling;
  const Scaling target = to.format.scaling;
  if (from.format.type == to.format.type && source == target && !how.is_for_stages)
    return copy_bits(from, to);
  std::array<double, kRun> buffer{};
  for_each_run(from, to, [&](Run from_run, Run to_run, std::size_t count) {
    const std::span values = std::span(buffer).first(count);
    load(from_run, from.format.type, values);
    if (source != target) {
      for (double& value : values)
        value = (value * source.slope + source.intercept - target.intercept) / target.slope;
    }
    if (how.is_for_stages)
      prepare_for_stages(values, is_integer(from.format.type) && source == target, losses);
    with_number_type(to.format.type, [&]<typename T>(T /*type*/) {
      if constexpr (std::is_integral_v<T>) {
        store_integers<T>(values, to_run, how, losses);
      } else {
        store_floats<T>(values, to_run, losses);
      }
    });
  });
}

Array converted(const ArrayView& from, const ArrayFormat& to, HostPool& pool) {
  Array array = allocate_array(to, pool);
  Losses ignored;
  convert(from, array.view(), {}, ignored);
  return array;
}

Picture load_volume(const ArrayView& volume, HostPool& pool, Losses& losses) {
  Picture picture = allocate_picture({volume.format.volume_shape(), PixelType::float32}, pool);
  convert(volume, laid_over(picture, volume.format), {.is_for_stages = true}, losses);
  return picture;
}

void store_volume(const Picture& result, const ArrayView& volume, Rounding rounding, Losses& losses) {
  convert(laid_over(result, volume.format), volume, {.rounding = rounding, .is_computed = true}, losses);
}

}  // namespace pipeline
