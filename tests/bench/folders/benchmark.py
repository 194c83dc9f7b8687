"""Times whole folders of frames through pipeline and its peers, and checks what each wrote."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.folders import contenders
from bench.folders.contenders import Command, Timing
from bench.folders.frames import CORES, NOISE, Frames, Kind, fresh_folder, name_of


class WrongOutputError(Exception):
    pass


@dataclass(frozen=True)
class Job:
    kind: Kind
    stage: str
    frames: int
    peer: str | None = None
    peer_frames: int | None = None  # For a peer too slow to wait for.
    on_cpu: bool = False  # As well as on the device under test. Without a peer, it serves as one.
    runs: int = 1  # Of ours; the one of median length counts.


JOBS = {
    "png": Job(Kind("png"), "blur", 3000, "OpenCV", on_cpu=True),
    "png-300": Job(Kind("png"), "blur", 300),  # To see whether peak memory grows with the folder.
    "jpeg": Job(Kind("jpg"), "blur", 3000, "OpenCV", on_cpu=True),
    "jpeg-300": Job(Kind("jpg"), "blur", 300),
    "bmp": Job(Kind("bmp"), "blur", 3000, "OpenCV", on_cpu=True),
    "nlm": Job(Kind("png"), "nlm", 3000, "OpenCV", peer_frames=2 * CORES),
    "nlm-320": Job(Kind("png"), "nlm", 320),
    "denoise-png": Job(Kind("png", noisy=True), "denoise", 3000),
    "denoise-jpeg": Job(Kind("jpg", noisy=True), "denoise", 3000),
    "one-png": Job(Kind("png"), "blur", 1, on_cpu=True, runs=5),
    "one-jpeg": Job(Kind("jpg"), "blur", 1, on_cpu=True, runs=5),
    "small-jpeg": Job(Kind("jpg", 256, 256), "blur", 20000, on_cpu=True),
    "tiff": Job(Kind("tif"), "blur", 1000, "OpenImageIO", peer_frames=6 * CORES),
    "exr": Job(Kind("exr"), "blur", 2000, "OpenImageIO", peer_frames=12 * CORES),
    "dpx": Job(Kind("dpx"), "blur", 3000, "OpenImageIO"),
}
# libvips writes no BMP of its own.
TOOLS = {
    "png": list(contenders.SHELL_PEERS),
    "jpg": list(contenders.SHELL_PEERS),
    "bmp": ["ImageMagick", "oiiotool"],
}


@dataclass
class Row:
    job: str
    program: str
    frames: int
    seconds: float
    frames_per_second: float
    times_peer: float | None
    output_megabytes: float
    peak_megabytes: float
    core_milliseconds: float  # For a frame. Other programs on the machine disturb it less than the rate.
    limit: str

    def __str__(self) -> str:
        ratio = f"{self.times_peer:.2f}" if self.times_peer else ""
        return (
            f"{self.job:12} {self.program:14} {self.frames:6} {self.seconds:8.3f} "
            f"{self.frames_per_second:9.1f} {ratio:>7} {self.output_megabytes:7.3f} "
            f"{self.peak_megabytes:8.0f} {self.core_milliseconds:8.1f}  {self.limit}"
        )


def limit_of(timing: Timing, phases: dict[str, float], device: str) -> str:
    cores = f"{timing.busy_cores:.1f} of {CORES} cores busy"
    host_phases = ("read", "filter", "write") if device == "cpu" else ("read", "write")
    if timing.busy_cores > 0.7 * CORES:
        return f"CPU, {max(host_phases, key=phases.__getitem__)}; {cores}"
    if device != "cpu" and phases["filter"] + phases["transfer"] > 2 * timing.seconds:
        return f"GPU, {max(('filter', 'transfer'), key=phases.__getitem__)}; {cores}"
    return f"start-up; {cores}"


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.frames = Frames(
            options.photographs, scratch, options.distinct, options.program.with_name("oiio_copy")
        )
        self.scratch = scratch
        self.output = scratch / "out"
        self.report = scratch / "report.json"
        self.rows: list[Row] = []
        self.devices: set[str] = set()

    def run(self, name: str) -> None:
        job = JOBS[name]
        count = min(job.frames, self.options.frames)
        source = self.frames.folder(job.kind, count)
        if job.kind.extension == "bmp":
            # A virtual machine is slow to hand out memory the first time; no contender should pay that.
            self.time(contenders.copy_command(source, self.output))
            self.add(name, "cp", count, self.time(contenders.copy_command(source, self.output)))
        peer_rate = self.run_peer(name, count) if job.peer and not self.options.alone else None
        for device in dict.fromkeys(["cpu" if job.on_cpu else self.options.device, self.options.device]):
            timings = [self.time(self.pipeline(device, job, source, self.output)) for _ in range(job.runs)]
            timing = sorted(timings, key=lambda each: each.seconds)[job.runs // 2]
            report = json.loads(self.report.read_text())
            self.devices.add(report["device"])
            limit = limit_of(timing, report["time"], device)
            self.verify(job, source, count)
            rate = self.add(name, f"pipeline {device}", count, timing, peer_rate, limit)
            peer_rate = peer_rate if job.peer else rate
        extension = job.kind.extension
        for tool in TOOLS.get(extension, []) if self.options.tools and job.on_cpu and job.peer else []:
            timing = self.time(contenders.shell_peer_command(tool, extension, source, self.output))
            self.add(name, tool, count, timing, peer_rate)

    def run_peer(self, name: str, count: int) -> float:
        job = JOBS[name]
        count = min(count, job.peer_frames or count)
        source = self.frames.folder(job.kind, count)
        command: Command = [self.frames.oiio_copy, source, self.output, job.kind.extension, str(CORES)]
        if job.peer == "OpenCV":
            command = contenders.opencv_command(job.stage, source, self.output)
        return self.add(name, str(job.peer), count, self.time(command))

    def pipeline(self, device: str, job: Job, source: Path, target: Path) -> Command:
        return contenders.pipeline_command(
            self.options.program, device, job.stage, source, target, self.report
        )

    def time(self, command: Command) -> Timing:
        fresh_folder(self.output)
        return contenders.timed(command)

    def verify(self, job: Job, source: Path, count: int) -> None:
        names = [name_of(index, job.kind.extension) for index in range(count)]
        sizes = [(self.output / name).stat().st_size for name in names]
        distinct = self.frames.distinct(job.kind)
        if sizes[distinct:] != sizes[: max(count - distinct, 0)]:
            raise WrongOutputError("equal inputs gave outputs of different sizes")
        for index in {0, count // 2, count - 1} if job.stage == "blur" else {count - 1}:
            name = names[index]
            result = self.frames.load(self.output / name).astype(np.float32)
            error = np.abs(result - self.expected(job, source / name))
            if error.mean() > 1.5 if job.kind.extension == "jpg" else error.max() > 1:
                raise WrongOutputError(
                    f"{name} is wrong by up to {error.max()} levels, {error.mean()} on average"
                )
            clean = self.frames.pixels(replace(job.kind, noisy=False), index % distinct)
            if job.kind.noisy and np.std(result - clean) > NOISE / 2:
                raise WrongOutputError(f"{name} is still noisy")

    def expected(self, job: Job, path: Path) -> NDArray[np.float32]:
        """OpenCV's blur, and otherwise what our CPU path makes."""
        if job.stage == "blur":
            pixels = self.frames.load(path).astype(np.float32)
            return np.asarray(
                cv2.GaussianBlur(pixels, (17, 17), 2, borderType=cv2.BORDER_REPLICATE), np.float32
            )
        reference = fresh_folder(self.scratch / "reference")
        contenders.timed(self.pipeline("cpu", job, path, reference))
        return self.frames.load(reference / path.name).astype(np.float32)

    def add(
        self,
        job: str,
        program: str,
        count: int,
        timing: Timing,
        peer_rate: float | None = None,
        limit: str = "",
    ) -> float:
        sizes = [path.stat().st_size for path in self.output.glob("[0-9]*")]
        if len(sizes) != count:
            raise WrongOutputError(f"{program} wrote {len(sizes)} of {count} files")
        rate = count / timing.seconds
        ratio = rate / peer_rate if peer_rate else None
        limit = limit or f"{timing.busy_cores:.1f} of {CORES} cores busy"
        megabytes = (sum(sizes) / count / 1e6, timing.peak_bytes / 1e6)
        self.rows.append(
            Row(
                job,
                program,
                count,
                timing.seconds,
                rate,
                ratio,
                *megabytes,
                1000 * timing.busy_cores / rate,
                limit,
            )
        )
        print(self.rows[-1], flush=True)
        return rate

    def results(self) -> dict[str, object]:
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {
            "processor": processor[1] if processor else "",
            "cores": CORES,
            "devices": sorted(self.devices),
            "opencv": cv2.__version__,
            "rows": [asdict(row) for row in self.rows],
        }


