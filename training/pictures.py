"""Generates clean pictures: layers of textured shapes that hide each other ("dead leaves"), and specimens."""

import argparse
import math
from pathlib import Path

import torch
from torch import Tensor

from training import files
from training.draw import Draw, start
from training.filters import blur, fractal_field, luma, smooth_field, to_rgb
from training.photos import SIDE

LAYERS = 28


def layer_of_shapes(
    radius: Tensor, places: Tensor, angle: Tensor, palette: Tensor, grain: Tensor
) -> tuple[Tensor, Tensor]:
    """One shape in each cell of a turned grid. Returns the distance inside its edge, and its colour."""
    count = len(radius)
    draw = Draw(count)
    x, y = places.split(1, 1)
    across = (x * angle.cos() + y * angle.sin()) / (2.2 * radius) + draw.uniform(0, 1)
    down = (y * angle.cos() - x * angle.sin()) / (2.2 * radius) + draw.uniform(0, 1)
    cell = (across.floor() * 37 + down.floor() * 101).long().remainder(1021).view(count, 1, -1)

    def for_each_shape(values: Tensor) -> Tensor:
        return values.gather(2, cell.expand(-1, values.shape[1], -1)).view(count, -1, SIDE, SIDE)

    size, turn, thinness, slope, texture, presence = for_each_shape(torch.rand(count, 6, 1021)).split(1, 1)
    colours = palette.gather(2, torch.randint(palette.shape[2], (count, 1, 1021)).expand(-1, 3, -1))
    colour = for_each_shape(colours * (1 + torch.randn(count, 1, 1021) * draw.uniform(0.02, 0.35)[..., 0]))

    turn = turn * draw.either(0.4, 0.0, math.pi)
    x, y = (across.remainder(1) - 0.5) * 2.2, (down.remainder(1) - 0.5) * 2.2
    along, athwart = x * turn.cos() + y * turn.sin(), y * turn.cos() - x * turn.sin()
    length = 0.55 + 0.45 * size
    width = length * (-(thinness**2) * draw.uniform(0.5, 4.5)).exp()
    in_box = torch.minimum(0.75 * length - along.abs(), 0.75 * width - athwart.abs())
    reach = torch.hypot(along / length, athwart / width) + 1e-6
    in_ellipse = (1 - reach) * reach / (torch.hypot(along / length**2, athwart / width**2) + 1e-6)
    inside = draw.either(0.4, in_box, in_ellipse) * radius
    inside = draw.either(0.1, draw.log_uniform(0.4, 2.5) - inside.abs(), inside)  # Outlines, as in print.

    phase = along * radius * draw.log_uniform(0.25, 2.2) + grain * draw.log_uniform(0.02, 2)
    stripes = (phase.sin() * draw.log_uniform(0.7, 3)).tanh()
    stripes = stripes * draw.either(0.3, (athwart * radius * draw.log_uniform(0.25, 2)).sin(), 1.0)
    shading = (slope - 0.5) * (along + athwart) * draw.uniform(0, 0.7)
    shading = shading + texture * (
        grain * draw.log_uniform(0.005, 0.25) + stripes * draw.either(0.15, 0.45, 0.0)
    )
    return torch.where(presence < draw.uniform(0.15, 0.9), inside, -99), colour * (1 + shading)


