#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>

#include "runner/chain/findings.h"
#include "runner/formats/hyperstack.h"

namespace pipeline {

// How many frames an array has along each axis.
struct FrameGrid {
  std::size_t positions = 1;
  std::size_t times = 1;
  std::size_t slices = 1;
  bool is_planewise = false;  // Each slice is a frame. Otherwise each volume is, and `slices` is 1.

  std::size_t count() const { return positions * times * slices; }
  // The part of an array that this frame fills.
  ArrayView part_of(const ArrayView& whole, const FramePlace& place) const;
};

// A file of volumes or a matrix, shared by its frames. A hyperstack is read a frame at a time, and any other
// whole and once. Thread-safe.
class ArrayInput {
 public:
  // With `joins_series`, a 4-D file is one volume with a channel for each of its own. Throws IoError.
  ArrayInput(std::unique_ptr<ArrayReader> reader, HostPool& pool, bool takes_volumes, bool joins_series);

  const ArrayFormat& format() const { return format_; }
  const FrameGrid& grid() const { return grid_; }
  bool is_read_in_parts() const { return stack_ != nullptr; }
  bool joins_series() const { return joins_series_; }
  std::shared_ptr<const ArrayHeader> header() const { return reader_->header; }
  FrameDescription description() const;
  Contents contents();  // Complete once the numbers are read.

  // The first call reads the file, and others wait for it.
  ArrayView numbers();
  // As floats, for the stages.
  Picture load_frame(const FramePlace& place);
  // Of a file that is read in parts.
  void copy_frame(const FramePlace& place, const ArrayView& to, const Conversion& how, Losses& losses);

  // The numbers are freed after so many calls to load_frame() and release().
  void expect_uses(std::size_t uses) { uses_left_ = uses; }
  void release();

  // What the stages found in the frames that went into a projection.
  void add_findings(Findings findings);
  Findings findings();
  // Those of reading the file and of loading its frames.
  void add_warnings(Warnings& warnings);

 private:
  std::unique_ptr<ArrayReader> reader_;
  HyperstackReader* stack_ = nullptr;
  HostPool& pool_;
  bool joins_series_;
  ArrayFormat format_;
  FrameGrid grid_;

  std::mutex mutex_;
  std::size_t uses_left_ = SIZE_MAX;
  std::optional<Array> array_;
  std::exception_ptr failure_;  // A reader cannot be asked twice.
  Losses losses_;
  Findings findings_;
};

}  // namespace pipeline
