"""Scores a denoiser on the public sets, through the program."""

import shutil
from pathlib import Path

import numpy as np

from support.program import Program, load
from support.stages import filter_all, psnr


def real_noise_psnr(pipeline: Program, stage: object, folder: Path) -> list[float]:
    """For each shot X_real in the folder, against X_mean, the mean of many."""
    output = pipeline.folder / "denoised"
    shutil.rmtree(output, ignore_errors=True)
    shots = sorted(folder.glob("*_real.*"))
    config = pipeline.config([stage], input=[str(shot) for shot in shots], output="denoised/{stem}.png")
    pipeline("run", config)
    return [
        psnr(load(output / f"{shot.stem}.png"), load(shot.with_name(shot.name.replace("_real", "_mean"))))
        for shot in shots
    ]


def white_noise_psnr(pipeline: Program, stage: object, folder: Path, levels: float) -> list[float]:
    """For each picture, with Gaussian noise of so many 8-bit levels that is neither clipped nor rounded."""
    clean = [np.atleast_3d(load(path)) / 255 for path in sorted(folder.glob("*.png"))]
    random = np.random.default_rng(0)
    noisy = [
        (picture + random.normal(0, levels / 255, picture.shape)).astype(np.float32) for picture in clean
    ]
    return [psnr(*pair, 1) for pair in zip(filter_all(pipeline, [stage], noisy), clean, strict=True)]
