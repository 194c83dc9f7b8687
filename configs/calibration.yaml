# Takes out a sensor's dark signal, and evens out vignetting and dust.
# On your own frames: pipeline run configs/calibration.yaml -i FRAMES -o FOLDER --set dark=DARK.tif --set flat=FLAT.tif
vars:
  dark: ../examples/calibration/dark.tif
  flat: ../examples/calibration/flat.tif   # With its own dark signal already taken out.
input: ../examples/calibration/frames
images: {dark: "${dark}", flat: "${flat}"}
# Floats keep the noise that falls below the dark level, so that later means are not biased.
output: {path: "../out/calibrated/{dir}/{stem}.tif", type: float}
stages:
  - subtract: dark
  - divide: {image: flat, normalize: true}
check: {golden: ../tests/golden/sets/calibration}
