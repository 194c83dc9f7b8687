"""The curve that dim and scene-linear pictures go through. stages/denoise/curve.h is its twin."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

SAMPLES = 8192


@dataclass
class Levels:
    """Percentiles of each picture: 0.1, 10, the median of what is not zero, and 99.9."""

    black: Tensor
    dark: Tensor
    middle: Tensor
    high: Tensor

    @staticmethod
    def of(pictures: Tensor) -> "Levels":
        index = torch.arange(SAMPLES)
        height, width = pictures.shape[2:]
        y, x = (
            index * step % 2**32 * extent >> 32
            for step, extent in ((2447445413, height), (3242174889, width))
        )
        values = pictures[:, index % 3, y, x].sort().values
        black, dark, high = (values[:, int(share * SAMPLES)] for share in (0.001, 0.1, 0.999))
        # Of two values in the middle, the median is the lower; negated, it is the upper.
        middle = -torch.where(values == 0, torch.nan, -values).nanmedian(1).values.nan_to_num(0)
        return Levels(*(level.view(-1, 1, 1, 1) for level in (black, dark, middle, high)))


@dataclass
class Curve:
    """A cube root from `black - toe`, which reaches 1 after `span`. Below `black` it goes on straight."""

    black: Tensor
    toe: Tensor
    span: Tensor

    @staticmethod
    def of(levels: Levels) -> "Curve":
        middle = (levels.middle - levels.black).clamp(min=0)
        toe = levels.dark - levels.black + 0.05 * middle
        toe = torch.where(levels.black > 0, toe.minimum(levels.black + 0.005 * middle), toe)
        toe = toe.maximum(1e-6 * levels.high.abs() + 1e-20)
        return Curve(levels.black, toe, (levels.high - levels.black + toe).minimum(30 * (middle + toe)))

    def __call__(self, pictures: Tensor) -> Tensor:
        above = pictures - self.black
        root = ((above.clamp(min=0) + self.toe) / self.span) ** (1 / 3)
        return (root * (1 + above.clamp(max=0) / (3 * self.toe))).clamp(-1, 16)

    def inverse(self, curved: Tensor) -> Tensor:
        knee = (self.toe / self.span) ** (1 / 3)
        return self.black + torch.where(
            curved > knee, curved**3 * self.span - self.toe, (curved / knee - 1) * 3 * self.toe
        )


@dataclass
class Stretch:
    origin: Tensor
    span: Tensor

    def __call__(self, pictures: Tensor) -> Tensor:
        return ((pictures - self.origin) / self.span).clamp(-1, 16)

    def inverse(self, stretched: Tensor) -> Tensor:
        return self.origin + stretched * self.span


def curve_for(picture: Tensor, stored_type: np.dtype) -> Curve | Stretch:
    """What the program chooses for one picture."""
    levels = Levels.of(picture)
    black, high, extent = levels.black, levels.high, levels.high - levels.black
    is_dim = high < 1 / 16 if stored_type.itemsize == 1 else high < 0.26 or extent < 1 / 16
    is_out_of_range = is_dim or extent == 0 or high > 2 or black < -1
    is_float = stored_type.kind == "f"
    looks_linear = (levels.middle - black).clamp(min=0) < 0.2 * extent or (is_float and 0 < black < high / 30)
    if looks_linear and (is_float or is_out_of_range):
        return Curve.of(levels)
    if not is_out_of_range:
        return Stretch(torch.zeros_like(black), torch.ones_like(black))
    origin = black.clamp(max=0) if black.abs() < extent else black - extent / 2
    return Stretch(origin, (1.25 * (high - origin)).maximum(1e-6 * high.abs() + 1e-20))
