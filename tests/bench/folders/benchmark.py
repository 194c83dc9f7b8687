"""Times whole folders of 1080p frames through pipeline and its peers, and checks what each wrote."""

import argparse
import json
import os
import re
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np

from bench.folders import contenders
from bench.folders.contenders import Command, Timing
from bench.folders.frames import CORES, Frames, fresh_folder, name_of


@dataclass(frozen=True)
class Job:
    extension: str
    stage: str
    frames: int
    peer: str | None
    peer_frames: int | None = None  # For a peer too slow to wait for.
    on_cpu: bool = False  # As well as on the device under test.


JOBS = {
    "png": Job("png", "blur", 3000, "OpenCV", on_cpu=True),
    "png-300": Job("png", "blur", 300, None),  # To see whether peak memory grows with the folder.
    "jpeg": Job("jpg", "blur", 3000, "OpenCV", on_cpu=True),
    "bmp": Job("bmp", "blur", 3000, "OpenCV", on_cpu=True),
    "nlm": Job("png", "nlm", 3000, "OpenCV", peer_frames=2 * CORES),
    "nlm-320": Job("png", "nlm", 320, None),
    "tiff": Job("tif", "blur", 192, "OpenImageIO"),
    "exr": Job("exr", "blur", 192, "OpenImageIO"),
    "dpx": Job("dpx", "blur", 3000, "OpenImageIO"),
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
    frames_per_second: float
    times_peer: float | None
    output_megabytes: float
    peak_megabytes: float
    core_milliseconds: float  # For a frame. Other programs on the machine disturb it less than the rate.
    limit: str

    def __str__(self) -> str:
        ratio = f"{self.times_peer:.2f}" if self.times_peer else ""
        return (
            f"{self.job:8} {self.program:14} {self.frames:6} {self.frames_per_second:9.1f} {ratio:>7} "
            f"{self.output_megabytes:7.2f} {self.peak_megabytes:8.0f} "
            f"{self.core_milliseconds:8.1f}  {self.limit}"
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
        source = self.frames.folder(job.extension, count)
        if job.extension == "bmp":
            # A virtual machine is slow to hand out memory the first time; no contender should pay that.
            self.time(contenders.copy_command(source, self.output))
            self.add(name, "cp", count, self.time(contenders.copy_command(source, self.output)))
        peer_rate = self.run_peer(name, count) if job.peer and not self.options.alone else None
        for device in dict.fromkeys([self.options.device, "cpu" if job.on_cpu else self.options.device]):
            timing = self.time(self.pipeline(device, job, source, self.output))
            report = json.loads(self.report.read_text())
            self.devices.add(report["device"])
            self.verify(job, source, count)
            self.add(
                name, f"pipeline {device}", count, timing, peer_rate, limit_of(timing, report["time"], device)
            )
        for tool in TOOLS.get(job.extension, []) if self.options.tools and job.on_cpu else []:
            timing = self.time(contenders.shell_peer_command(tool, job.extension, source, self.output))
            self.add(name, tool, count, timing, peer_rate)

    def run_peer(self, name: str, count: int) -> float:
        job = JOBS[name]
        count = min(count, job.peer_frames or count)
        source = self.frames.folder(job.extension, count)
        command: Command = [self.frames.oiio_copy, source, self.output, job.extension, str(CORES)]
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
        sizes = [(self.output / name_of(index, job.extension)).stat().st_size for index in range(count)]
        distinct = self.frames.distinct(job.extension)
        if sizes[distinct:] != sizes[: max(count - distinct, 0)]:
            raise SystemExit("equal inputs gave outputs of different sizes")
        for index in (0, count // 2, count - 1) if job.stage == "blur" else (count - 1,):
            name = name_of(index, job.extension)
            if job.stage == "blur":
                pixels = self.frames.load(source / name).astype(np.float32)
                expected = cv2.GaussianBlur(pixels, (17, 17), 2, borderType=cv2.BORDER_REPLICATE)
            else:
                reference = fresh_folder(self.scratch / "reference")
                contenders.timed(self.pipeline("cpu", job, source / name, reference))
                expected = self.frames.load(reference / name).astype(np.float32)
            error = np.abs(self.frames.load(self.output / name) - expected)
            if error.mean() > 1.5 if job.extension == "jpg" else error.max() > 1:
                raise SystemExit(f"{name} is wrong by up to {error.max()} levels, {error.mean()} on average")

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
            raise SystemExit(f"{program} wrote {len(sizes)} of {count} files")
        rate = count / timing.seconds
        ratio = rate / peer_rate if peer_rate else None
        limit = limit or f"{timing.busy_cores:.1f} of {CORES} cores busy"
        megabytes = (sum(sizes) / count / 1e6, timing.peak_bytes / 1e6)
        self.rows.append(
            Row(job, program, count, rate, ratio, *megabytes, 1000 * timing.busy_cores / rate, limit)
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
    parser.add_argument("--frames", type=int, default=3000, help="at most this many in a folder")
    parser.add_argument("--distinct", type=int, default=320, help="how many of them differ")
    parser.add_argument("--alone", action="store_true", help="leave out OpenCV and OpenImageIO")
    parser.add_argument("--tools", action="store_true", help="add libvips, ImageMagick and oiiotool")
    parser.add_argument("--program", type=Path, default=program, help="oiio_copy must be beside it")
    parser.add_argument("--scratch", type=Path, default=Path("/dev/shm"), help="needs 25 GB for 3,000 frames")
    parser.add_argument("--json", type=Path, help="write the results here too")
    options = parser.parse_args()
    options.distinct = min(options.distinct, options.frames)
    return options


def main() -> None:
    options = parse_options()
    scratch = Path(tempfile.mkdtemp(prefix="pipeline-bench-", dir=options.scratch))
    try:
        benchmark = Benchmark(options, scratch)
        print("job      program        frames  frames/s  x peer  MB out  peak MB  core ms  limit", flush=True)
        for name in options.jobs:
            benchmark.run(name)
            if options.json:
                options.json.write_text(json.dumps(benchmark.results(), indent=1) + "\n")
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
