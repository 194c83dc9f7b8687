#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>

#include "runner/app/check/comparison.h"

namespace pipeline {

// A picture as the page shows it. One of more than 8 bits has a gain for each pixel, so that the page can
// change the exposure: the colour is multiplied by 2 to the power of (gain - 128) / 4.
struct Shown {
  std::string color;
  std::string gain;

  std::size_t bytes() const { return color.size() + gain.size(); }
};

struct Region {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

Shown show_picture(const Picture& picture, const Region& region, HostPool& pool);
// A PNG file: grey, plus `gain` times the first picture's colours minus the second's.
std::string show_signed_difference(const Picture& first, const Picture& second, const Region& region,
                                   double gain, HostPool& pool);

// PNG files for the page. They show the part of the picture from (x, y), at full resolution.
struct Views {
  Shown expected;  // Empty without a golden.
  Shown actual;
  std::string difference;  // Empty for pictures of different formats.
  int x = 0;
  int y = 0;
  bool is_whole = true;
};

// Keeps a page of any number of failures small enough to open: the first get whole pictures, and later ones
// an ever smaller part around their worst pixel. Thread-safe.
class ViewMaker {
 public:
  std::optional<Views> make(const Picture* expected, const Picture& actual,
                            const std::optional<Figures>& figures, HostPool& pool);

 private:
  std::atomic<std::size_t> spent_bytes_{0};
};

}  // namespace pipeline
