"""A random camera: photon and read noise, demosaicing, colour, tone, smoothing, sharpening and codecs."""

import argparse
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from training import files
from training.compression import compressed
from training.draw import Draw, start
from training.filters import blur, luma, rms, smooth_field, to_8_bits, to_rgb, to_ycbcr


def bayer_mask(height: int, width: int) -> Tensor:
    colour = torch.arange(height)[:, None] % 2 + torch.arange(width) % 2
    return (colour == torch.arange(3).view(1, 3, 1, 1)).float()


def demosaiced(mosaic: Tensor) -> Tensor:
    """From bilinear, through gradient-corrected, to methods that follow edges and so draw mazes in noise."""
    draw = Draw(len(mosaic))
    mask = bayer_mask(*mosaic.shape[2:])

    def filled(sparse: Tensor) -> Tensor:
        padded = functional.pad(sparse, [1] * 4, mode="reflect")
        return 4 * functional.avg_pool2d(functional.avg_pool2d(padded, 2, 1), 2, 1)

    padded = functional.pad(mosaic, [2] * 4, mode="reflect")
    correction = draw.either(0.75, draw.uniform(0.5, 1), 0.0)
    estimates, roughness = [], []
    for axis, line in ((3, padded[:, :, 2:-2]), (2, padded[:, :, :, 2:-2])):
        far_before, before, _, after, far_after = (line.narrow(axis, i, mosaic.shape[axis]) for i in range(5))
        curvature = 2 * mosaic - far_before - far_after
        estimates.append((before + after) / 2 + correction * curvature / 4)
        roughness.append((before - after).abs() + curvature.abs())
    along_columns = draw.either(0.5, (roughness[0] > roughness[1]).float(), 0.5)
    green = torch.where(mask[:, 1:2] > 0, mosaic, estimates[0].lerp(estimates[1], along_columns))
    guide = green * draw.either(0.8, draw.uniform(0.6, 1.2).clamp(max=1), 0.0)
    red, blue = (guide + filled((mosaic - guide) * mask[:, ::2])).split(1, 1)
    return torch.cat([red, green, blue], 1)


def sensor_noise(light: Tensor, level: Tensor) -> Tensor:
    """What a colour sensor adds to linear light. `level` is about its deviation at 18% grey."""
    count, _, height, width = light.shape
    draw = Draw(count)
    mask = bayer_mask(height, width)
    is_green = torch.arange(3).view(1, 3, 1, 1) == 1
    balance = torch.where(is_green, 1, draw.uniform(1.2, 2.6, 3))
    # A sensor's colours overlap; the matrix that separates them amplifies colour noise.
    overlap = draw.uniform(0, 0.5)
    gain = (balance * mask).sum(1, keepdim=True)
    raw = (light.lerp(light.mean(1, keepdim=True), overlap) * mask).sum(1, keepdim=True) / gain
    floor = draw.log_uniform(0.002, 0.1)  # The light at which read noise equals photon noise.
    per_photon = level**2 / (0.18 + floor)
    read = torch.randn_like(raw) + torch.randn(count, 1, height, 1) * draw.either(
        0.15, draw.uniform(0, 0.2), 0.0
    )
    read = (
        read + (torch.rand_like(raw) < draw.either(0.15, 3e-4, 0.0)) * torch.rand_like(raw) * 25
    )  # Hot pixels.
    measured = torch.poisson(raw / per_photon) * per_photon + read * (per_photon * floor).sqrt()
    measured = draw.either(0.5, measured.clamp(min=0), measured)
    noise = demosaiced((measured - raw) * gain)
    return (noise - overlap * noise.mean(1, keepdim=True)) / (1 - overlap)


def smoothed_in_camera(noise: Tensor, clean: Tensor) -> Tensor:
    """What a camera's own noise reduction leaves: blotches of colour, and grain that gathers at edges."""
    draw = Draw(len(noise))
    grain, colour = to_ycbcr(noise).split([1, 2], 1)
    softness = draw.log_uniform(0.3, 1)
    grain = blur(grain, softness * draw.log_uniform(0.85, 1.2), softness)
    coarse = blur(grain, draw.log_uniform(0.8, 2.5))
    fine = grain - coarse
    cut = rms(fine) * draw.either(0.4, draw.uniform(0, 1.3), 0.0)
    fine = fine - fine.clamp(-cut, cut) * 0.8
    edges = blur((luma(clean) - blur(luma(clean), 1.5)).abs(), 1.5)
    at_edges = edges / (edges + draw.log_uniform(0.005, 0.04))
    grain = coarse + fine * (1 - draw.either(0.5, draw.uniform(0.2, 0.8), 0.0) * (1 - at_edges))
    grain = grain / rms(grain)
    clouds = blur(torch.randn_like(grain), draw.log_uniform(1.5, 5))
    grain = grain + clouds / rms(clouds) * draw.either(0.4, draw.uniform(0, 0.35), 0.0)

    reach = draw.log_uniform(0.8, 3.2)
    colour = blur(colour, reach) + blur(colour, reach * 2.5) * draw.either(0.5, draw.uniform(0, 2.5), 0.0)
    return to_rgb(torch.cat([grain, colour / rms(colour) * draw.log_uniform(0.22, 1.1)], 1))


