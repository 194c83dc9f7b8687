#pragma once

#include <cfloat>
#include <vector>

#include "stages/pca/components.h"
#include "stages/pca/patch_rows.h"

namespace pipeline::pca {

// A patch's voxels are the samples, and the channels their entries. The result has the noise as one channel
// more.
struct MppcaKernel {
  // The planes are the channels, the sums of what is removed from each, of the weights and of the variances.
  PatchRows rows;
  int channels = 0;
  ImageView source;
  ImageView sink;

  static int planes_for(int channels) { return 2 * channels + 2; }
  static bool is_measurement(std::size_t /*source*/) { return false; }
  void bind(const std::vector<Source>& sources) { source = sources[0].view; }

  PIPELINE_HD SampleSize size() const { return {rows.patch().product(), channels}; }
  PIPELINE_HD int lane_floats() const { return kResults + size().floats(); }
  PIPELINE_HD int parts() const { return rows.x.side; }

  PIPELINE_HD void load(Triple voxel) const {
    const float* from = voxel_in(source, rows.y.length, voxel);
    for (int c = 0; c < channels; ++c) rows.at(voxel)[c * rows.pitch()] = from[c];
  }

  template <typename V>
  PIPELINE_HD void fit(Triple start, LaneVector<V> memory) const {
    const SampleSize samples = size();
    Components<V> components(samples, memory.from(kResults));
    for (int index = 0; index < samples.count; ++index) {
      const float* from = voxel_of(start, index);
      components.sample(index).assign(channels, [&](int c) PIPELINE_INLINE {
        return c < channels ? load_lanes<V>(from + c * rows.pitch()) : V{};
      });
    }
    components.analyse();
    const V noise = noise_variance(components);
    const V weight = 1.0F / (1.0F + components.keep_noise(samples.noise_edge() * noise, V{}));
    const V unit = components.unit();
    memory.set(kWeight, weight);
    memory.set(kScale, weight * unit);
    memory.set(kVariance, weight * noise * unit * unit);
  }

  // One column of the patches.
  template <typename V>
  PIPELINE_HD void add(Triple start, LaneVector<V> memory, int part) const {
    const V lane_x =
        from_lanes<V>([&](int lane) PIPELINE_INLINE { return static_cast<float>(start.x + lane); });
    const auto result = [&](int which) PIPELINE_INLINE {
      return lane_x <= static_cast<float>(rows.x.last()) ? memory[which] : V{};
    };
    const V scale = result(kScale);
    const Components<V> components(size(), memory.from(kResults));
    for (int index = part; index < size().count; index += rows.x.side) {
      float* sums = voxel_of(start, index) + channels * rows.pitch();
      const auto add_to = [&](int plane, V value) PIPELINE_INLINE {
        const LaneVector<V> sum{sums + plane * rows.pitch()};
        sum.set(0, sum[0] + value);
      };
      for (int c = 0; c < channels; ++c) add_to(c, scale * components.sample(index)[c]);
      add_to(channels, result(kWeight));
      add_to(channels + 1, result(kVariance));
    }
  }

  PIPELINE_HD void store(Triple voxel, float* to) const {
    const auto plane = [&](int index) PIPELINE_INLINE { return rows.at(voxel)[index * rows.pitch()]; };
    const float share = 1 / plane(2 * channels);
    for (int c = 0; c < channels; ++c)
      to[c] = limited(plane(c) - share * plane(channels + c), FLT_MAX, false);
    to[channels] = limited(sqrtf(share * plane(2 * channels + 1)), FLT_MAX, false);
  }

 private:
  // What fit() leaves before its samples.
  static constexpr int kWeight = 0;
  static constexpr int kScale = 1;
  static constexpr int kVariance = 2;
  static constexpr int kResults = 3;

  PIPELINE_HD float* voxel_of(Triple start, int index) const {
    const Triple side = rows.patch();
    return rows.at(
        {start.x + index % side.x, start.y + index / side.x % side.y, start.z + index / (side.x * side.y)});
  }

  // The largest eigenvalues are set aside until the rest spread no wider than noise of their mean would.
  template <typename V>
  PIPELINE_HD V noise_variance(Components<V>& components) const {
    const SampleSize samples = size();
    const V least = components.least_variance();
    V sum = components.total_variance();
    V noise{};
    V is_open = splat<V>(1.0F);
    for (int rank = 0; rank < samples.rank() && most_of(is_open) > 0; ++rank) {
      const auto left = static_cast<float>(samples.rank() - rank);
      const V largest = components.variance(rank);
      noise = is_open > 0 ? greater(sum / left, V{}) : noise;
      is_open = largest - least > 4 * sqrtf(left / static_cast<float>(samples.count)) * noise ? is_open : V{};
      sum -= largest;
    }
    return noise;
  }
};

}  // namespace pipeline::pca
