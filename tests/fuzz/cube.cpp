#include "stages/color/cube.h"

#include <algorithm>
#include <cmath>

#include "tests/fuzz/fuzz.h"

void pipeline::fuzz(std::string_view text) {
  Cube cube;
  try {
    cube = parse_cube(text);
  } catch (const CubeError&) {
    return;
  }
  const std::size_t side = cube.lattice.side;
  require(cube.curves.side >= 2 || side >= 2);
  require(cube.curves.values.size() == std::size_t{3} * cube.curves.side);
  require(cube.lattice.values.size() == 3 * side * side * side);
  for (const CubeTable* table : {&cube.curves, &cube.lattice}) {
    require(std::ranges::all_of(table->values, [](float value) { return std::isfinite(value); }));
    for (std::size_t c = 0; c < 3 && table->side > 0; ++c) require(table->low.at(c) < table->high.at(c));
  }
}
