# Dark lines on white. The blur keeps noise from showing as edges.
input: ../examples/lake.png
output: ../out/edges/
stages:
  - grayscale
  - gaussian: 0.8
  - sobel: {scale: 2}
  - invert
check: {golden: ../tests/golden/sets/edges}