def dead_leaves(count: int) -> Tensor:
    draw = Draw(count)
    saturation = draw.log_uniform(0.02, 0.16)[..., 0]
    lightness = (draw.uniform(0.25, 0.65)[..., 0] + torch.randn(count, 1, 6) * 0.22).clamp(0.03, 0.95)
    palette = to_rgb(torch.cat([lightness, torch.randn(count, 2, 6) * saturation], 1)).clamp(0.01, 1)
    grains = fractal_field(draw.uniform(0.4, 1.8), SIDE)
    at = torch.arange(float(SIDE))
    places = torch.stack(torch.meshgrid(at, at, indexing="xy"))[None]
    places = places + smooth_field(count, 2, SIDE, 6) * draw.either(0.6, draw.log_uniform(0.3, 8), 0.0)
    places = places + smooth_field(count, 2, SIDE, 48) * draw.either(0.3, draw.log_uniform(0.1, 1.2), 0.0)
    smallest, softness = draw.log_uniform(4, 110), draw.log_uniform(0.8, 1.8)
    upright = draw.either(0.5, draw.normal(0.03), draw.uniform(0, math.pi))
    is_ordered = draw.chance(0.4)
    defocus = draw.either(0.35, draw.log_uniform(1, 12), 0.0)

    picture = palette[:, :, :1, None].expand(-1, -1, SIDE, SIDE)
    for layer in range(LAYERS):
        distance = 1 - layer / LAYERS
        radius = smallest * (250 / smallest) ** (0.55 * distance + draw.uniform(0, 0.45))
        angle = torch.where(is_ordered, upright, draw.uniform(0, math.pi))
        inside, colour = layer_of_shapes(radius, places, angle, palette, grains.roll(layer, 0))
        cover = (inside * 4 / (softness + defocus * distance**2)).sigmoid()
        shadow = (inside / draw.uniform(1, 6)).sigmoid() * draw.either(0.3, 0.5, 0.0) * (1 - cover)
        picture = picture.lerp(colour, cover) * (1 - blur(shadow, 2.0))
    return (picture * (1 + smooth_field(count, 3, SIDE, 3) * draw.uniform(0, 0.08))).clamp(0, 1)


def specimens(count: int) -> Tensor:
    """What a fluorescence microscope or a telescope sees: fibres, cells and points on a dark ground."""
    draw = Draw(count)

    def field(low: float, high: float) -> Tensor:
        smoothed = blur(
            torch.randn(count, 1, SIDE, SIDE), draw.log_uniform(low, high), draw.log_uniform(low, high)
        )
        return smoothed / smoothed.std((2, 3), keepdim=True)

    def some(part: Tensor) -> Tensor:
        return part * draw.either(0.6, draw.log_uniform(0.1, 1), 0.0)

    light = torch.zeros(count, 1, SIDE, SIDE)
    for _ in range(3):
        contours = field(4, 30)
        steepness = torch.hypot(*torch.gradient(contours, dim=(2, 3))) + 1e-4
        fibres = (-((contours / steepness / draw.log_uniform(0.5, 2)) ** 2)).exp()
        light = light + some(fibres * (field(4, 20) * 2 - 1).sigmoid())
    light = light + some(((field(6, 25) - draw.uniform(0, 1.5)) * draw.log_uniform(4, 30)).sigmoid())
    light = light + some(
        ((field(1.2, 4) - draw.uniform(1, 2.5)) * 6).sigmoid() * (field(10, 30) * 3).sigmoid()
    )
    light = light * (fractal_field(draw.uniform(0.8, 1.8), SIDE) * draw.uniform(0.1, 0.5)).exp()
    points = torch.rand_like(light)
    light = light + some((torch.rand_like(light) < draw.log_uniform(1e-4, 3e-3)) * points**3 * 12)
    light = blur(light, draw.log_uniform(0.6, 2)) + blur(light, draw.uniform(3, 12)) * draw.uniform(0, 0.8)
    light = light / (light.amax((2, 3), keepdim=True) + 1e-3) + draw.log_uniform(0.002, 0.08)
    stained = light * draw.uniform(0.1, 1, 3) + light.roll(1, 0) * draw.uniform(0, 1, 3) ** 2
    return draw.either(0.25, stained, luma(light.expand(-1, 3, -1, -1))).clamp(0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--count", type=int, default=16, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start(options.seed)
    for generate in (dead_leaves, specimens):
        for index, picture in enumerate(generate(options.count).split(1)):
            files.write(options.output / f"{generate.__name__}.{index:04}.png", picture)


if __name__ == "__main__":
    main()
