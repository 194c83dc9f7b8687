#pragma once

#include <optional>
#include <string>

#include "runner/formats/array_io.h"
#include "runner/frame/conversion.h"

namespace pipeline {

// An output whose type and order the host gives it: one that is an array, comes from one, or is a side
// output.
class HostOutput {
 public:
  // `values` has the result's indices, and the type and scaling that it should keep if it can. `header` is
  // the input's, if that is an array. Throws IoError when the output's format cannot hold the result.
  HostOutput(const ArrayFormat& values, std::shared_ptr<const ArrayHeader> header, bool is_computed,
             const WriteOptions& options, Rounding rounding);

  const ArrayFormat& format() const { return array_.format; }
  bool is_picture() const { return picture_.has_value(); }
  std::string description() const { return picture_ ? describe(*picture_) : describe(array_.format); }

  // Either the whole input, which no stage has touched, or each volume's result in turn.
  void store_input(const ArrayView& input, HostPool& pool);
  void store_result(const Picture& result, std::size_t volume, HostPool& pool);
  void report_losses(Warnings& warnings) const;

  const Array& array() const { return array_; }
  Picture take_picture() { return {*picture_, Encoding::pixels, std::move(array_.bytes)}; }

 private:
  ArrayView room(HostPool& pool);

  std::vector<Axis> axes_;  // Of the values that come.
  Array array_;
  std::optional<ImageFormat> picture_;
  Rounding rounding_;
  Losses losses_;
};

}  // namespace pipeline
