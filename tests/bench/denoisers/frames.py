"""PSNR against time for each denoiser and for other BM3Ds, on one 1080p RGB frame with noise of 25/255.

From tests/: python -m bench.denoisers.frames KODAK_FOLDER. Peers that are not installed are passed over.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from matplotlib import pyplot, ticker

from bench.denoisers.timing import Array, Timed, ours, peer
from bench.folders.frames import HEIGHT, WIDTH, wall_of
from support.stages import psnr

NOISE = 25 / 255
STAGES = {
    "gaussian": {"gaussian": 0.9},
    "median": {"median": 3},
    "bilateral": {"bilateral": {"sigma": 1.5, "range": 0.25}},
    "nlm": {"nlm": NOISE},
    "bm3d fast": {"bm3d": {"noise": NOISE, "profile": "fast"}},
    "bm3d quality": {"bm3d": NOISE},
    "denoise fast": "denoise",
    "denoise quality": {"denoise": {"profile": "quality"}},
}


def bm3d_triton(noisy: Array) -> Timed:
    import torch
    from bm3d_triton import denoise

    frame = torch.from_numpy(noisy).permute(2, 0, 1)[None].cuda()
    (result, _), time = peer(lambda: (denoise(frame, NOISE, clamp=False), torch.cuda.synchronize()), 3)
    return result[0].permute(1, 2, 0).cpu().numpy(), time


def bm3d_cupy(noisy: Array) -> Timed:
    import cupy
    from bm3d_cupy import bm3d_gpu

    frame = cupy.asarray(noisy)
    (result, _), time = peer(
        lambda: (bm3d_gpu(frame, cupy.float32(NOISE)), cupy.cuda.Device().synchronize()), 2
    )
    return cupy.asnumpy(result), time


def bm3d_package(noisy: Array) -> Timed:
    from bm3d import bm3d_rgb

    return peer(lambda: bm3d_rgb(noisy, NOISE))


def draw(points: dict[str, tuple[float, float]], path: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart"})
    figure, axes = pyplot.subplots(figsize=(7.5, 3.8), layout="constrained")
    for name, point in points.items():
        axes.plot(*point, "o", color="#1f6feb" if name in STAGES else "#a6adb5")
        axes.annotate(name, point, (4, -13), textcoords="offset points")
    axes.set(xscale="log", xlabel="Milliseconds on the GPU for a 1080p RGB frame", ylabel="PSNR, dB")
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--program", default="../build/bin/pipeline")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    clean = wall_of(options.photographs)[:HEIGHT, :WIDTH, ::-1] / 255
    noisy = (clean + np.random.default_rng(0).normal(0, NOISE, clean.shape)).astype(np.float32)
    print(f"{len(os.sched_getaffinity(0))} cores; the noisy frame has {psnr(noisy, clean, 1):.2f} dB\n")
    print("| Denoiser | PSNR, dB | GPU, ms | CPU, ms | GPU against CPU, dB |\n|---|---|---|---|---|")
    points = {}
    for name, stage in STAGES.items():
        (gpu, gpu_time), (cpu, cpu_time) = (
            ours(options.program, device, stage, noisy) for device in ["cuda", "cpu"]
        )
        points[name] = gpu_time, psnr(gpu, clean, 1)
        print(
            f"| {name} | {points[name][1]:.2f} | {gpu_time:.2f} | {cpu_time:.0f} | {psnr(gpu, cpu, 1):.0f} |",
            flush=True,
        )
    for name, run in {
        "bm3d-triton": bm3d_triton,
        "bm3d-cupy": bm3d_cupy,
        "bm3d package": bm3d_package,
    }.items():
        try:
            result, time = run(noisy)
        except ImportError as error:
            print(f"| {name} | skipped: {error} |")
            continue
        if run is not bm3d_package:
            points[name] = time, psnr(result, clean, 1)
        times = f"{time:.0f} | " if name in points else f" | {time:.0f}"
        print(f"| {name} | {psnr(result, clean, 1):.2f} | {times} | |", flush=True)
    if options.chart:
        draw(points, options.chart)


if __name__ == "__main__":
    main()
