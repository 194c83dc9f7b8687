# The tests' oracles and the linters. requirements.txt lists the same for machines without conda.
name: pipeline-test
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - pillow=12.3
  - scikit-image=0.26
  - tifffile=2026.9
  - nibabel=5
  - astropy-base=8
  - exiftool=13
  - h5py=3
  - matplotlib-base=3.11
  - jsonschema=4
  - pyyaml=6
  - pytest=9.1
  - pytorch-cpu=2  # This, safetensors and x264 are for the tests of training/.
  - safetensors=0
  - x264
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
  - clang-format=22.1
  - clang-tools=22.1
  - clang-22=22.1  # The headers that clang-tidy parses with, and libFuzzer.
  - pip
  - pip:
      - opencv-python-headless==5.1.*
      - opencolorio==2.*
      - dipy==1.*
      - OpenEXR==3.*
      - pillow-heif==1.*
