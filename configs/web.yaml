# Prepares photographs for the web: sRGB, a size limit and a watermark, and no GPS or other metadata.
# On your own photographs: pipeline run configs/web.yaml -i PHOTOS -o FOLDER --set watermark=MARK.png
vars: {size: 2048, quality: 85, watermark: ../examples/logo.png}
input: ../examples/photos
images: {watermark: "${watermark}"}
output:
  path: ../out/web/{dir}/{stem}.jpg
  type: uint8
  quality: ${quality}
  metadata: strip   # The sRGB profile that `icc` gives stays.
stages:
  - icc: srgb
  - resize: {width: "${size}", height: "${size}", enlarge: false}
  - overlay: {image: watermark, position: bottom-right, opacity: 0.6}
check: {golden: ../tests/golden/sets/web, max_error: 1/255}
