"""Random settings, one for each picture of a batch, shaped to broadcast over N x C x H x W."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


def start(seed: int) -> None:
    """Seeds every generator, and makes tensors on the GPU from here on if there is one."""
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)


class Draw:
    run = 1  # So many pictures in a row share their settings.

    def __init__(self, count: int) -> None:
        self.count = count // self.run

    @classmethod
    @contextmanager
    def alike(cls, run: int) -> Iterator[None]:
        cls.run = run
        yield
        cls.run = 1

    def repeated(self, values: Tensor) -> Tensor:
        return values[:, None].expand(-1, self.run, -1, -1, -1).flatten(0, 1)

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.repeated(torch.empty(self.count, channels, 1, 1).uniform_(low, high))

    def log_uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), channels).exp()

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return self.repeated(torch.randn(self.count, channels, 1, 1) * deviation)

    def chance(self, probability: float) -> Tensor:
        return self.uniform(0, 1) < probability

    def either(self, probability: float, chosen: Tensor | float, otherwise: Tensor | float) -> Tensor:
        return torch.where(self.chance(probability), chosen, otherwise)


def turned(pictures: Tensor) -> Tensor:
    """Each square picture in one of its eight orientations."""
    draw = Draw(len(pictures))
    pictures = draw.either(0.5, pictures.flip(2), pictures)
    pictures = draw.either(0.5, pictures.flip(3), pictures)
    return draw.either(0.5, pictures.transpose(2, 3), pictures)


def crops(tiles: Tensor, count: int, side: int) -> Tensor:
    """Random squares from random tiles."""
    windows = tiles.unfold(2, side, 1).unfold(3, side, 1)
    tile, top, left = (torch.randint(windows.shape[axis], (count,)) for axis in (0, 2, 3))
    return turned(windows[tile, :, top, left].float())
