"""Times a 1080p video through nlm, beside the same job with no stages and, on the CPU, FFmpeg's nlmeans."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

NLM = {"nlm": {"noise": "6/255", "patch": 7, "search": 21}}


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1000


class Bench:
    def __init__(self, program: str, device: str, folder: Path) -> None:
        self.program, self.device, self.folder = program, device, folder

    def run(self, source: object, stages: list[object], output: object, *flags: str) -> tuple[float, float]:
        config = self.folder / "config.yaml"
        config.write_text(json.dumps({"input": source, "stages": stages, "output": output}))
        return measure([self.program, "run", str(config), "--force", "-q", "--device", self.device, *flags])

    def make_clips(self, source: Path, lengths: list[int]) -> None:
        """The source's frames at 1080p, over and over."""
        self.run(
            str(source.resolve()),
            [{"resize": {"width": 1920, "height": 1080, "fit": "cover"}}],
            "frames/{frame}.bmp",
            "--frames",
            f"1-{min(*lengths, 130)}",
        )
        frames = sorted((self.folder / "frames").glob("*.bmp"), key=lambda path: int(path.stem))
        for number in range(len(frames), max(lengths)):
            (self.folder / f"frames/{number + 1}.bmp").hardlink_to(frames[number % len(frames)])
        for length in lengths:
            self.run("frames", [], {"path": f"{length}.mp4", "preset": "veryfast"}, "--frames", f"1-{length}")


def on_gpu(bench: Bench, source: Path) -> None:
    short, long = 130, 1300
    bench.make_clips(source, [short, long])
    plain, _ = bench.run(f"{long}.mp4", [], "out.mp4")
    denoised, long_peak = bench.run(f"{long}.mp4", [NLM], "out.mp4")
    _, short_peak = bench.run(f"{short}.mp4", [NLM], "out.mp4")
    print(f"no stages {long / plain:.0f} frames/s, nlm {long / denoised:.0f} ({plain / denoised:.0%})")
    print(f"peak memory {short_peak:.0f} MB for {short} frames, {long_peak:.0f} MB for {long}")


def decoders(bench: Bench, source: Path) -> None:
    long = 1300
    bench.make_clips(source, [long])
    for threads in ["2", str(len(os.sched_getaffinity(0)))]:
        for decoder in ["cpu", "nvdec"]:
            seconds, _ = bench.run(
                {"path": f"{long}.mp4", "decoder": decoder}, [{"resize": 64}], "out.mp4", "--threads", threads
            )
            print(f"decoder {decoder}, {threads} threads: {long / seconds:.0f} frames/s")


def on_cpu(bench: Bench, source: Path) -> None:
    frames = 12
    bench.make_clips(source, [frames])
    ours, _ = bench.run(f"{frames}.mp4", [NLM], "out.mp4")
    clip, result = (str(bench.folder / name) for name in [f"{frames}.mp4", "theirs.mp4"])
    theirs, _ = measure(
        ["ffmpeg", "-v", "error", "-i", clip, "-vf", "nlmeans=s=6:p=7:r=21", "-crf", "18", result]
    )
    print(f"nlm {frames / ours:.2f} frames/s, nlmeans {frames / theirs:.2f} ({theirs / ours:.1f} times)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="of at least 130 frames")
    parser.add_argument("--program", default="build/bin/pipeline")
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--decoders", action="store_true", help="compare NVDEC with the CPU's decoder instead"
    )
    options = parser.parse_args()
    work = decoders if options.decoders else on_cpu if options.device == "cpu" else on_gpu
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        work(Bench(options.program, options.device, Path(scratch)), options.video)
