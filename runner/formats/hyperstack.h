#pragma once

// TIFF stacks whose pages run through channels, z, time and positions. They are read and written in parts.

#include <functional>

#include "runner/formats/array_io.h"
#include "runner/frame/array_parts.h"
#include "runner/frame/conversion.h"

namespace pipeline {

class HyperstackReader : public ArrayReader {
 public:
  // False for one volume that is read whole.
  virtual bool is_read_in_parts() const = 0;
  virtual std::size_t times() const = 0;
  // Empty unless its pages run through channels.
  virtual Channels channels() const = 0;
  // Converts one slice into `to`, which has the axes y, x and channel. Thread-safe.
  virtual void read_slice(const FramePlace& place, const ArrayView& to, const Conversion& how, Losses& losses,
                          HostPool& pool) = 0;
};

// Takes a stack's slices in any order. The same order gives the same bytes. Every failure throws IoError.
class HyperstackWriter {
 public:
  virtual ~HyperstackWriter() = default;

  // Compresses the slices of `part`, the first of which lies at `place`, and may run beside anything. What it
  // returns writes them; call those one at a time.
  virtual std::function<void()> encode(const FramePlace& place, const ArrayView& part, HostPool& pool) = 0;
  virtual void finish(Warnings& warnings) = 0;
};

struct HyperstackOutput {
  std::filesystem::path path;
  ArrayFormat format;  // From array_storage_for().
  const ArrayHeader* source = nullptr;
  WriteOptions options;
  bool is_named_ome = false;
};

std::unique_ptr<HyperstackWriter> create_hyperstack(const HyperstackOutput& output);

// If so, the two have their indices in the same order.
bool is_hyperstack_beside_numpy(const ArrayHeader* header, const ArrayHeader* other);

}  // namespace pipeline
