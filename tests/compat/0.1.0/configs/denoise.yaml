# Non-local means, with the noise measured in each frame.
# On your own frames: pipeline run configs/denoise.yaml -i FOLDER -o FOLDER
input: ../examples/noisy
output: ../out/denoised
stages:
  - nlm: {noise: auto}
check: {golden: ../tests/golden/sets/denoise}
