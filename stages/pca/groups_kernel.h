#pragma once

#include <cfloat>
#include <vector>

#include "stages/pca/components.h"
#include "stages/pca/patch_rows.h"

namespace pipeline::pca {

// What is known of a volume's noise.
struct VolumeNoise {
  float deviation = 0;
  float is_rician = 0;
};

// The amplitude whose Rician samples have this mean, both in units of the noise. The fit is good to 0.001.
// Close to the floor the answer is mostly error, so it is pulled to 0.
PIPELINE_HD float rician_amplitude(float mean) {
  constexpr float kFloor = 1.5707963F;  // The squared mean of noise alone.
  if (mean > 1e4F) return mean;
  const float above = greater(mean * magnitude(mean) - kFloor, 0.0F);
  const float bend = above * (0.4787F + 0.06423F * above / (1 + 0.03871F * above));
  return sqrtf((above + (kFloor - 1) * bend / (1 + bend)) * above * above / (above * above + 0.04F));
}

// Non-local principal component analysis (after Manjon, Coupe and Buades, 2015). Each patch and those most
// like it are the samples. A patch may be in many groups, so what they remove is added up as whole numbers.
struct GroupsKernel {
  // Each channel has these planes. The last two hold integers, and `kUses` counts at a patch's first voxel.
  enum Plane : std::uint8_t { kNoisy, kPilot, kRemoved, kUses, kPlanes };
  static constexpr float kSteps = 512;  // Of a sum, for one deviation of the noise.

  PatchRows rows;
  int group = 1;
  int colours = 1;
  float strength = 1;
  ImageView source;
  const VolumeNoise* noise = nullptr;
  ImageView pilot;  // What patches are compared on. Without one, the source, a little blurred.
  ImageView sink;

  static bool is_measurement(std::size_t source) { return source == 1; }
  void bind(const std::vector<Source>& sources) {
    source = sources[0].view;
    noise = reinterpret_cast<const VolumeNoise*>(sources[1].view.data);
    if (sources.size() > 2) pilot = sources[2].view;
  }

  PIPELINE_HD SampleSize size() const { return {group, rows.patch().product()}; }
  PIPELINE_HD Triple window() const {
    return {2 * rows.x.reach + 1, 2 * rows.y.reach + 1, 2 * rows.z.reach + 1};
  }
  PIPELINE_HD int lane_floats() const { return window().product() + group + size().floats(); }
  PIPELINE_HD static int parts() { return 0; }
  template <typename V>
  PIPELINE_HD void add(Triple /*start*/, LaneVector<V> /*memory*/, int /*part*/) const {}

  // In units of the noise.
  PIPELINE_HD void load(Triple voxel) const {
    const float scale = noise->deviation > 1e-30F ? 1 / noise->deviation : 0;
    const auto scaled = [&](float value) PIPELINE_INLINE { return limited(scale * value, 1e15F, false); };
    for (int c = 0; c < colours; ++c) {
      *plane(c, kNoisy, voxel) = scaled(voxel_in(source, rows.y.length, voxel)[c]);
      *plane(c, kPilot, voxel) =
          scaled(pilot.data != nullptr ? voxel_in(pilot, rows.y.length, voxel)[c] : blurred(voxel, c));
    }
  }

  template <typename V>
  PIPELINE_HD void fit(Triple start, LaneVector<V> memory) const {
    const LaneVector<V> members = memory.from(window().product());
    const int lanes = lesser(kLanesOf<V>, rows.x.last() + 1 - start.x);
    const SampleSize samples = size();
    for (int c = 0; c < colours; ++c) {
      measure_distances(plane(c, kPilot, start), start, memory);
      choose_nearest(memory, members, lanes);
      Components<V> components(samples, members.from(group));
      // Calls visit(sample's entry, voxel's offset) for each voxel of each member.
      const auto for_each_entry = [&](const auto& visit) PIPELINE_INLINE {
        for (int index = 0; index < group; ++index) {
          for (int lane = 0; lane < lanes; ++lane) {
            const std::ptrdiff_t first =
                lane + rows.offset(shift_of(static_cast<int>(members.at(index, lane))));
            for_each_voxel([&](int i, std::ptrdiff_t offset) PIPELINE_INLINE {
              visit(components.sample(index).at(i, lane), first + offset, i);
            });
          }
        }
      };
      const float* noisy = plane(c, kNoisy, start);
      for (int index = 0; index < group && lanes < kLanesOf<V>; ++index)
        components.sample(index).assign(samples.length, [](int /*i*/) PIPELINE_INLINE { return V{}; });
      for_each_entry([&](float& entry, std::ptrdiff_t offset, int /*i*/)
                         PIPELINE_INLINE { entry = noisy[offset]; });

      components.analyse();
      const V unit = components.unit();
      const V variance = 1.0F / greater(unit * unit, splat<V>(1e-20F));
      components.keep_noise(samples.noise_edge() * variance, variance);

      for (int index = 0; index < group; ++index) {
        const LaneVector<V> sample = components.sample(index);
        sample.assign(samples.length, [&](int i) PIPELINE_INLINE {
          constexpr float kRounder = 12582912;  // Leaves a whole number in the lowest bits.
          const V steps = kSteps * clamped(unit * sample[i], -64.0F, 64.0F) + kRounder;
          return same_bits<V>(same_bits<IntOf<V>>(steps) - same_bits<int>(kRounder));
        });
      }
      float* removed = plane(c, kRemoved, start);
      float* uses = plane(c, kUses, start);
      for_each_entry([&](const float& entry, std::ptrdiff_t offset, int i) PIPELINE_INLINE {
        add_whole(removed + offset, same_bits<int>(entry));
        if (i == 0) add_whole(uses + offset, 1);
      });
    }
  }

