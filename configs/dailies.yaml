# Turns a render's OpenEXR frames into JPEGs and a video for review, with the frame number and a logo.
# On your own shot: pipeline run configs/dailies.yaml -i SHOT -o FOLDER --set logo=LOGO.png
# With your studio's colour: --set ocio=$OCIO --set display=NAME --set view=NAME
vars:
  layer: rgb   # The beauty, over black.
  from: auto   # What the files say, or else the config's scene_linear.
  ocio: ../examples/looks/aces.ocio
  display: sRGB
  view: ACES 1.0
  width: 1920
  logo: ../examples/logo.png
input: ../examples/render
images: {logo: "${logo}"}
output: {path: "../out/dailies/{stem}.jpg", type: uint8, quality: 92, metadata: strip}
stages:
  - channels: ${layer}
  - resize: {width: "${width}", enlarge: false, even: true, antiring: true}
  - colorspace: {from: "${from}", config: "${ocio}", display: "${display}", view: "${view}"}
  - overlay: {image: logo, position: top-right, opacity: 0.8}
  - text: {text: "{frame:04}", position: bottom-left}
  - save: {path: "{output}/review.mp4", type: uint8, pixel_format: yuv420p}
# Releases of FreeType may draw the number differently.
check: {golden: ../tests/golden/sets/dailies, max_error: 1/255, max_fraction: 2%}
