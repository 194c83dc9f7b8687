#pragma once

namespace pipeline {

struct PixelBox {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  bool operator==(const PixelBox&) const = default;
};

}  // namespace pipeline
