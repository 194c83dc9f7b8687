#pragma once

#include <mex.h>

#include <string>
#include <vector>

#include "pipeline/pipeline.h"

// Between MATLAB's arrays, whose first index runs fastest, and the library's images, whose x does.
namespace pipeline::mex {

[[noreturn]] inline void reject(const std::string& message) { throw Error(Error::Kind::usage, message); }

// Real and full; logical values count.
bool holds_plain_numbers(const mxArray* array);
std::vector<double> numbers_in(const mxArray* array);

// The library has no 64-bit integers, so they travel as 32-bit ones if `are_small`, and else as doubles.
SampleType sample_type_for(mxClassID matlab_class, bool are_small);
mxClassID class_for(SampleType type);

// An argument, as the volumes that are filtered one by one.
class InputArray {
 public:
  // Unless `is_volume`, the third index is the channel. Throws Error.
  InputArray(const mxArray* array, bool is_volume);

  const ImageLayout& layout() const { return layout_; }
  std::size_t volumes() const { return volumes_; }
  std::vector<std::byte> samples(std::size_t volume) const;

  // An array for the results of all volumes. A side output's channels are a last index.
  mxArray* make_result(const ImageLayout& result, mxClassID matlab_class, bool is_side_output) const;
  void store(const Image& result, std::size_t volume, bool is_side_output, mxArray* into) const;

 private:
  const mxArray* array_;
  bool is_volume_;
  ImageLayout layout_;
  std::vector<mwSize> series_;  // The sizes past the third.
  std::size_t volumes_ = 1;
};

}  // namespace pipeline::mex
