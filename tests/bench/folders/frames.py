"""The folders of frames that the benchmark runs on."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))
WIDTH, HEIGHT = 1920, 1080
JPEG_QUALITY = 90
OPENCV_FORMATS = ("png", "jpg", "bmp")
NOISE = 25  # In 8-bit levels.


@dataclass(frozen=True)
class Kind:
    """What the frames of a folder are like."""

    extension: str
    width: int = WIDTH
    height: int = HEIGHT
    noisy: bool = False

    def __str__(self) -> str:
        return f"{'noisy' if self.noisy else 'clean'}-{self.width}x{self.height}-{self.extension}"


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


def write_pictures(pictures: dict[Path, NDArray[np.uint8]]) -> None:
    def write(path: Path) -> None:
        if not cv2.imwrite(str(path), pictures[path], write_options(path.suffix[1:])):
            raise OSError(f"cannot write {path}")

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(write, pictures))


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

    @cached_property
    def noisy_wall(self) -> NDArray[np.uint8]:
        noise = NOISE * np.random.default_rng(0).standard_normal(self.wall.shape, np.float32)
        return np.asarray(np.clip(np.rint(self.wall + noise), 0, 255), np.uint8)

    def distinct(self, kind: Kind) -> int:
        # Noise and OpenImageIO's formats are slow to write.
        is_quick = kind.extension in OPENCV_FORMATS and not kind.noisy
        return self.most_distinct if is_quick else min(self.most_distinct, 32)

    def pixels(self, kind: Kind, index: int) -> NDArray[np.uint8]:
        index %= self.distinct(kind)
        x, y = index % 380, index % 400
        if kind.width < WIDTH:
            # All over the wall, or small frames would show only its corner.
            x, y = (
                97 * index % (self.wall.shape[1] - kind.width),
                61 * index % (self.wall.shape[0] - kind.height),
            )
        return (self.noisy_wall if kind.noisy else self.wall)[y : y + kind.height, x : x + kind.width]

    def folder(self, kind: Kind, count: int) -> Path:
        folder = self.scratch / f"{kind}-{count}"
        if not folder.exists():
            originals = self._originals(kind, min(count, self.distinct(kind)))
            folder.mkdir()
            for index in range(count):
                os.link(originals[index % len(originals)], folder / name_of(index, kind.extension))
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

    def _originals(self, kind: Kind, count: int) -> list[Path]:
        """The first `count`, of which only those that no earlier job needed are made."""
        folder = self.scratch / str(kind)
        folder.mkdir(exist_ok=True)
        paths = [folder / name_of(index, kind.extension) for index in range(count)]
        missing = {path: self.pixels(kind, index) for index, path in enumerate(paths) if not path.exists()}
        if kind.extension in OPENCV_FORMATS:
            write_pictures(missing)
        else:
            bitmaps = fresh_folder(self.scratch / "bitmaps")
            write_pictures({bitmaps / f"{path.stem}.bmp": pixels for path, pixels in missing.items()})
            self._convert(bitmaps, folder, kind.extension)
        return paths
