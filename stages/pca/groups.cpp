#include "stages/pca/groups.h"

#include <algorithm>
#include <array>

#include "stages/noise/estimate.h"
#include "stages/pca/floor_kernel.h"
#include "stages/pca/operation.h"

namespace pipeline {
namespace {

using pca::FloorKernel;
using pca::GroupsKernel;
using pca::PatchAxis;

// Its sources are a volume and the deviation of its noise, and its result is a VolumeNoise.
class FloorTest final : public Operation {
 public:
  explicit FloorTest(Shape volume) : volume_(volume) {}

  Shape output_shape() const override { return {1, 1, 2}; }
  RowRange rows_read(std::size_t source, RowRange /*rows*/) const override {
    return {0, source == 0 ? volume_.rows() : 1};
  }
  bool is_volumetric() const override { return true; }

  void run_plain(const Operands& operands, CpuContext& /*context*/) const override {
    const FloorKernel kernel = kernel_for(operands);
    std::array<int, FloorKernel::kBins> histogram{};
    for (int box = 0; box < kernel.boxes.product(); ++box) ++histogram.at(kernel.bin_of(box));
    kernel.decide(histogram.data());
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  FloorKernel kernel_for(const Operands& operands) const {
    const auto boxes = [](int length) { return std::clamp(length / FloorKernel::kSide, 1, 20); };
    return {operands.sources[0].view,
            volume_,
            operands.sources[1].view.row<float>(0),
            reinterpret_cast<pca::VolumeNoise*>(operands.sink.view.data),
            {boxes(volume_.width), boxes(volume_.height), boxes(volume_.depth)}};
  }

  Shape volume_;
};

std::shared_ptr<const Operation> make_groups(Shape shape, int colours, int reach, float strength) {
  constexpr int kSide = 3;
  constexpr int kGroupSize = 64;
  GroupsKernel kernel{.colours = colours, .strength = strength};
  pca::PatchRows& rows = kernel.rows;
  // A patch in a corner has the fewest candidates. In a thin volume, the other axes make up for that.
  do {
    const auto axis = [&](int length, int step) {
      const int side = std::min(kSide, length);
      return PatchAxis{length, side, std::min(step, side), std::min(reach, length - side)};
    };
    rows = {axis(shape.width, 1), axis(shape.height, kSide), axis(shape.depth, kSide),
            GroupsKernel::kPlanes * colours};
    kernel.group = std::min((rows.x.reach + 1) * (rows.y.reach + 1) * (rows.z.reach + 1), kGroupSize);
  } while (kernel.group < kGroupSize && ++reach < 8);
  return std::make_shared<pca::PatchOperation<GroupsKernel>>(shape, kernel);
}

}  // namespace

void lower_volume_denoise(Lowering& lowering, float strength, bool is_thorough) {
  const Shape shape = lowering.format().shape;
  const int colours = lowering.colours();
  lowering.weighted_by_alpha([&] {
    const Lowering::Held deviation = measure_noise(lowering, NoiseModel::either);
    const Lowering::Held volume = lowering.hold();
    std::vector others{lowering.compute(std::make_shared<FloorTest>(shape), {volume, deviation})};
    if (is_thorough)
      others.push_back(lowering.compute(make_groups(shape, colours, 3, 1), {volume, others[0]}));
    lowering.apply(make_groups(shape, colours, is_thorough ? 5 : 3, strength), others);
  });
}

}  // namespace pipeline
