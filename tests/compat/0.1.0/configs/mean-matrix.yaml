# The 3x3 mean of a matrix of whole numbers: each sum divided by 9, with the remainder dropped.
input: ../examples/matrix.txt
output: {path: ../out/mean-matrix.txt, rounding: truncate}
stages:
  - box: {size: 3, border: valid}
check: {golden: ../tests/golden/sets/mean-matrix, max_error: 0}
