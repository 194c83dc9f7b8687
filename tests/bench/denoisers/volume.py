"""Times nlm and nlml on a 181x217x181 head with Rician noise, beside DIPY at the same patch and window.

From tests/: python -m bench.denoisers.volume HEAD.nii.gz
"""

import argparse
import os
from pathlib import Path

import nibabel
import numpy as np
from dipy.denoise.nlmeans import nlmeans
from scipy import ndimage

from bench.denoisers.timing import ours, peer

SIDES = (181, 217, 181)
NOISE = 15
STAGES = {
    "nlm": {"nlm": {"noise": NOISE, "model": "rician", "patch": 3, "search": 11}},
    "nlml": {"nlml": {"noise": NOISE, "patch": 3, "search": 11}},
    "nlml, local noise": {"nlml": {"noise": "local", "patch": 3, "search": 11}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head", type=Path, help="enlarged to the size")
    parser.add_argument("--program", default="../build/bin/pipeline")
    options = parser.parse_args()
    head = nibabel.load(options.head).get_fdata()
    clean = ndimage.zoom((head - head.min()) / np.ptp(head) * 255, np.divide(SIDES, head.shape), order=1)
    real, imaginary = np.random.default_rng(0).normal(0, NOISE, (2, *SIDES))
    noisy = np.hypot(clean + real, imaginary).astype(np.float32)
    cores = len(os.sched_getaffinity(0))
    print(f"| Denoiser | GPU, ms | {cores} cores, ms |\n|---|---|---|")
    for name, stage in STAGES.items():
        gpu, cpu = (
            ours(options.program, device, stage, noisy, is_volume=True)[1] for device in ["cuda", "cpu"]
        )
        print(f"| {name} | {gpu:.1f} | {cpu:.0f} |", flush=True)
    _, time = peer(
        lambda: nlmeans(noisy, NOISE, patch_radius=1, block_radius=5, num_threads=cores, method="classic")
    )
    print(f"| DIPY's nlmeans, classic | | {time:.0f} |")


if __name__ == "__main__":
    main()
