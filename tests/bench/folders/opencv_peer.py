"""The job as an OpenCV user would write it: python -m bench.folders.opencv_peer blur|nlm INPUT OUTPUT"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from bench.folders.frames import CORES, write_options


def main(job: str, source: Path, target: Path) -> None:
    cv2.setNumThreads(1)

    def process(path: Path) -> None:
        pixels = cv2.imread(str(path))
        if job == "blur":
            pixels = cv2.GaussianBlur(pixels, (17, 17), 2, borderType=cv2.BORDER_REPLICATE)
        else:
            pixels = cv2.fastNlMeansDenoisingColored(pixels, None, 10, 10, 7, 21)
        if not cv2.imwrite(str(target / path.name), pixels, write_options(path.suffix[1:])):
            raise OSError(f"cannot write {path.name}")

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(process, sorted(source.iterdir())))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
