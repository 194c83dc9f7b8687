# Removes noise from a video or a folder of frames. Each frame borrows from its neighbours, which are aligned first.
# On your own footage: pipeline run configs/footage.yaml -i CLIP_OR_FOLDER -o FOLDER
# To keep some grain: --set strength=0.8. For the best result: --set profile=quality
vars: {frames: 2, strength: 1, chroma: strength, profile: fast, weights: v1}
input: ../examples/lake.mp4
output: ../out/footage/
stages:
  - denoise:
      frames: ${frames}
      strength: ${strength}
      chroma: ${chroma}
      profile: ${profile}
      weights: ${weights}
check: {golden: ../tests/golden/sets/footage}
