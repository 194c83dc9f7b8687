#pragma once

#include <vector>

#include "stages/core/operation.h"
#include "stages/core/parameters.h"

namespace pipeline {

// A window's length on one axis, and how much of it lies before the pixel it belongs to.
struct Extent {
  int size = 1;
  int before = 0;

  PIPELINE_HD int after() const { return size - 1 - before; }
  // An even window leans towards lower coordinates, as in SciPy.
  static Extent centred(int size) { return {size, size / 2}; }
  static Extent of_radius(int radius) { return {2 * radius + 1, radius}; }
};

struct Window {
  // The longest side that a stage accepts: more than any picture needs, and far from overflowing an int.
  static constexpr int kMaxSide = 1'000'001;

  Extent x;
  Extent y;
  Border border = Border::clamp;

  // The input coordinate at which an output pixel's window starts.
  PIPELINE_HD int left(int output_x) const {
    return border == Border::valid ? output_x : output_x - x.before;
  }
  PIPELINE_HD int top(int output_y) const { return border == Border::valid ? output_y : output_y - y.before; }
  PIPELINE_HD Outside outside() const { return {border, {}}; }

  // Whether `shrink` cuts the window of pixel (at_x, at_y).
  PIPELINE_HD bool is_cut(int at_x, int at_y, const Shape& input) const {
    return border == Border::shrink && (at_x < x.before || at_y < y.before ||
                                        at_x + x.after() >= input.width || at_y + y.after() >= input.height);
  }
  // Whether place (i, j) of that window counts.
  PIPELINE_HD bool counts(int at_x, int at_y, int i, int j, const Shape& input) const {
    const int column = left(at_x) + i;
    const int row = top(at_y) + j;
    return border != Border::shrink ||
           (column >= 0 && column < input.width && row >= 0 && row < input.height);
  }

  // The farthest that it extends from its pixel.
  int reach() const;

  // A larger window that is centred on the same pixels, for a kernel of a fixed size to load.
  Window padded(int reach_x, int reach_y) const;

  // Throws StageError when `valid` leaves nothing.
  Shape output_shape(Shape input) const;
};

// Of one temporal stage.
inline constexpr int kMostFramesEachWay = 8;

// Operations that work down columns take this many pixels at once, to share the rows of their windows.
inline constexpr int kRunRows = 8;

void declare_border(Parameters& parameters, Border& border);
// For a stage that shows the outside, and so needs a border that gives it pixels.
void declare_fill_border(Parameters& parameters, Border& border);

// Declares `size`: one side for both axes, or [x, y].
void declare_size(Parameters& parameters, std::vector<int>& size);
Window centred_window(const std::vector<int>& size, Border border);

// An operation whose footprint is a window on its first source.
class WindowOperation : public Operation {
 public:
  WindowOperation(Shape input, const Window& window)
      : input_(input), output_(window.output_shape(input)), window_(window) {}

  Shape output_shape() const final { return output_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;

 protected:
  const Shape& input() const { return input_; }
  const Window& window() const { return window_; }

 private:
  Shape input_;
  Shape output_;
  Window window_;
};

}  // namespace pipeline
