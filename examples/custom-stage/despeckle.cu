// A stage that removes hot and dead pixels: no sample may stand out from all of its neighbours by more than
// `margin`. One function has the arithmetic; the CUDA kernel and its CPU twin both call it.

#include <pipeline/plugin.h>

#include <cmath>

namespace {

using pipeline::plugin::Work;

struct Settings {
  double margin = 0;
  int radius = 1;
};

PIPELINE_HOST_DEVICE float despeckled(const Work& work, std::size_t index, Settings settings) {
  const auto [x, y, z, channel] = work.position(index);
  float lowest = INFINITY;
  float highest = -INFINITY;
  for (int j = -settings.radius; j <= settings.radius; ++j) {
    for (int i = -settings.radius; i <= settings.radius; ++i) {
      if (i == 0 && j == 0) continue;
      const float neighbour = work.at(x + i, y + j, z, channel);
      lowest = fminf(lowest, neighbour);
      highest = fmaxf(highest, neighbour);
    }
  }
  const auto margin = static_cast<float>(settings.margin);
  return fminf(fmaxf(work.at(x, y, z, channel), lowest - margin), highest + margin);
}

#ifdef __CUDACC__
__global__ void despeckle_kernel(Work work, Settings settings) {
  const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < work.size()) work.output[index] = despeckled(work, index, settings);
}
#endif

class Despeckle final : public pipeline::plugin::Filter {
 public:
  void declare(pipeline::plugin::Parameters& parameters) override {
    parameters.intensity("margin", settings_.margin, 0, INFINITY, "How far a sample may stand out.");
    parameters.integer("radius", settings_.radius, 1, 8, "How far its neighbours reach, in pixels.");
  }

  int reach() const override { return settings_.radius; }

  void run_cpu(const Work& work) const override {
    for (std::size_t i = 0; i < work.size(); ++i) work.output[i] = despeckled(work, i, settings_);
  }

#ifdef __CUDACC__
  int run_cuda(const Work& work, cudaStream_t stream) const override {
    constexpr unsigned kThreads = 256;
    const auto blocks = static_cast<unsigned>((work.size() + kThreads - 1) / kThreads);
    despeckle_kernel<<<blocks, kThreads, 0, stream>>>(work, settings_);
    return cudaGetLastError();
  }
#endif

 private:
  Settings settings_;
};

}  // namespace

PIPELINE_PLUGIN(catalog) { catalog.add<Despeckle>("despeckle", "Removes hot and dead pixels."); }
