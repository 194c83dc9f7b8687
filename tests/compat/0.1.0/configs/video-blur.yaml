# Blurs a video and keeps its sound.
# On your own: pipeline run configs/video-blur.yaml -i in.mp4 -o out.mp4
input: ../examples/lake.mp4
output: ../out/video-blurred/
stages:
  - gaussian: 2
check: {golden: ../tests/golden/sets/video-blur}
