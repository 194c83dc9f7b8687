#include "stages/denoise/network.h"

#include <algorithm>
#include <span>

#include "stages/core/operands.h"
#include "stages/denoise/cpu_convolution.h"
#include "stages/denoise/tensor_layout.h"

namespace pipeline {

namespace {

struct NetworkSize {
  std::array<int, Network::kLevels> widths;
  int lowest_blocks;
  int input_cells;
};

// In the order of Network::Profile.
constexpr std::array<NetworkSize, 3> kSizes{
    {{{32, 64, 128}, 3, 1}, {{64, 128, 192}, 4, 1}, {{64, 128, 128}, 2, 2 + Network::kNeighbours}}};

}  // namespace

Network::Network(Profile profile, const FindWeights& find)
    : widths_(kSizes.at(static_cast<std::size_t>(profile)).widths) {
  const NetworkSize& size = kSizes.at(static_cast<std::size_t>(profile));
  using enum Layer::Kind;
  using enum Layer::Finish;
  const auto layer = [&](const std::string& name, Layer added) {
    std::vector<int> shape{added.outputs, added.inputs, added.side(), added.side()};
    if (added.kind == up) std::swap(shape[0], shape[1]);
    added.halves = find(name + ".weight", shape);
    layers_.push_back(std::move(added));
  };
  const auto blocks = [&](const std::string& side, int level, int count) {
    const int width = widths_.at(level);
    for (int block = 0; block < count; ++block) {
      const std::string name = side + "." + std::to_string(level) + "." + std::to_string(block);
      layer(name + ".first", {same, relu, level, level, kSpare, width, width});
      layer(name + ".second", {same, add, level, kSpare, level, width, width});
    }
  };

  layer("head", {same, store, 0, kSpare, 0, size.input_cells * kCellChannels, widths_[0]});
  blocks("encoder", 0, 2);
  layer("down.0", {down, store, 0, 0, 1, widths_[0], widths_[1]});
  blocks("encoder", 1, 2);
  layer("down.1", {down, store, 1, 1, 2, widths_[1], widths_[2]});
  blocks("encoder", 2, size.lowest_blocks);
  layer("up.1", {up, add, 2, 2, 1, widths_[2], widths_[1]});
  blocks("decoder", 1, 2);
  layer("up.0", {up, add, 1, 1, 0, widths_[1], widths_[0]});
  blocks("decoder", 0, 2);
  layer("tail", {same, store, 0, 0, kSpare, widths_[0], kCellChannels});
}

int Network::halo() const {
  int cells = 0;
  for (const Layer& layer : layers_) {
    if (layer.kind == Layer::Kind::same) cells += 1;
    if (layer.kind == Layer::Kind::down) cells = ceil_div(cells, 2);
    if (layer.kind == Layer::Kind::up) cells *= 2;
  }
  return round_up(2 * cells, kAlignment);
}

std::array<std::size_t, Network::kSpare + 2> Network::buffer_offsets(std::size_t cells) const {
  std::array<std::size_t, kSpare + 2> offsets{};
  for (int buffer = 0; buffer <= kSpare; ++buffer) {
    const int level = buffer % kLevels;  // The top level needs the most of the spare one.
    const int width = buffer == kSpare ? std::max(widths_[0], layers_.front().inputs) : widths_.at(level);
    offsets.at(buffer + 1) = offsets.at(buffer) + (cells >> 2 * level) * width;
  }
  return offsets;
}

const std::vector<std::vector<float>>& Network::cpu_weights() const {
  std::call_once(cpu_once_, [&] {
    std::vector<std::vector<float>> all(layers_.size());
    std::ranges::transform(layers_, all.begin(), weight_panels);
    cpu_weights_ = std::move(all);
  });
  return cpu_weights_;
}

const std::shared_ptr<const std::vector<std::byte>>& Network::cuda_weights() const {
  std::call_once(cuda_once_, [&] {
    std::vector<std::byte> all;
    for (const Layer& layer : layers_) {
      const std::vector<std::uint16_t> packed = tensor_core_weights(layer);
      const auto bytes = std::as_bytes(std::span(packed));
      all.insert(all.end(), bytes.begin(), bytes.end());
    }
    cuda_weights_ = std::make_shared<const std::vector<std::byte>>(std::move(all));
  });
  return cuda_weights_;
}

}  // namespace pipeline
