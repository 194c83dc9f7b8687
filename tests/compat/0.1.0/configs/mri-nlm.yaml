# Non-local means in 3-D, without the bias of a magnitude image.
# On your own scans: pipeline run configs/mri-nlm.yaml -i FOLDER -o FOLDER
input: ../examples/mri
output: ../out/mri-nlm
stages:
  - nlm: {noise: auto, model: rician, patch: 3, search: 11}
check: {golden: ../tests/golden/sets/mri-nlm}
