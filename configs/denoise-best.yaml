# BM3D, with the noise measured in each frame: the best denoiser that is not learned.
# For footage: --set profile=fast
vars: {profile: quality}
input: ../examples/noisy
output: ../out/denoised-best
stages:
  - bm3d:
      noise: auto
      profile: ${profile}
# A rounding can tip a threshold or a match, so devices agree on the whole and not on each pixel.
check: {golden: ../tests/golden/sets/denoise-best, max_error: 3/255, min_psnr: 55}
