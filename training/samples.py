"""The mix of noisy and clean pairs that a network learns from."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from training import files
from training.camera import photographed, sensor_noise
from training.compression import compressed
from training.curve import Curve, Levels, curve_for
from training.draw import Draw, crops
from training.filters import blur, luma, smooth_field, to_8_bits
from training.photos import photo_tiles
from training.pictures import dead_leaves, specimens

SIDE = 160

# N x 6 x SIDE x SIDE, the noisy picture and then the clean one, and whether each went through the curve.
Samples = tuple[Tensor, Tensor]


def as_samples(pair: tuple[Tensor, Tensor], is_curved: bool = False) -> Samples:
    return torch.cat(pair, 1), torch.full((len(pair[0]), 1, 1, 1), is_curved)


def joined(parts: list[Samples]) -> Samples:
    return torch.cat([pairs for pairs, _ in parts]), torch.cat([flags for _, flags in parts])


def as_graphics(scene: Tensor) -> Tensor:
    """With flat and saturated colours."""
    draw = Draw(len(scene))
    contrast = draw.either(0.25, 0.0, draw.log_uniform(0.03, 8))
    colour = draw.uniform(-0.3, 1.3, 3)
    colour = draw.either(0.25, colour[:, :1], colour)
    return (colour + (scene - scene.mean((2, 3), keepdim=True)) * contrast).clamp(0, 1)


def without_noise(clean: Tensor) -> tuple[Tensor, Tensor]:
    return clean, clean


def with_white_noise(clean: Tensor) -> tuple[Tensor, Tensor]:
    """Some get none, which teaches the network to leave a clean picture alone."""
    draw = Draw(len(clean))
    level = draw.either(0.7, draw.uniform(10 / 255, 40 / 255), draw.log_uniform(2 / 255, 75 / 255))
    is_grey = draw.chance(0.42)
    clean, noise = torch.where(is_grey, luma(clean), clean), torch.randn_like(clean)
    noise = torch.where(is_grey | draw.chance(0.04), noise[:, :1], noise)
    noisy = clean + noise * draw.either(0.1, 0.0, level)
    is_compressed = draw.chance(0.05)
    coded_noisy, coded_clean = compressed(noisy, clean)
    noisy = draw.either(0.5, to_8_bits(noisy), noisy)
    return torch.where(is_compressed, coded_noisy, noisy), torch.where(is_compressed, coded_clean, clean)


def with_photon_noise(
    light: Tensor, fewest: float, most: float, rendered: float = 0.15
) -> tuple[Tensor, Tensor]:
    """A detector without a colour mosaic, with `fewest` to `most` photons at white. A share is rendered."""
    draw = Draw(len(light))
    is_grey = draw.chance(0.7)
    light = torch.where(is_grey, luma(light), light)
    photons = draw.log_uniform(fewest, most)
    counts = torch.poisson(light * photons)
    multiplier = draw.either(0.5, draw.uniform(0.1, 0.8), 0.0)  # A photomultiplier's gain varies too.
    counts = (counts + counts.sqrt() * multiplier * torch.randn_like(counts)).clamp(min=0)
    counted = (counts + torch.randn_like(counts) * draw.either(0.6, draw.log_uniform(0.03, 3), 0.0)) / photons
    smear = draw.either(0.5, draw.uniform(0.3, 0.48), 0.1)
    counted = light + blur(counted - light, smear, smear * draw.uniform(0.7, 1))

    shape = (draw.log_uniform(0.03, 0.6) ** -2).expand_as(light)
    factor = torch.distributions.Gamma(shape, shape, validate_args=False).sample()
    factor = draw.either(0.3, factor[:, :1], factor)
    noisy = draw.either(rendered, light * factor, counted)
    return torch.where(is_grey, noisy[:, :1], noisy), light


def microscoped(scene: Tensor) -> tuple[Tensor, Tensor]:
    draw = Draw(len(scene))
    brightness = draw.log_uniform(0.25, 1.6)
    noisy, clean = (each * brightness for each in with_photon_noise(scene, 2, 400))
    is_stored_in_8_bits = draw.chance(0.75)
    return tuple(
        torch.where(is_stored_in_8_bits, *forms)
        for forms in ((to_8_bits(noisy), noisy), (clean.clamp(0, 1), clean))
    )


def in_linear_light(scene: Tensor) -> tuple[Tensor, Tensor]:
    count = len(scene)
    draw = Draw(count)
    light = (scene + draw.log_uniform(0.005, 0.15)) ** draw.uniform(1, 3)
    light = draw.either(0.2, draw.log_uniform(10, 1000) ** scene, light)
    light = light * (smooth_field(count, 1, SIDE, 2) * draw.either(0.4, draw.uniform(0, 1.5), 0.0)).exp()
    light = light / light.mean((1, 2, 3), keepdim=True) * 0.25
    noisy, clean = with_photon_noise(light, 4, 6000, rendered=0.4)
    is_raw = draw.chance(0.15)
    noisy = torch.where(is_raw, light + sensor_noise(light, draw.log_uniform(0.003, 0.06)), noisy)
    clean = torch.where(is_raw, light, clean)
    is_firefly = torch.rand(count, 1, SIDE, SIDE) < draw.either(0.25, draw.log_uniform(1e-4, 4e-3), 0.0)
    return noisy + is_firefly * (clean + 0.02) * (1 + 4 * torch.rand(count, 1, SIDE, SIDE)).exp(), clean


def through_curve(pair: tuple[Tensor, Tensor]) -> Samples:
    """A crop is part of a picture, whose blacks may be darker and whose highlights brighter."""
    draw = Draw(len(pair[0]))
    curve = Curve.of(Levels.of(pair[0]))
    toe = curve.toe + curve.span * draw.either(0.4, draw.log_uniform(0.001, 0.4), 0.0)
    curve = Curve(
        curve.black, toe, (curve.span + toe - curve.toe) * draw.either(0.5, draw.log_uniform(0.3, 30), 1.0)
    )
    return as_samples((curve(pair[0]), curve(pair[1])), True)


class Synthetic:
    """Photographs and generated pictures, with every kind of noise."""

    def __init__(self, photo_folders: list[Path], tiles: int, seed: int) -> None:
        def generated(generate: Callable[[int], Tensor], count: int) -> Tensor:
            return torch.cat([generate(min(count, 256)).half() for _ in range(0, count, 256)])

        scenes = [generated(dead_leaves, max(tiles // 4, 1))]
        if photo_folders:
            scenes.append(photo_tiles(photo_folders, tiles - len(scenes[0]), seed))
        self.scenes = torch.cat(scenes)
        self.specimens = generated(specimens, max(tiles // 12, 1))

    def scene(self, count: int, side: int = SIDE) -> Tensor:
        """With its colours and tones changed, so that a few photographs stand for many."""
        draw = Draw(count)
        scene = crops(self.scenes, count, side)
        scene = draw.either(0.3, scene.flip(1), scene)
        scene = draw.either(0.25, scene.roll(1, 1), scene)
        scene = draw.either(0.1, 1 - scene, scene)
        scene = luma(scene).lerp(scene, draw.log_uniform(0.6, 1.6)).clamp(0, 1)
        toned = scene ** draw.log_uniform(0.65, 1.6) * draw.uniform(0.6, 1.3) * draw.normal(0.07, 3).exp()
        scene = draw.either(0.6, toned.clamp(0, 1), scene)
        return draw.either(0.03, as_graphics(scene), scene)

    def lit(self, count: int) -> Tensor:
        """Noisy photographs are often dim, and have few pixels in focus."""
        draw = Draw(count)
        scene = self.scene(count)
        enlarged = torch.nn.functional.interpolate(
            scene[:, :, : SIDE * 5 // 8, : SIDE * 5 // 8], SIDE, mode="bicubic"
        )
        return draw.either(0.3, enlarged.clamp(0, 1), scene) * draw.either(
            0.25, draw.log_uniform(0.3, 1), 1.0
        )

    def specimen(self, count: int) -> Tensor:
        draw = Draw(count)
        dark_scene = blur(self.scene(count), draw.log_uniform(0.3, 1.8)) ** draw.uniform(1, 3.5)
        return draw.either(0.55, crops(self.specimens, count, SIDE), dark_scene)

    def __call__(self, count: int) -> Samples:
        def share(percent: int) -> int:
            return max(round(count * percent / 100), 1)

        return joined(
            [
                as_samples(photographed(self.lit(share(30)), is_finished=True)),
                as_samples(photographed(self.lit(share(10)), is_finished=False)),
                as_samples(with_white_noise(self.scene(share(39)))),
                as_samples(microscoped(self.specimen(share(4)))),
                as_samples(without_noise(to_8_bits(as_graphics(self.scene(share(3)))))),
                through_curve(in_linear_light(self.scene(share(8)))),
                through_curve(with_photon_noise(self.specimen(share(2)), 3, 1000)),
                through_curve(photographed(self.lit(share(2)), is_finished=True)),
                through_curve(with_white_noise(self.scene(share(2)))),
            ]
        )


class UserPairs:
    """Pictures of the same names in the folders `noisy` and `clean`."""

    def __init__(self, folder: Path) -> None:
        self.pairs: list[Samples] = []
        for path in files.pictures_in(folder / "noisy"):
            partner = folder / "clean" / path.relative_to(folder / "noisy")
            if not partner.is_file():
                raise SystemExit(f"{path} has no partner: {partner} is missing")
            (noisy, stored_type), (clean, _) = files.read(path), files.read(partner)
            if noisy.shape != clean.shape:
                raise SystemExit(f"{path} and {partner} differ in size")
            if min(noisy.shape[2:]) < SIDE:
                raise SystemExit(f"{path} is too small: each side must have {SIDE} pixels")
            curve = curve_for(noisy, stored_type)
            self.pairs.append(as_samples((curve(noisy), curve(clean)), isinstance(curve, Curve)))

    def __call__(self, count: int) -> Samples:
        chosen = [self.pairs[index] for index in torch.randint(len(self.pairs), (count,), device="cpu")]
        return joined([(crops(pair, 1, SIDE), is_curved) for pair, is_curved in chosen])
