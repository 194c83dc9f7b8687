"""The folders of 1080p frames that the benchmark runs on."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))
WIDTH, HEIGHT = 1920, 1080
JPEG_QUALITY = 90
OPENCV_FORMATS = ("png", "jpg", "bmp")


def name_of(index: int, extension: str) -> str:
    return f"{index:05}.{extension}"


def fresh_folder(folder: Path) -> Path:
    if folder.exists():
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(Path.unlink, folder.iterdir()))
        folder.rmdir()
    folder.mkdir(parents=True)
    return folder


def write_options(extension: str) -> list[int]:
    return [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if extension == "jpg" else []


def wall_of(photographs: Path) -> NDArray[np.uint8]:
    """Three by three, as BGR."""
    pictures = [np.asarray(cv2.imread(str(path)), np.uint8) for path in sorted(photographs.glob("*.png"))[:9]]
    if len(pictures) < 9 or any(picture.shape != (512, 768, 3) for picture in pictures):
        raise SystemExit(f"{photographs} must hold nine 768x512 PNG photographs")
    return np.vstack([np.hstack(pictures[row : row + 3]) for row in (0, 3, 6)])


class Frames:
    """Crops of a 3x3 wall of photographs. Past the distinct ones, a folder repeats them as hard links."""

    def __init__(self, photographs: Path, scratch: Path, distinct: int, oiio_copy: Path) -> None:
        self.wall = wall_of(photographs)
        self.scratch = scratch
        self.oiio_copy = oiio_copy
        self.most_distinct = distinct

    def distinct(self, extension: str) -> int:
        # OpenImageIO writes the other formats, and slowly.
        return self.most_distinct if extension in OPENCV_FORMATS else min(self.most_distinct, 32)

    def pixels(self, index: int) -> NDArray[np.uint8]:
        x, y = index % 380, index % 400
        return self.wall[y : y + HEIGHT, x : x + WIDTH]

    def folder(self, extension: str, count: int) -> Path:
        folder = self.scratch / f"{extension}-{count}"
        if not folder.exists():
            originals = self._originals(extension)
            folder.mkdir()
            for index in range(count):
                original = originals / name_of(index % self.distinct(extension), extension)
                os.link(original, folder / name_of(index, extension))
        return folder

    def load(self, path: Path) -> NDArray[np.uint8]:
        """As 8-bit BGR, through OpenCV or OpenImageIO."""
        if path.suffix[1:] not in (*OPENCV_FORMATS, "tif"):
            alone = fresh_folder(self.scratch / "alone")
            shutil.copy(path, alone)
            self._convert(alone, alone, "bmp")
            path = alone / path.with_suffix(".bmp").name
        return np.asarray(cv2.imread(str(path)), np.uint8)

    def _convert(self, source: Path, target: Path, extension: str) -> None:
        subprocess.run([self.oiio_copy, source, target, extension, str(CORES)], check=True)

    def _originals(self, extension: str) -> Path:
        folder = self.scratch / extension
        if folder.exists():
            return folder
        folder.mkdir()
        indices = range(self.distinct(extension))
        if extension not in OPENCV_FORMATS:
            self._convert(self.folder("bmp", len(indices)), folder, extension)
            return folder

        def write(index: int) -> None:
            cv2.imwrite(str(folder / name_of(index, extension)), self.pixels(index), write_options(extension))

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(write, indices))
        return folder
