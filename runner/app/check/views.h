#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>

#include "runner/app/check/comparison.h"

namespace pipeline {

// PNG files for the page. They show the part of the picture from (x, y), at full resolution.
struct Views {
  std::string expected;  // Empty without a golden.
  std::string actual;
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
