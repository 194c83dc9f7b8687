"""How a run's time and memory grow with the number of files.

batch_scaling.py [--device DEVICE] [--folder FOLDER] [--only files|memory]
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

BINARY = Path(os.environ.get("PIPELINE_BIN", Path(__file__).parents[2] / "build/bin/pipeline")).resolve()


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.processor_seconds:.2f} s of processor time)"


def measure(folder: Path, device: str, expected: str) -> Cost:
    (folder / "blur.yaml").write_text(
        "input: in\noutput: out\nstages:\n  - gaussian: {sigma: 2, radius: 8}\n"
    )
    command = [str(BINARY), "run", "blur.yaml", "--device", device]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        summary = process.communicate()[0].decode()
    if status != 0 or not summary.startswith(expected):
        raise SystemExit(f"expected '{expected}', got: {summary}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def first_frame(folder: Path, name: str, width: int, height: int) -> Path:
    (folder / "in").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (height // 8, width // 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((width, height)).save(folder / "in" / name)
    return folder / "in" / name


def small_files(folder: Path, device: str, count: int) -> tuple[Cost, Cost]:
    """A run, and a rerun with nothing to do."""
    folder.mkdir()
    content = first_frame(folder, "0.png", 16, 16).read_bytes()
    for index in range(1, count):
        (folder / f"in/{index}.png").write_bytes(content)
    return measure(folder, device, f"{count} done"), measure(folder, device, f"0 done, {count} up to date")


def mean(costs: Iterable[Cost]) -> Cost:
    return Cost(*np.mean(list(costs), axis=0))


def many_files(scratch: str | None, device: str) -> None:
    # Ten small batches, on both sides of the large one and all kept, meet the same machine as it does: the
    # same drift in speed, and as much memory that is touched for the first time.
    few, many = 20_000, 200_000
    costs: dict[int, list[tuple[Cost, Cost]]] = {few: [], many: []}
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        for index, count in enumerate([*[few] * 5, many, *[few] * 5]):
            costs[count].append(small_files(Path(name) / str(index), device, count))
    each = {}
    for count, pairs in costs.items():
        run, rerun = (mean(column) for column in zip(*pairs, strict=True))
        print(f"{count:>7} PNG files of 16x16: {run}; rerun with nothing to do: {rerun}")
        each[count] = run.processor_seconds / count
    print(f"among ten times the files, each takes {each[many] / each[few]:.2f} times the processor time")


def peak_memory(scratch: str | None, device: str) -> None:
    peaks = []
    for count in (300, 3000):
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            folder = Path(name)
            first = first_frame(folder, "0.jpg", 1920, 1080)
            for index in range(1, count):
                os.link(first, folder / f"in/{index}.jpg")
            peak = measure(folder, device, f"{count} done").peak_mebibytes
        print(f"{count:>7} JPEG frames of 1920x1080: peak memory {peak:.1f} MiB")
        peaks.append(peak)
    print(f"ten times the frames take {peaks[1] / peaks[0]:.3f} times the memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--folder", help="where the files go; by default, the temporary folder")
    parser.add_argument("--only", choices=["files", "memory"])
    arguments = parser.parse_args()
    if arguments.only != "memory":
        many_files(arguments.folder, arguments.device)
    if arguments.only != "files":
        peak_memory(arguments.folder, arguments.device)


if __name__ == "__main__":
    main()
