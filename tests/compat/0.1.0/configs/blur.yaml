# A separable Gaussian of 17 taps that fades to black at the edges.
input: ../examples/lake.png
output: ../out/blurred/
stages:
  - gaussian: {sigma: 8, radius: 8, border: zero}
check: {golden: ../tests/golden/sets/blur}
