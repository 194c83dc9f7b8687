# Copy this to .github/workflows/images.yml in the repository that holds your configs, sample images and
# goldens. It expects pipeline as a submodule at tools/pipeline. The runner needs no GPU: goldens made on
# one pass on the CPU.
name: Images
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    env:
      PIPELINE_SETUP: apt
      CMAKE_CXX_COMPILER_LAUNCHER: ccache
      CCACHE_DIR: ${{ github.workspace }}/.ccache
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          lfs: true

      - name: Keep compiled code between runs
        uses: actions/cache@v4
        with:
          path: .ccache
          key: pipeline-${{ github.sha }}
          restore-keys: pipeline-
      - run: sudo apt-get update && sudo apt-get install -y ccache

      - name: Compare with the goldens
        run: tools/pipeline/pipeline check configs/*.yaml --junit results/junit.xml --html results/index.html

      - name: Keep the page of differences
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: image-differences
          path: results
