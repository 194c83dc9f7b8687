# Non-local maximum likelihood for magnitude MRI, and the noise that it found.
# With coils whose noise varies across the head: --set noise=local
vars: {noise: auto}
input: ../examples/mri
output: ../out/mri-nlml
stages:
  - nlml:
      noise: ${noise}
      patch: 3
      search: 11
      neighbors: 25
      noise_map: ../out/mri-nlml/noise/{name}
check: {golden: ../tests/golden/sets/mri-nlml}
