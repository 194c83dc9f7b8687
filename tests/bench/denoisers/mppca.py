"""Times `mppca` on a scan of 128x128x64x64, from file to file, beside DIPY's on a part of it."""

import argparse
import importlib.util
import tempfile
import time
from pathlib import Path

import numpy as np

from support.diffusion import phantom
from support.program import Program

SHAPE, VOLUMES = (128, 128, 64), 64


def patches_in(shape: tuple[int, ...]) -> int:
    return int(np.prod([side - 4 for side in shape[:3]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1, help="DIPY uses one")
    parser.add_argument("--slices", type=int, default=SHAPE[2], help="DIPY takes only so many")
    options = parser.parse_args()
    scan = phantom(SHAPE, VOLUMES)[1]
    with tempfile.TemporaryDirectory() as name:
        program = Program(Path(name))
        np.save(program.folder / "in.npy", scan)
        config = program.config(["mppca"], input="in.npy", output="out.npy")
        began = time.perf_counter()
        program("run", config, "--device", options.device, "--threads", options.threads)
        ours = time.perf_counter() - began
    print(f"pipeline on {options.device}: {ours:.1f} s")
    if importlib.util.find_spec("dipy") is None:
        print("DIPY: skipped, since it is not installed")
        return
    from dipy.denoise.localpca import mppca

    part = scan[:, :, : options.slices]
    began = time.perf_counter()
    mppca(part, patch_radius=2)
    theirs = (time.perf_counter() - began) * patches_in(SHAPE) / patches_in(part.shape)
    print(f"DIPY, scaled from {options.slices} slices: {theirs:.0f} s, {theirs / ours:.1f} times ours")


if __name__ == "__main__":
    main()
