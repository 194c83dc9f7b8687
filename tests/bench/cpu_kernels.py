"""Times the CPU kernels beside OpenCV's on the same cores, on random RGB pixels in memory."""

import argparse
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Call = Callable[[Any, Any], object]
EDGE = cv2.BORDER_REPLICATE


@dataclass
class Work:
    name: str
    ours: str
    opencv: Call
    size: tuple[int, int] = (3840, 2160)
    shrink: int = 1
    types: tuple[str, ...] = ("float", "uint8")


def box(side: int) -> Work:
    return Work(
        f"box {side}x{side}",
        f"box size={side}",
        lambda a, out: cv2.blur(a, (side, side), out, borderType=EDGE),
    )


def median(side: int) -> Work:
    return Work(f"median {side}x{side}", f"median size={side}", lambda a, out: cv2.medianBlur(a, side, out))


def bilateral(picture: NDArray[Any], out: NDArray[Any]) -> object:
    white = 255 if picture.dtype == np.uint8 else 1
    return cv2.bilateralFilter(picture, 9, 0.2 * white, 2, out, EDGE)


WORK = [
    Work(
        "gaussian 17 taps",
        "gaussian sigma=8 radius=8",
        lambda a, out: cv2.GaussianBlur(a, (17, 17), 8, out, borderType=EDGE),
    ),
    box(5),
    box(31),
    box(101),
    box(301),
    box(1001),
    median(3),
    median(5),
    Work("bilateral radius 4", "bilateral sigma=2 range=0.2 radius=4", bilateral),
    Work(
        "lanczos to half",
        "resize scale=0.5",
        lambda a, out: cv2.resize(a, out.shape[1::-1], out, interpolation=cv2.INTER_LANCZOS4),
        shrink=2,
    ),
    Work(
        "nlm 7/21, 1080p",
        "nlm noise=0.1 patch=7 search=21",
        lambda a, out: cv2.fastNlMeansDenoisingColored(a, out, 10, 10, 7, 21),
        size=(1920, 1080),
        types=("uint8",),
    ),
]


def opencv_milliseconds(work: Work, pixel_type: str) -> float:
    width, height = work.size
    picture: Any = np.random.default_rng(1).random((height, width, 3), np.float32)
    if pixel_type == "uint8":
        picture = (picture * 256).astype(np.uint8)
    out = np.ones((height // work.shrink, width // work.shrink, 3), picture.dtype)
    times: list[float] = []
    while len(times) < 3 or (len(times) < 15 and sum(times) < 0.5):
        start = time.perf_counter()
        work.opencv(picture, out)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/cpu_bench")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", default="", help="rows whose name holds this text")
    options = parser.parse_args()
    cv2.setNumThreads(options.threads)
    print(f"OpenCV {cv2.__version__}, {options.threads} threads\n")
    print("| Work | Pixels | Ours, ms | OpenCV, ms | Times OpenCV's speed |\n|---|---|---|---|---|")
    for work in (each for each in WORK if options.only in each.name):
        for pixel_type in work.types:
            command = [
                options.program,
                str(options.threads),
                *map(str, work.size),
                pixel_type,
                *work.ours.split(),
            ]
            ours = float(subprocess.check_output(command))
            theirs = opencv_milliseconds(work, pixel_type)
            print(
                f"| {work.name} | {pixel_type} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
