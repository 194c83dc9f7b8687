#pragma once

#include <cstddef>

#include "runner/base/io_error.h"
#include "runner/frame/array.h"

// Between stored numbers and the floats that stages work in, with no scaling to 0..1.
namespace pipeline {

// What a conversion could not carry over.
struct Losses {
  std::size_t clipped = 0;
  std::size_t nans = 0;           // Those that became 0.
  std::size_t infinities = 0;     // Those that became 65504.
  std::size_t wide_integers = 0;  // Those that a float rounds.

  Losses& operator+=(const Losses& other);
  // `type` is what the numbers became.
  void report(NumberType type, Warnings& warnings) const;
};

struct Conversion {
  Rounding rounding = Rounding::nearest;
  // The source is a stage's result, so truncation forgives the last bits of a float.
  bool is_computed = false;
  // The target goes to the stages, which take no NaN or infinity.
  bool is_for_stages = false;
};

// Copies each value to the same index of `to`, which has the same sizes but any strides, type and scaling.
// With the same type and scaling, the bits are kept. Adds to `losses`.
void convert(const ArrayView& from, const ArrayView& to, const Conversion& how, Losses& losses);

// A copy of `from` in the format `to`.
Array converted(const ArrayView& from, const ArrayFormat& to, HostPool& pool);

// A plan's input: the values of one volume, as float.
Picture load_volume(const ArrayView& volume, HostPool& pool, Losses& losses);

// Rounds and clips a plan's output into `volume`, which has its shape.
void store_volume(const Picture& result, const ArrayView& volume, Rounding rounding, Losses& losses);

}  // namespace pipeline
