"""Small filters on batches of N x C x H x W pictures, with a setting for each picture."""

import torch
from torch import Tensor
from torch.nn import functional


def luma(rgb: Tensor) -> Tensor:
    return 0.299 * rgb[:, 0:1] + 0.587 * rgb[:, 1:2] + 0.114 * rgb[:, 2:3]


def to_ycbcr(rgb: Tensor) -> Tensor:
    y = luma(rgb)
    return torch.cat([y, (rgb[:, 2:3] - y) / 1.772, (rgb[:, 0:1] - y) / 1.402], 1)


def to_rgb(ycbcr: Tensor) -> Tensor:
    y, cb, cr = ycbcr.split(1, 1)
    return torch.cat([y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb], 1)


def to_8_bits(pictures: Tensor) -> Tensor:
    return (pictures.clamp(0, 1) * 255).round() / 255


def rms(pictures: Tensor) -> Tensor:
    return pictures.square().mean((1, 2, 3), keepdim=True).sqrt() + 1e-9


def blur(pictures: Tensor, sigma: Tensor | float, sigma_down: Tensor | None = None) -> Tensor:
    """A Gaussian cut at the picture's edge. As two matrix products, it costs the same at any sigma."""

    def weights(length: int, deviation: Tensor | float) -> Tensor:
        at = torch.arange(float(length))
        return (-0.5 * ((at[:, None] - at) / deviation) ** 2).softmax(-1)

    down = weights(pictures.shape[2], sigma if sigma_down is None else sigma_down)
    return down @ pictures @ weights(pictures.shape[3], sigma).transpose(-1, -2)


def smooth_field(count: int, channels: int, side: int, cells: int) -> Tensor:
    """About unit deviation, varying over side / cells pixels."""
    return functional.interpolate(torch.randn(count, channels, cells + 1, cells + 1), side, mode="bicubic")


def fractal_field(slope: Tensor, side: int) -> Tensor:
    """Unit deviation, with an amplitude that falls as frequency ** -slope. It tiles."""
    frequency = torch.hypot(torch.fft.fftfreq(side)[:, None], torch.fft.rfftfreq(side))
    spectrum = (
        torch.fft.rfft2(torch.randn(len(slope), 1, side, side)) * frequency.clamp(min=2 / side) ** -slope
    )
    field = torch.fft.irfft2(spectrum * (frequency > 0), (side, side))
    return field / rms(field)
