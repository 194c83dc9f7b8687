#pragma once

#include <array>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace pipeline {

struct CubeTable {
  int side = 0;  // 0 when the file has no such table.
  std::array<float, 3> low{0, 0, 0};
  std::array<float, 3> high{1, 1, 1};
  std::vector<float> values;  // RGB triples.
};

// A .cube look-up table. With both, the curves come first.
struct Cube {
  CubeTable curves;
  CubeTable lattice;
};

class CubeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws CubeError, with the line where there is one.
Cube parse_cube(std::string_view text);

}  // namespace pipeline
