# Three sizes from one decode. Each is made from the one before, at full precision.
input: ../examples/lake.png
output: ../out/proxies/eighth/{stem}.png
stages:
  - resize: {scale: 1/2}
  - save: ../out/proxies/half/{stem}.png
  - resize: {scale: 1/2}
  - save: ../out/proxies/quarter/{stem}.png
  - resize: {scale: 1/2}
check: {golden: ../tests/golden/sets/proxies}
