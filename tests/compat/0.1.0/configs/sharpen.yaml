# An unsharp mask. For a stronger one: --set amount=2
vars: {amount: 0.8}
input: ../examples/lake.png
output: ../out/sharpened/
stages:
  - unsharp:
      sigma: 1.2
      amount: ${amount}
check: {golden: ../tests/golden/sets/sharpen}
