#pragma once

#include <exception>
#include <memory>
#include <mutex>

#include "runner/formats/array_io.h"
#include "runner/frame/conversion.h"

namespace pipeline {

// A file of volumes or a matrix. It is read whole, once, and shared by its frames. Thread-safe.
class ArrayInput {
 public:
  // The numbers are freed after `uses` calls to load_volume() and release().
  ArrayInput(std::unique_ptr<ArrayReader> reader, HostPool& pool, std::size_t uses)
      : reader_(std::move(reader)), pool_(pool), contents_(reader_->contents()), uses_left_(uses) {}

  const ArrayFormat& format() const { return reader_->format; }
  std::shared_ptr<const ArrayHeader> header() const { return reader_->header; }
  FrameDescription description() const { return reader_->description(); }
  const Contents& contents() const { return contents_; }

  // The first call reads the file, and others wait for it.
  ArrayView numbers();
  // As floats, for the stages.
  Picture load_volume(std::size_t index);
  void release();

  // Those of reading the file and of loading its volumes.
  void add_warnings(Warnings& warnings);

 private:
  std::unique_ptr<ArrayReader> reader_;
  HostPool& pool_;
  Contents contents_;

  std::mutex mutex_;
  std::size_t uses_left_;
  std::optional<Array> array_;
  std::exception_ptr failure_;  // A reader cannot be asked twice.
  Losses losses_;
};

}  // namespace pipeline
