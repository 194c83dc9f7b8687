#pragma once

#include <cstdint>

namespace pipeline {

// Per-pixel arithmetic between the image's value v and another image's value o.
struct CombineStep {
  enum class Kind : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,  // v / o * factor, and 0 where o is 0
    blend,   // From v towards o, by `factor`.
    over,    // o is premultiplied, and covers v by its alpha times `factor`.
    mask,    // From o towards v, by the second image.
    run,     // Runs the other's prologue on v. That carries the instructions between two steps.
  };

  Kind kind = Kind::add;
  int channels = 0;  // It changes the first so many.
  int colours = 0;   // The image's.
  // The other image's layout. One colour serves for all, and a missing alpha is 1.
  int other_colours = 0;
  int other_alpha = -1;
  float factor = 1;
  int x = 0;  // Where the other's corner lies. Outside it, `over` changes nothing.
  int y = 0;

  // The planner sets these. A second image of one pixel holds a factor more; for `mask` it is the mask.
  int other = 0;
  int second = -1;
};

}  // namespace pipeline
