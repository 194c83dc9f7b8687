# A colour grade; all of it runs as one pass over the pixels.
vars: {stops: 0.4}
input: ../examples/lake.png
output: ../out/graded/
stages:
  - transfer: linear
  - exposure: ${stops}
  - color_matrix:   # More saturation; each row adds up to 1, so greys stay grey.
      matrix:
        - [1.16, -0.14, -0.02]
        - [-0.04, 1.06, -0.02]
        - [-0.04, -0.14, 1.18]
  - transfer: srgb
  - levels: {black: 0.02, white: 0.98}
  - lut: ../examples/looks/warm.cube
check: {golden: ../tests/golden/sets/grade}
