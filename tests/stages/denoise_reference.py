"""Writes what PyTorch makes of small pictures and clips with the released weights, for denoise_test.cpp.

From the project's root: python -m tests.stages.denoise_reference
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training import motion
from training.curve import Curve, curve_for
from training.export import load_network

WIDTH, HEIGHT = 43, 34
HERE = Path(__file__).parent
WEIGHTS = HERE.parents[1] / "stages/denoise/weights"
PROFILES = ("fast", "quality")


def padded(pictures: Tensor) -> Tensor:
    height, width = pictures.shape[2:]
    return functional.pad(pictures, [8, 8 + -width % 8, 8, 8 + -height % 8], "reflect")


def cropped(pictures: Tensor, like: Tensor) -> Tensor:
    return pictures[:, :, 8 : 8 + like.shape[2], 8 : 8 + like.shape[3]]


@torch.no_grad()
def denoised(picture: Tensor, profile: str, weights: Path = WEIGHTS / "v1.safetensors") -> Tensor:
    network = load_network(weights, profile).double()
    curve = curve_for(picture, np.dtype(np.float32))
    is_curved = torch.full((1, 1, 1, 1), isinstance(curve, Curve))
    return cropped(curve.inverse(network(curve(padded(picture)), is_curved)), picture)


@torch.no_grad()
def denoised_in_clip(clip: Tensor) -> Tensor:
    """The third of four frames, so that one neighbour is missing."""
    network = load_network(WEIGHTS / "v1-frames.safetensors", "frames").double()
    curve = curve_for(clip[2:3], np.dtype(np.float32))
    is_curved = torch.full((1, 1, 1, 1), isinstance(curve, Curve))
    frame, guide, others = curve(clip[2:3]), curve(denoised(clip[2:3], "fast")), curve(clip[[0, 1, 3]])
    frames = frame.expand_as(others)
    neighbours = motion.aligned(frames, others, motion.estimate(frames, others)).flatten(0, 1)[None]
    inputs = torch.cat([frame, guide, neighbours, frame, torch.zeros_like(frame[:, :1])], 1)
    return cropped(curve.inverse(network(padded(inputs), is_curved)), clip)


def write(name: str, pictures: list[Tensor]) -> None:
    torch.cat([each.float().permute(0, 2, 3, 1).flatten() for each in pictures]).numpy().tofile(HERE / name)


def scene(right: float = 0, down: float = 0) -> Tensor:
    y, x = torch.meshgrid(torch.arange(HEIGHT) - down, torch.arange(WIDTH) - right, indexing="ij")
    return torch.stack([x / WIDTH, (x > y) * 0.6 + 0.2, 0.5 + 0.3 * (y / 3).sin()])[None]


def ordinary_and_linear(clean: Tensor) -> tuple[Tensor, Tensor]:
    return clean + torch.randn_like(clean) * 0.08, 300**clean * (1 + torch.randn_like(clean) * 0.1)


def main() -> None:
    torch.manual_seed(0)
    ordinary, linear = ordinary_and_linear(scene())
    pictures = []
    for picture in (ordinary, linear, ordinary / 16):
        pictures += [picture, *(denoised(picture.double(), profile) for profile in PROFILES)]
    write("denoise_reference.f32", pictures)

    ordinary, linear = ordinary_and_linear(torch.cat([scene(1.7 * i, -0.6 * i) for i in range(-2, 2)]))
    vectors = motion.estimate(ordinary[[2, 2, 2]], ordinary[[0, 1, 3]])
    results = [denoised_in_clip(clip.double()) for clip in (ordinary, linear)]
    write("footage_reference.f32", [ordinary, results[0], vectors, linear, results[1]])


if __name__ == "__main__":
    main()
