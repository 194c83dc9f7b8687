#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "stages/core/lowering.h"
#include "stages/managed/color_kernel.h"

namespace pipeline {

// RGB and a channel that is left alone, or CMYK.
using Color = std::array<float, 4>;
// A library's own conversion, in place.
using ColorFunction = std::function<void(std::span<Color>)>;

// A conversion as steps that run on either device.
class ColorProgram {
 public:
  void add(const ColorStep& step, std::span<const float> table = {});
  void add_aces2(const aces2::Constants& constants, std::span<const float> hue_table);
  // Samples a function that treats each channel alone.
  void add_curves(const ColorFunction& function);
  // Samples any function over 0..1. `kind` is one of the three kinds of table.
  void add_lattice(ColorStep::Kind kind, int side, const ColorFunction& function, bool makes_inks = false);

  // On the host, for checks.
  void run(std::span<Color> colors) const;
  // The image has RGB or CMYK, and gets so many channels.
  void lower(Lowering& lowering, int channels) const;

 private:
  // What one pass can hold.
  struct Part {
    ColorKernel kernel;
    std::shared_ptr<std::vector<std::byte>> tables = std::make_shared<std::vector<std::byte>>();
  };

  std::vector<Part> parts_;
};

// A stage is lowered several times for each frame, and most frames have the colours of the one before.
template <typename Conversion>
class ConversionCache {
 public:
  std::shared_ptr<const Conversion> find(const std::string& source, const std::function<Conversion()>& make) {
    constexpr std::size_t kMost = 16;
    const std::scoped_lock lock(mutex_);
    if (const auto found = made_.find(source); found != made_.end()) return found->second;
    if (made_.size() == kMost) made_.clear();
    return made_.emplace(source, std::make_shared<const Conversion>(make())).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Conversion>> made_;
};

}  // namespace pipeline
