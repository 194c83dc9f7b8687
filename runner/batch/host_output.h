#pragma once

#include <optional>
#include <string>

#include "runner/batch/array_input.h"
#include "runner/formats/array_io.h"
#include "runner/frame/conversion.h"

namespace pipeline {

// A plan's result, or else the frame as the input stores it.
struct FrameValues {
  const Picture* result = nullptr;
  ArrayInput* input = nullptr;
  FrameGrid grid;
  FramePlace place;
};

// An output whose type and order the host gives it: one that is an array, comes from one, or is a side
// output.
class HostOutput {
 public:
  // `values` has the result's indices, and the type and scaling that it should keep if it can. `header` is
  // the input's, if that is an array. Throws IoError when the output's format cannot hold the result.
  HostOutput(const ArrayFormat& values, std::shared_ptr<const ArrayHeader> header, bool is_computed,
             const WriteOptions& options, Rounding rounding);

  const ArrayFormat& format() const { return array_.format; }
  std::size_t working_bytes() const { return unscaled_ ? unscaled_->format.bytes() : 0; }
  bool is_picture() const { return picture_.has_value(); }
  std::string description() const { return picture_ ? describe(*picture_) : describe(array_.format); }

  // Either the whole input, which no stage has touched, or each frame in turn.
  void store_input(const ArrayView& input, HostPool& pool);
  void store_frame(const FrameValues& frame, HostPool& pool);
  // In place of those, for an output that is written frame by frame. It may run beside anything.
  Array converted_frame(const FrameValues& frame, Losses& losses, HostPool& pool) const;
  void add_losses(const Losses& losses) { losses_ += losses; }
  // For a 4-D file whose volumes went through the stages as channels. Call it after finish().
  void take_channels_for_time();
  void finish(HostPool& pool);
  void report_losses(Warnings& warnings) const;

  const Array& array() const { return array_; }
  Picture take_picture() { return {*picture_, Encoding::pixels, std::move(array_.bytes)}; }

 private:
  ArrayView room(HostPool& pool);
  void fill(const ArrayView& part, const FrameValues& frame, Losses& losses) const;

  std::vector<Axis> axes_;  // Of the values that come.
  Array array_;
  // For scaled integers: the values wait here until all are known, since they decide the scaling.
  std::optional<Array> unscaled_;
  std::optional<ImageFormat> picture_;
  Rounding rounding_;
  Losses losses_;
};

}  // namespace pipeline
