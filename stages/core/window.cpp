#include "stages/core/window.h"

#include <algorithm>
#include <string>

#include "stages/core/stage.h"

namespace pipeline {

RowRange rows_behind(RowRange wanted, Border border, int height) {
  if (border == Border::wrap) return {modulo(wanted.first, height), std::min(wanted.count, height)};
  int first = wanted.first;
  int last = wanted.first + wanted.count - 1;
  if (border == Border::reflect || border == Border::mirror) {
    first = std::min(first, 2 * (height - 1) - last);
    last = std::max(last, -wanted.first);
  }
  first = std::clamp(first, 0, height - 1);
  return {first, std::clamp(last, 0, height - 1) - first + 1};
}

int Window::reach() const { return std::max({x.before, x.after(), y.before, y.after()}); }

Window Window::padded(int reach_x, int reach_y) const {
  return {{2 * reach_x + 1, reach_x - x.before - left(0)},
          {2 * reach_y + 1, reach_y - y.before - top(0)},
          border == Border::valid ? Border::zero : border};
}

Shape Window::output_shape(Shape input) const {
  if (border != Border::valid) return input;
  if (x.size > input.width || y.size > input.height) {
    throw StageError("`border: valid` leaves no pixels: the window is larger than the image");
  }
  input.width -= x.size - 1;
  input.height -= y.size - 1;
  return input;
}

void declare_border(Parameters& parameters, Border& border) {
  parameters.choice("border", border, {"clamp", "reflect", "mirror", "wrap", "zero", "shrink", "valid"},
                    "What lies outside the image.");
}

void declare_fill_border(Parameters& parameters, Border& border) {
  parameters.choice("border", border, {"clamp", "reflect", "mirror", "wrap", "zero"},
                    "What lies outside the image.");
}

void declare_size(Parameters& parameters, std::vector<int>& size) {
  parameters.add("size", size, "Side of the window, or [x, y], or [x, y, z].")
      .required()
      .range(1, Window::kMaxSide)
      .at_most(3);
}

Window centred_window(const std::vector<int>& size, Border border) {
  return {Extent::centred(entry_for(size, 0)), Extent::centred(entry_for(size, 1)), border};
}

RowRange WindowOperation::rows_read(std::size_t /*source*/, RowRange rows) const {
  return rows_behind({window_.top(rows.first), rows.count + window_.y.size - 1}, window_.border,
                     input_.height);
}

}  // namespace pipeline
