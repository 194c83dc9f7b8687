#pragma once

#include <cfloat>

#include "stages/rank/network.h"
#include "stages/volume/slab.h"

namespace pipeline {

// Reduces each voxel's window, a channel at a time.
struct VolumeFilter {
  enum class Kind : std::uint8_t { weighted, sum, mean, minimum, maximum, median };

  Kind kind = Kind::sum;
  VolumeWindow window;
  const float* table = nullptr;  // For `weighted`, in the order of the window.
  float total = 0;
  float least_total = 0;  // A sum of weights below this counts as 0.
  int kept_channel = -1;
  VolumeWindow summed;    // For `mean`: all that its input's sums and its own cover.
  int only_channel = -1;  // Otherwise all.

  Border padding() const { return window.border; }
  int output_channels(const Shape& input) const { return only_channel < 0 ? input.channels : 1; }
  int runs(const Shape& input) const { return output_channels(input); }
  PIPELINE_HD static int entries() { return 0; }

  template <typename V, typename Block>
  PIPELINE_HD void run(const Slab& slab, const Voxel& at, LaneMemory /*memory*/) const {
    if constexpr (kLanesOf<V> > 1) {
      const auto is_cut = [&](int x) PIPELINE_INLINE {
        return slab.places(window.x, x, slab.input.width).count() < window.x.size;
      };
      if (is_cut(at.x) || is_cut(at.x + kLanesOf<V> - 1)) {
        for (Voxel lane = at; lane.x < lesser(at.x + kLanesOf<V>, slab.output.width); ++lane.x)
          slab.store(lane, reduce<float>(slab, lane));
        return;
      }
    }
    slab.store(at, reduce<V>(slab, at));
  }

 private:
  template <typename V>
  PIPELINE_HD V reduce(const Slab& slab, const Voxel& at) const {
    const float* corner = slab.corner({at.x, at.y, at.z, only_channel < 0 ? at.channel : only_channel});
    const auto read = [&](int i, int j, int k) PIPELINE_INLINE {
      return load_lanes<V>(corner + k * slab.slice_pitch() + j * slab.pitch + i);
    };
    const Places across = slab.places(window.x, at.x, slab.input.width);
    const Places down = slab.places(window.y, at.y, slab.input.height);
    const Places deep = slab.places(window.z, at.z, slab.input.depth);
    const auto each_place = [&](const auto& body) PIPELINE_INLINE {
      for (int k = deep.first; k < deep.end; ++k) {
        for (int j = down.first; j < down.end; ++j) {
          PIPELINE_NO_UNROLL
          for (int i = across.first; i < across.end; ++i) body(i, j, k);
        }
      }
    };
    const auto each_value = [&](const auto& take) PIPELINE_INLINE {
      each_place([&](int i, int j, int k) PIPELINE_INLINE { take(read(i, j, k)); });
    };

    if (kind == Kind::median) {
      if (across.count() != 3 || down.count() != 3 || deep.count() != 3) return select_middle<V>(each_value);
      const auto one = [&](int n) PIPELINE_INLINE {
        return Sorted<V, 1>{{read(across.first + n % 3, down.first + n / 3 % 3, deep.first + n / 9)}};
      };
      return middle_of(merge_all<16>(one), merge_all<11, 16>(one));
    }
    if (kind == Kind::minimum || kind == Kind::maximum) {
      const float sign = kind == Kind::minimum ? 1 : -1;
      V least = splat<V>(FLT_MAX);
      each_value([&](V value) PIPELINE_INLINE { least = lesser(sign * value, least); });
      return sign * least;
    }
    V sum{};
    if (kind != Kind::weighted) {
      each_value([&](V value) PIPELINE_INLINE { sum += value; });
      if (kind == Kind::sum) return sum;
      return sum / (static_cast<float>(across.count()) *
                    static_cast<float>(slab.places(summed.y, at.y, slab.input.height).count()) *
                    static_cast<float>(slab.places(summed.z, at.z, slab.input.depth).count()));
    }

    const V own = read(window.x.before, window.y.before, window.z.before);
    if (at.channel == kept_channel) return own;
    float inside = 0;
    each_place([&](int i, int j, int k) PIPELINE_INLINE {
      const float weight = table[(static_cast<std::size_t>(k) * window.y.size + j) * window.x.size + i];
      sum += weight * read(i, j, k);
      inside += weight;
    });
    if (across.count() == window.x.size && down.count() == window.y.size && deep.count() == window.z.size)
      return sum;
    if (magnitude(total) > least_total && magnitude(inside) > least_total) return sum * (total / inside);
    // Weights that cancel cannot be normalised, so the voxel itself stands in for what is missing.
    return sum + (total - inside) * own;
  }
};

}  // namespace pipeline