def parse_options() -> argparse.Namespace:
    program = Path(os.environ.get("PIPELINE_BIN", contenders.TESTS.parent / "build/bin/pipeline"))
    parser = argparse.ArgumentParser(prog="tests/bench/folders/run", description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder of nine 768x512 PNG files, such as Kodak's")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--frames", type=int, default=sys.maxsize, help="at most this many in a folder")
    parser.add_argument("--distinct", type=int, default=320, help="how many of them differ")
    parser.add_argument("--alone", action="store_true", help="leave out OpenCV and OpenImageIO")
    parser.add_argument("--tools", action="store_true", help="add libvips, ImageMagick and oiiotool")
    parser.add_argument("--program", type=Path, default=program, help="oiio_copy must be beside it")
    parser.add_argument("--scratch", type=Path, default=Path("/dev/shm"), help="needs 25 GB for 3,000 frames")
    parser.add_argument("--json", type=Path, help="write the results here too")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    scratch = Path(tempfile.mkdtemp(prefix="pipeline-bench-", dir=options.scratch))
    failed = []
    try:
        benchmark = Benchmark(options, scratch)
        print(
            "job          program        frames  seconds  frames/s  x peer  MB out  peak MB  core ms  limit",
            flush=True,
        )
        for name in options.jobs:
            try:
                benchmark.run(name)
            except (WrongOutputError, subprocess.CalledProcessError, OSError) as error:
                print(f"{name:12} FAILED: {error}", flush=True)
                failed.append(name)
            if options.json:
                options.json.write_text(json.dumps(benchmark.results(), indent=1) + "\n")
    finally:
        shutil.rmtree(scratch)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
