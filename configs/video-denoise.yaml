# Non-local means that also searches the two frames on each side. For footage that moves, take footage.yaml.
# To give the noise yourself: --set noise=6/255
vars: {noise: auto}
input: ../examples/lake.mp4
output: ../out/video-denoised/
stages:
  - nlm:
      noise: ${noise}
      frames: 2
check: {golden: ../tests/golden/sets/video-denoise}
