"""The command by which each program does a job, and the timing of a whole process."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.folders.frames import CORES, JPEG_QUALITY

Command = Sequence[str | Path]

TESTS = Path(__file__).resolve().parents[2]
STAGES = {
    "blur": {"gaussian": {"sigma": 2, "radius": 8}},
    "nlm": {"nlm": {"patch": 7, "search": 21, "noise": "25/255"}},
}
# Each blurs with 17 taps each way (libvips stops at 15), on one thread. $1 is the name of the file.
SHELL_PEERS = {
    "libvips": 'vips gaussblur "$IN/$1" "$OUT/$1$VIPS_OPTIONS" 2 --min-ampl 0.001 --vips-concurrency 1',
    "ImageMagick": 'convert -limit thread 1 "$IN/$1" -blur 8x2 $MAGICK_OPTIONS "$OUT/$1"',
    "oiiotool": 'oiiotool --threads 1 "$IN/$1" --blur 17x1 --blur 1x17 $OIIO_OPTIONS -o "$OUT/$1"',
}


@dataclass
class Timing:
    seconds: float
    busy_cores: float
    peak_bytes: int


def timed(command: Command) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(TESTS)})
    peak_bytes = 0
    ended = threading.Event()

    # The figure that wait4() gives starts from this process's own peak.
    def watch_memory() -> None:
        nonlocal peak_bytes
        with open(f"/proc/{process.pid}/status", "rb", buffering=0) as status:
            while not ended.wait(0.02):
                found = re.search(rb"VmHWM:\s*(\d+)", os.pread(status.fileno(), 4096, 0))
                peak_bytes = int(found[1]) * 1024 if found else peak_bytes

    watcher = threading.Thread(target=watch_memory)
    watcher.start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.perf_counter() - start
    ended.set()
    watcher.join()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(seconds, (usage.ru_utime + usage.ru_stime) / seconds, peak_bytes)


def pipeline_command(
    program: Path, device: str, job: str, source: Path, target: Path, report: Path
) -> Command:
    flags: Command = ["--device", device, "--report", report, "-q"]
    if job == "denoise":
        return [program, "run", TESTS.parent / "configs/denoise.yaml", "-i", source, "-o", target, *flags]
    config = report.with_suffix(".yaml")
    output = {"path": str(target), "quality": JPEG_QUALITY}
    config.write_text(json.dumps({"input": str(source), "output": output, "stages": [STAGES[job]]}))
    return [program, "run", config, *flags]


def opencv_command(job: str, source: Path, target: Path) -> Command:
    return [sys.executable, "-m", "bench.folders.opencv_peer", job, source, target]


def shell_peer_command(peer: str, extension: str, source: Path, target: Path) -> Command:
    settings = [f"IN={source}", f"OUT={target}"]
    if extension == "jpg":
        settings += [
            f"VIPS_OPTIONS=[Q={JPEG_QUALITY},subsample-mode=on]",
            f"MAGICK_OPTIONS=-quality {JPEG_QUALITY} -sampling-factor 2x2",
            f"OIIO_OPTIONS=--compression jpeg:{JPEG_QUALITY}",
        ]
    return [
        "env",
        *settings,
        "sh",
        "-c",
        f'ls "$IN" | xargs -n 1 -P {CORES} sh -c "$0" sh',
        SHELL_PEERS[peer],
    ]


def copy_command(source: Path, target: Path) -> Command:
    return ["sh", "-c", f'cd "$0" && ls | xargs -n 32 -P {CORES} cp -t "$1"', source, target]
