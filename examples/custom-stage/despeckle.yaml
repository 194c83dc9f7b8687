# pipeline run despeckle.yaml --plugin build/despeckle.so
input: ../noisy
output: out
stages:
  - despeckle: {margin: 2/255}
