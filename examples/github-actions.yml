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
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          lfs: true

      - name: Find pipeline's commit
        id: pipeline
        run: echo "commit=$(git -C tools/pipeline rev-parse HEAD)" >>"$GITHUB_OUTPUT"

      - name: Restore the installation of that commit
        id: cache
        uses: actions/cache/restore@v4
        with:
          path: ~/pipeline
          key: pipeline-ubuntu-24.04-${{ steps.pipeline.outputs.commit }}

      # The archive carries its libraries, so a run that finds it in the cache installs nothing.
      - name: Build it
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          PIPELINE_SETUP=apt tools/pipeline/scripts/package archive
          mkdir ~/pipeline
          tar -xf tools/pipeline/build/pipeline-*.tar.gz -C ~/pipeline --strip-components=1

      # Now, since a failed check would keep the cache from being saved at the end.
      - name: Save it for later runs
        if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/pipeline
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - name: Compare with the goldens
        run: ~/pipeline/bin/pipeline check configs/*.yaml --junit results/junit.xml --html results/index.html

      - name: Keep the page of differences
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: image-differences
          path: results
