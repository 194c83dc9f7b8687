#pragma once

#include "stages/cpu/stencil.h"

namespace pipeline {

// Keeps a frame's first field, and fills the other rows for that moment. The second fields of this frame and
// the previous one lie on both sides of it in time. Their mean is right where nothing moves; the more does,
// the further the result may go from it towards an interpolation. The method and its weights are those of
// FFmpeg's bwdif, which joins yadif's test for motion to Martin Weston's filter.
struct DeinterlaceKernel {
  static constexpr int kReach = 4;

  Window window{{}, Extent::of_radius(kReach), Border::mirror};  // A mirrored row is of the same field.
  int kept_parity = 0;
  int other_count = 0;
  const Source* others = nullptr;  // The previous frame and the next. A lone one stands for both.

  // at(frame, row) is a sample of this frame (0) or one of the others, `row` rows below the result.
  template <typename V, typename At>
  PIPELINE_HD V fill(const At& at) const {
    const V above = at(0, -1);
    const V below = at(0, 1);
    const V outer = at(0, -3) + at(0, 3);
    const V spatial = (5077.0F / 8192) * (above + below) - (981.0F / 8192) * outer;
    if (other_count == 0) return spatial;

    const auto woven = [&](int row) PIPELINE_INLINE { return 0.5F * (at(0, row) + at(1, row)); };
    const auto change_in = [&](int frame) PIPELINE_INLINE {
      return magnitude(at(frame, -1) - above) + magnitude(at(frame, 1) - below);
    };
    const V still = woven(0);
    const V change = magnitude(at(0, 0) - at(1, 0));
    const V motion = 0.5F * greater(change, greater(change_in(1), change_in(other_count)));

    // Rows that are all brighter, or all darker, than those between them are a comb.
    const V upper = woven(-2) - above;
    const V lower = woven(2) - below;
    const V brighter = lesser(lesser(still - above, still - below), greater(upper, lower));
    const V darker = -greater(greater(still - above, still - below), lesser(upper, lower));
    const V leeway = greater(motion, greater(brighter, darker));

    const V detail = 5570.0F * still - 3801.0F * (woven(-2) + woven(2)) + 1016.0F * (woven(-4) + woven(4));
    const V sharp = (0.5F * detail + 4309.0F * (above + below) - 213.0F * outer) * (1.0F / 8192);
    // Both limits lie between whole levels, so that rounding cannot take two devices different ways.
    constexpr float kTie = 0.5F / 65535;
    constexpr float kLeastMotion = 0.75F / 255;
    const V interpolated = magnitude(above - below) > change + kTie ? sharp : spatial;
    return motion < kLeastMotion ? still : lesser(greater(interpolated, still - leeway), still + leeway);
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    if (y % 2 == kept_parity) return load_pixel(source, {}, x, y, group);
    Pixel column[3][2 * kReach + 1];
    for (int frame = 0; frame <= other_count; ++frame) {
      for (int row = -kReach; row <= kReach; ++row) {
        column[frame][row + kReach] =
            load_pixel(frame == 0 ? source : others[frame - 1], window.outside(), x, y + row, group);
      }
    }
    Pixel result;
    for (int c = 0; c < channels_in_group(source.channels, group); ++c)
      result[c] = fill<float>([&](int frame, int row) { return column[frame][row + kReach][c]; });
    return result;
  }

  StencilShape cpu_shape() const { return {.window = window, .sources = other_count + 1}; }
};

}  // namespace pipeline
