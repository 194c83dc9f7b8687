# Removes camera noise with the learned denoiser, which needs no settings.
# On your own frames: pipeline run configs/denoise.yaml -i FOLDER -o FOLDER
# To keep some grain: --set strength=0.8. For the best result: --set profile=quality
vars: {strength: 1, chroma: strength, profile: fast, weights: v1}
input: ../examples/noisy
output: ../out/denoised
stages:
  - denoise:
      strength: ${strength}
      chroma: ${chroma}
      profile: ${profile}
      weights: ${weights}
check: {golden: ../tests/golden/sets/denoise}