  PIPELINE_HD void store(Triple voxel, float* to) const {
    const float* from = voxel_in(source, rows.y.length, voxel);
    const float deviation = noise->deviation;
    for (int c = 0; c < source.format.shape.channels; ++c) {
      to[c] = limited(from[c], FLT_MAX, false);
      if (c >= colours || !(deviation > 1e-30F)) continue;
      const float removed = static_cast<float>(same_bits<int>(*plane(c, kRemoved, voxel))) /
                            (kSteps * static_cast<float>(uses_of(voxel, c)));
      float result = from[c] - deviation * removed;
      if (noise->is_rician > 0) result = deviation * rician_amplitude(result / deviation);
      to[c] = limited(from[c] + strength * (result - from[c]), FLT_MAX, false);
    }
  }

 private:
  PIPELINE_HD float* plane(int channel, Plane which, Triple voxel) const {
    return rows.at(voxel) + (channel * kPlanes + which) * rows.pitch();
  }

  PIPELINE_HD static void add_whole(float* sum, int value) {
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<int*>(sum), value);
#else
    *sum = same_bits<float>(same_bits<int>(*sum) + value);
#endif
  }

  // A Gaussian of 0.6 voxels.
  PIPELINE_HD float blurred(Triple voxel, int channel) const {
    const auto weight = [](int step) PIPELINE_INLINE { return step == 0 ? 4.0F / 6 : 1.0F / 6; };
    float sum = 0;
    for (int i = 0; i < 27; ++i) {
      const Triple by{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1};
      const Triple at{clamped(voxel.x + by.x, 0, rows.x.length - 1),
                      clamped(voxel.y + by.y, 0, rows.y.length - 1),
                      clamped(voxel.z + by.z, 0, rows.z.length - 1)};
      sum += weight(by.x) * weight(by.y) * weight(by.z) * voxel_in(source, rows.y.length, at)[channel];
    }
    return sum;
  }

  PIPELINE_HD Triple shift_of(int candidate) const {
    const Triple side = window();
    return {candidate % side.x - rows.x.reach, candidate / side.x % side.y - rows.y.reach,
            candidate / (side.x * side.y) - rows.z.reach};
  }

  template <typename Visit>
  PIPELINE_HD void for_each_voxel(const Visit& visit) const {
    int index = 0;
    for (int z = 0; z < rows.z.side; ++z) {
      for (int y = 0; y < rows.y.side; ++y) {
        const std::ptrdiff_t row = rows.offset({0, y, z});
        PIPELINE_UNROLL
        for (int x = 0; x < 3; ++x) {
          if (x < rows.x.side) visit(index++, row + x);
        }
      }
    }
  }

  // The patch itself is the nearest of all, and one that leaves the volume is infinitely far.
  template <typename V>
  PIPELINE_HD void measure_distances(const float* own, Triple start, LaneVector<V> distances) const {
    const V lane_x =
        from_lanes<V>([&](int lane) PIPELINE_INLINE { return static_cast<float>(start.x + lane); });
    const int candidates = window().product();
    for (int candidate = 0; candidate < candidates; ++candidate) {
      const Triple by = shift_of(candidate);
      V sum = splat<V>(INFINITY);
      if (start.y + by.y >= 0 && start.y + by.y <= rows.y.last() && start.z + by.z >= 0 &&
          start.z + by.z <= rows.z.last()) {
        const float* other = own + rows.offset(by);
        const V x = lane_x + static_cast<float>(by.x);
        sum = clamped(x, 0.0F, static_cast<float>(rows.x.last())) == x ? splat<V>(1e-3F) : sum;
        for_each_voxel([&](int /*i*/, std::ptrdiff_t offset) PIPELINE_INLINE {
          sum += rounded_square(load_lanes<V>(own + offset) - load_lanes<V>(other + offset));
        });
      }
      distances.set(candidate, candidate == candidates / 2 ? V{} : sum);
    }
  }

  // Finds the distance of the last member bit by bit. Of those that are as far, the first ones join.
  template <typename V>
  PIPELINE_HD void choose_nearest(LaneVector<V> distances, LaneVector<V> members, int lanes) const {
    const int candidates = window().product();
    V farthest{};
    V nearer{};
    PIPELINE_NO_UNROLL
    for (int bit = 1 << 30; bit > 0; bit /= 2) {
      const IntOf<V> trial = same_bits<IntOf<V>>(farthest) + bit;
      IntOf<V> count{};
      for (int candidate = 0; candidate < candidates; ++candidate)
        count = same_bits<IntOf<V>>(distances[candidate]) < trial ? count + 1 : count;
      farthest = count < group ? same_bits<V>(trial) : farthest;
      nearer = count < group ? convert<V>(count) : nearer;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      const float limit = lane_of(farthest, lane);
      int ties = group - static_cast<int>(lane_of(nearer, lane));
      for (int candidate = 0, found = 0; found < group; ++candidate) {
        const float distance = distances.at(candidate, lane);
        members.at(found, lane) = static_cast<float>(candidate);
        found += distance < limit || (distance == limit && ties-- > 0) ? 1 : 0;
      }
    }
  }

  PIPELINE_HD int uses_of(Triple voxel, int channel) const {
    int uses = 0;
    for (int z = greater(voxel.z - rows.z.side + 1, 0); z <= voxel.z; ++z) {
      for (int y = greater(voxel.y - rows.y.side + 1, 0); y <= voxel.y; ++y) {
        for (int x = 0; x < rows.x.side; ++x)
          uses += same_bits<int>(*plane(channel, kUses, {voxel.x - x, y, z}));
      }
    }
    return uses;
  }
};

}  // namespace pipeline::pca
