# What building and running need. tests/environment.yml adds the oracles and linters.
name: pipeline
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=14
  - cmake>=3.25,<5
  - ninja=1
  - pkg-config=0.29
  - patchelf  # This, Python and nanobind are for scripts/package and the Python module.
  - python=3
  - nanobind=2
  - cuda-version=13.0
  - cuda-nvcc=13.0
  - cuda-nvtx-dev=13.0
  - libnpp-dev=13.0  # For the kernel benchmark alone.
  - ffmpeg=7.1=gpl*
  - openimageio=2.5
  - libopencolorio=2
  - openexr=3
  - tbb-devel=2023
  - yaml-cpp=0.8
  - catch2=3
  - cli11=2
  - fmt=12
  - freetype=2
  - nlohmann_json=3
  - libdeflate=1
  - lcms2=2
  - libheif=1
  - libjpeg-turbo=3
  - libwebp-base=1
  - libmatio=1.5
  - libtiff=4
  - pugixml=1
  - zlib=1
  - xxhash=0.8
