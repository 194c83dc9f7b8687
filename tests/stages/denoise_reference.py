"""Writes what PyTorch makes of three small pictures with the released weights, for denoise_test.cpp.

From the project's root: python -m tests.stages.denoise_reference
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.curve import Curve, curve_for
from training.export import load_network
from training.network import SIZES

WIDTH, HEIGHT = 43, 34
HERE = Path(__file__).parent


@torch.no_grad()
def denoised(picture: Tensor, weights: Path, profile: str) -> Tensor:
    network = load_network(weights, profile).double()
    curve = curve_for(picture, np.dtype(np.float32))
    is_curved = torch.full((1, 1, 1, 1), isinstance(curve, Curve))
    height, width = picture.shape[2:]
    padded = functional.pad(picture, [8, 8 + -width % 8, 8, 8 + -height % 8], "reflect")
    return curve.inverse(network(curve(padded), is_curved))[:, :, 8 : 8 + height, 8 : 8 + width]


def main() -> None:
    torch.manual_seed(0)
    y, x = torch.meshgrid(torch.arange(HEIGHT), torch.arange(WIDTH), indexing="ij")
    scene = torch.stack([x / WIDTH, (x > y) * 0.6 + 0.2, 0.5 + 0.3 * (y / 3).sin()])[None]
    ordinary = scene + torch.randn_like(scene) * 0.08
    linear = 300**scene * (1 + torch.randn_like(scene) * 0.1)
    weights = HERE.parents[1] / "stages/denoise/weights/v1.safetensors"
    pictures = []
    for picture in (ordinary, linear, ordinary / 16):
        pictures += [picture, *(denoised(picture.double(), weights, profile).float() for profile in SIZES)]
    torch.cat(pictures).permute(0, 2, 3, 1).numpy().tofile(HERE / "denoise_reference.f32")


if __name__ == "__main__":
    main()
