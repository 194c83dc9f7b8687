"""What JPEG and video codecs do to a picture whose sides are multiples of 16."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

from training.draw import Draw
from training.filters import blur, to_8_bits, to_rgb, to_ycbcr

# ITU-T T.81, annex K.
LUMA_STEPS = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]
CHROMA_CORNER = [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]]


@functools.cache
def standard_steps() -> Tensor:
    chroma = functional.pad(torch.tensor(CHROMA_CORNER), [0, 4, 0, 4], value=99)
    return torch.stack([torch.tensor(LUMA_STEPS), chroma, chroma])[None].float()


def quantised(planes: Tensor, steps: Tensor, rounding: float = 0.5) -> Tensor:
    """Through a block DCT. `steps` is N x C x B x B, in 8-bit levels; a rounding below 0.5 is a dead zone."""
    block = steps.shape[-1]
    at = torch.arange(float(block))
    basis = ((2 * at + 1) * at[:, None] * math.pi / (2 * block)).cos()
    basis = functional.normalize(basis, dim=1)
    transform = torch.kron(basis, basis)
    blocks = functional.pixel_unshuffle(planes * 255, block).unflatten(1, (-1, block * block)).flatten(3)
    step = steps.flatten(2)[..., None]
    levels = transform @ blocks / step
    blocks = transform.T @ ((levels.abs() + rounding).floor() * levels.sign() * step)
    return (
        functional.pixel_shuffle(
            blocks.view(len(planes), -1, planes.shape[2] // block, planes.shape[3] // block), block
        )
        / 255
    )


def coded(rgb: Tensor, steps: Tensor, subsampled: Tensor, rounding: float = 0.5) -> Tensor:
    ycbcr = to_ycbcr(to_8_bits(rgb))
    full = quantised(torch.cat([ycbcr[:, :1] - 128 / 255, ycbcr[:, 1:]], 1), steps, rounding)
    half = quantised(functional.avg_pool2d(ycbcr[:, 1:], 2), steps[:, 1:], rounding)
    chroma = torch.where(
        subsampled, functional.interpolate(half, scale_factor=2, mode="bilinear"), full[:, 1:]
    )
    return to_rgb(torch.cat([full[:, :1] + 128 / 255, chroma], 1))


def jpeg(rgb: Tensor, quality: Tensor, subsampled: Tensor) -> Tensor:
    """`quality` is libjpeg's, from 50 to 100."""
    steps = (standard_steps() * (2 - quality / 50)).round().clamp(min=1)
    return to_8_bits(coded(rgb, steps, subsampled))


def video(rgb: Tensor) -> Tensor:
    """A frame as H.264 and its successors leave it: flat steps, a dead zone, two block sizes, deblocking."""
    count, _, height, width = rgb.shape
    draw = Draw(count)
    step, always = draw.log_uniform(2.5, 20), draw.chance(1)
    small, large = (coded(rgb, step.expand(-1, 3, side, side), always, 0.3) for side in (4, 8))
    is_small = torch.rand(count, 1, height // 16, width // 16) < draw.uniform(0, 0.6)
    frame = torch.where(is_small.repeat_interleave(16, 2).repeat_interleave(16, 3), small, large)
    limit = step / 255 * draw.uniform(0.02, 0.15)
    return to_8_bits(frame + (blur(frame, 0.8) - frame).clamp(-limit, limit))


def compressed(noisy: Tensor, clean: Tensor) -> tuple[Tensor, Tensor]:
    """Through a random codec. The clean picture loses as much sharpness, so that none is invented."""
    draw = Draw(len(noisy))
    is_cropped = draw.chance(0.2)  # Afterwards, which moves the grid of blocks.
    shift = [int(offset) for offset in torch.randint(1, 8, (2,), device="cpu")]
    moved = torch.where(is_cropped, noisy.roll(shift, (2, 3)), noisy)
    quality = draw.either(0.55, draw.uniform(66, 86), draw.uniform(84, 98))
    is_video = draw.chance(0.18)
    is_subsampled = is_video | draw.chance(0.8)
    result = torch.where(is_video, video(moved), jpeg(moved, quality, is_subsampled))
    result = torch.where(is_cropped, result.roll([-offset for offset in shift], (2, 3)), result)

    loss = (100 - quality) / 25
    lightness, colour = to_ycbcr(clean).split([1, 2], 1)
    colour = blur(colour, torch.where(is_subsampled, 0.9, 0.3) + 0.5 * loss)
    return result, to_rgb(torch.cat([blur(lightness, 0.25 + 0.17 * loss), colour], 1)).clamp(0, 1)