def ragged_edges(clean: Tensor) -> Tensor:
    """Noise misleads a camera about where an edge lies, by a fraction of a pixel."""
    draw = Draw(len(clean))
    shifts = blur(torch.randn_like(clean[:, :2]), draw.log_uniform(0.5, 2))
    shifts = shifts / rms(shifts) * draw.either(0.6, draw.uniform(0.03, 0.2), 0.0)
    return (shifts * torch.cat(torch.gradient(luma(clean), dim=(2, 3)), 1)).sum(1, keepdim=True)


def photographed(scene: Tensor, is_finished: bool, may_compress: bool = True) -> tuple[Tensor, Tensor]:
    """One shot, and the same without noise: finished by the camera, or else a developed raw file."""
    count, _, height, width = scene.shape
    draw = Draw(count)
    lens = draw.either(0.85, draw.log_uniform(0.55, 1.9), 0.2)
    lens = draw.either(0.1, draw.log_uniform(1.5, 5), lens)
    gamma, toe = draw.uniform(1.8, 2.6), draw.log_uniform(0.002, 0.04)
    contrast = draw.uniform(0, 0.9)

    def developed(light: Tensor) -> Tensor:
        low, high = toe ** (1 / gamma), (1 + toe) ** (1 / gamma)
        tone = (((light.clamp(0, 1) + toe) ** (1 / gamma) - low) / (high - low)).clamp(0, 1)
        return tone.lerp(tone * tone * (3 - 2 * tone), contrast)

    light = blur(scene, lens) ** (gamma * draw.uniform(0.6, 1))
    clean = developed(light)
    if is_finished:
        noise = smoothed_in_camera(
            developed(light + sensor_noise(light, draw.log_uniform(0.004, 0.02))) - clean, clean
        )
        noise = noise * draw.either(
            0.85, draw.log_uniform(1.3 / 255, 7.5 / 255), draw.log_uniform(6 / 255, 18 / 255)
        )
        uneven = smooth_field(count, 1, max(height, width), 2)[:, :, :height, :width] * draw.uniform(0, 0.15)
        noise = (noise * uneven.exp() + ragged_edges(clean)) * draw.either(0.04, draw.uniform(0, 0.4), 1.0)
        lightness, colour = to_ycbcr(clean).split([1, 2], 1)
        clean = to_rgb(torch.cat([lightness, blur(colour, draw.log_uniform(0.6, 2.2))], 1))
    else:
        noise = developed(light + sensor_noise(light, draw.log_uniform(0.005, 0.17))) - clean
        noise = draw.either(0.25, blur(noise, draw.uniform(0.4, 1.1)), noise)  # Scaled or straightened.

    amount = draw.either(0.7 if is_finished else 0.25, draw.uniform(0.2, 1.4), 0.0)
    radius = draw.uniform(0.7, 1.6)
    clean = clean + amount * (luma(clean) - blur(luma(clean), radius))
    noise = noise + 0.4 * amount * (luma(noise) - blur(luma(noise), radius))
    is_grey = draw.chance(0.05)
    noisy, clean = (torch.where(is_grey, luma(each), each).clamp(0, 1) for each in (clean + noise, clean))
    if not may_compress:
        return noisy, clean
    is_compressed = draw.chance(0.62 if is_finished else 0.15)
    coded_noisy, coded_clean = compressed(noisy, clean)
    return torch.where(is_compressed, coded_noisy, to_8_bits(noisy)), torch.where(
        is_compressed, coded_clean, clean
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a folder of clean pictures")
    parser.add_argument("output", type=Path, help="gets the folders noisy and clean")
    parser.add_argument("--raw", action="store_true", help="developed raw files, up to a phone's at night")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start(options.seed)
    for path in files.pictures_in(options.input):
        scene = files.read(path)[0].clamp(0, 1)
        height, width = scene.shape[2:]
        pair = photographed(
            functional.pad(scene, [0, -width % 16, 0, -height % 16], "replicate"), not options.raw
        )
        for folder, picture in zip(("noisy", "clean"), pair, strict=True):
            name = path.relative_to(options.input).with_suffix(".png")
            files.write(options.output / folder / name, picture[:, :, :height, :width])


if __name__ == "__main__":
    main()
