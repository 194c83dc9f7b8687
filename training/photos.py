"""Cuts clean photographs into tiles, at many scales and angles."""

import math
import random
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from training import files

SIDE = 256


def rotated(picture: Tensor, angle: float) -> Tensor:
    height, width = picture.shape[2:]
    cos, sin = math.cos(angle), math.sin(angle)
    matrix = torch.tensor([[[cos, -sin * height / width, 0], [sin * width / height, cos, 0]]])
    grid = functional.affine_grid(matrix, list(picture.shape), align_corners=False)
    return functional.grid_sample(picture, grid, "bicubic", "reflection", align_corners=False)


def tiles_of(picture: Tensor, count: int, largest_scale: float, chooser: random.Random) -> Tensor:
    """Four tiles from each of count / 4 views. The detailed ones are kept: a clear sky teaches little."""
    smallest_scale = max(SIDE / min(picture.shape[2:]), largest_scale / 3.5)
    kept = []
    for _ in range(math.ceil(count / 4)):
        scale = min(
            smallest_scale * (1.2 * largest_scale / smallest_scale) ** chooser.random(), largest_scale
        )
        view = rotated(picture, chooser.uniform(-0.8, 0.8)) if chooser.random() < 0.3 else picture
        size = [max(round(length * scale), SIDE) for length in picture.shape[2:]]
        view = functional.interpolate(view, size, mode="bicubic", antialias=True)[0]
        corners = [[chooser.randint(0, length - SIDE) for length in size] for _ in range(7)]
        tiles = torch.stack([view[:, top : top + SIDE, left : left + SIDE] for top, left in corners])
        kept.append(tiles[tiles.diff(dim=3).abs().mean((1, 2, 3)).topk(4).indices].clamp(0, 1).half())
    return torch.cat(kept)


def photo_tiles(folders: list[Path], count: int, seed: int) -> Tensor:
    """About `count` tiles, shared out by the square root of each picture's area."""
    chooser = random.Random(seed)
    pictures = []
    for path in (path for folder in folders for path in files.pictures_in(folder)):
        picture = files.read(path)[0]
        # Scaling down takes the photograph's own noise and compression out of what counts as clean.
        is_lossy = path.suffix.lower() in (".jpg", ".jpeg", ".webp")
        pictures.append((picture, min(0.7 if is_lossy else 1, 1400 / max(picture.shape[2:]))))
    shares = [math.sqrt(picture.numel()) * scale for picture, scale in pictures]
    return torch.cat(
        [
            tiles_of(picture, math.ceil(count * share / sum(shares)), scale, chooser)
            for (picture, scale), share in zip(pictures, shares, strict=True)
        ]
    )
