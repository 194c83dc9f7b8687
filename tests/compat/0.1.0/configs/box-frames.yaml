# The mean of the 5x5 pixels right of and below each pixel, over a numbered sequence.
# Each result is exactly the integer sum divided by the count of pixels inside the frame.
input: ../examples/frames/%d.bmp
output:
  path: ../out/box-frames/{frame}.bmp
  rounding: truncate
stages:
  - box: {size: 5, anchor: [0, 0], border: shrink}
check: {golden: ../tests/golden/sets/box-frames}
