# Non-local maximum likelihood for magnitude MRI, and the noise that it found.
# On your own scans: pipeline run configs/mri-nlml.yaml -i FOLDER -o FOLDER --set maps=FOLDER
# With coils whose noise varies across the head: --set noise=local
vars: {noise: auto, maps: ../out/mri-nlml/noise}
input: ../examples/mri
output: ../out/mri-nlml
stages:
  - nlml:
      noise: ${noise}
      patch: 3
      search: 11
      neighbors: 25
      noise_map: ${maps}
check: {golden: ../tests/golden/sets/mri-nlml}
