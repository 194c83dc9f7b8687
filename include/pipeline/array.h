#pragma once

// Arrays with any strides, in host memory or on a CUDA device.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/image.h"

namespace pipeline {
inline namespace v1 {

struct ArrayLayout {
  // A letter for each index: Y and X, and any of Z, C (channels), T (time) and N (unrelated images).
  std::string axes = {};
  std::vector<std::int64_t> shape = {};
  // In samples, and they may be negative or 0. Without them the samples are packed, the last index fastest.
  std::vector<std::int64_t> strides = {};
  SampleType type = SampleType::uint8;
  SampleScale scale = SampleScale::picture;
  AlphaChannel alpha = AlphaChannel::none;
  std::optional<int> cuda_device = {};  // Otherwise the samples are in host memory.
};

// The caller's samples. They are only read.
struct InputArray {
  ArrayLayout layout;
  const void* data = nullptr;
};

// A result, packed, in the same memory as the input. Its axes are the input's, in their order, but a last C
// or a Z that the stages reduce to 1 goes, and one that they add comes.
struct OutputArray {
  ArrayLayout layout;
  void* data = nullptr;
  std::shared_ptr<void> owner;  // Keeps `data` alive, unless ArrayOptions::allocate gave it.
};

// Adds to a config's `images`, or replaces them: a path for each name. With an empty path, each run gives
// the image in ArrayOptions::images.
using NamedImages = std::map<std::string, std::string>;

struct ArrayOptions {
  // These four are as in ImageOptions.
  bool wants_image = true;
  std::vector<std::string> side_outputs = {};
  std::optional<SampleType> type = {};
  std::string name = {};

  // Each serves all frames, or has the input's N or T and so an image for each.
  std::map<std::string, InputArray> images = {};
  // Memory for a result. It is called on the caller's thread before any work: for each side output in the
  // order given, and then for the image.
  std::function<void*(const ArrayLayout&)> allocate = {};

  // For an input on a device: a cudaStream_t. The work follows what is in that stream, and what is put there
  // afterwards follows the work.
  void* stream = nullptr;
  bool waits_for_device = false;  // Otherwise the call returns once the work is queued.
};

struct ArrayResult {
  OutputArray image;                                // Empty unless it was wanted.
  std::map<std::string, OutputArray> side_outputs;  // Always float32.
  std::vector<std::string> warnings;
};

}  // namespace v1
}  // namespace pipeline
