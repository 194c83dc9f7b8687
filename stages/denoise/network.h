#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "stages/denoise/layer.h"

namespace pipeline {

// A U-Net of residual blocks on three levels; training/network.py is its twin. It works on cells of 2x2
// pixels. Buffers 0 to 2 hold the levels' features, and kSpare all else: the input and the output too.
class Network {
 public:
  enum class Profile : std::uint8_t {
    fast,
    quality,
    frames,  // Corrects what one of the others made of a frame, from its neighbours.
  };

  static constexpr int kLevels = 3;
  static constexpr int kSpare = kLevels;
  static constexpr int kCellChannels = 16;
  static constexpr int kNeighbours = 4;            // Two frames before and two after.
  static constexpr int kAlignment = 1 << kLevels;  // The pixels along a cell of the lowest level.

  // Gives the weights of this name and shape, or throws.
  using FindWeights =
      std::function<std::vector<std::uint16_t>(const std::string& name, const std::vector<int>& shape)>;

  Network(Profile profile, const FindWeights& find);

  const std::vector<Layer>& layers() const { return layers_; }
  int input_cells() const { return layers_.front().inputs / kCellChannels; }

  // How far from a tile's edge its results differ from those of the whole, in pixels. It is aligned.
  int halo() const;

  // Where each buffer starts, and last where they end, in samples, for this many cells.
  std::array<std::size_t, kSpare + 2> buffer_offsets(std::size_t cells) const;

  // Each form is made when it is first needed. The layers lie one after another.
  const std::vector<std::vector<float>>& cpu_weights() const;
  const std::shared_ptr<const std::vector<std::byte>>& cuda_weights() const;

 private:
  std::array<int, kLevels> widths_;
  std::vector<Layer> layers_;

  mutable std::once_flag cpu_once_;
  mutable std::once_flag cuda_once_;
  mutable std::vector<std::vector<float>> cpu_weights_;
  mutable std::shared_ptr<const std::vector<std::byte>> cuda_weights_;
};

}  // namespace pipeline
