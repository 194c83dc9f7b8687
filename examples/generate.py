"""Draws the sample inputs and the sample look-up table, beside itself.

From the project's root: python -m examples.generate
"""

import struct
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms
from scipy import ndimage

Field = NDArray[np.float64]

HERE = Path(__file__).parent
WIDTH, HEIGHT = 320, 200
OVERSAMPLING = 3
FRAMES = 3
VIDEO_NOISE = 9 / 255
HEAD_SIZE = (40, 48, 36)
HEAD_NOISE = 40


def ridge(x: Field, seed: int, roughness: float) -> Field:
    """A skyline: waves that grow shorter and lower."""
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 7)
    waves = [
        roughness**k * (1 - 2 * np.abs(np.sin(2.1**k * 2.2 * x + phase))) for k, phase in enumerate(phases)
    ]
    return np.asarray(np.sum(waves, axis=0))


def paint(picture: Field, where: NDArray[np.bool_] | Field, colour: Field | list[float]) -> None:
    picture += where[..., None] * (np.asarray(colour) - picture)


def gradient(at: Field, stops: list[float], colours: list[list[float]]) -> Field:
    return np.stack([np.interp(at, stops, channel) for channel in zip(*colours, strict=True)], axis=-1)


def above_water(x: Field, y: Field, time: float) -> Field:
    sky = [[0.16, 0.24, 0.47], [0.55, 0.42, 0.6], [0.93, 0.58, 0.45], [0.96, 0.8, 0.5]]
    picture = gradient(y, [0, 0.2, 0.38, 0.52], sky)
    from_sun = np.hypot(x - 1.08, y - 0.31)
    paint(picture, 0.6 * np.exp(-from_sun / 0.13), [1, 0.85, 0.6])
    paint(picture, from_sun < 0.055, [0.98, 0.95, 0.82])

    ranges = [[0.62, 0.44, 0.54], [0.42, 0.33, 0.5], [0.24, 0.25, 0.42], [0.1, 0.17, 0.27]]
    for layer, colour in enumerate(ranges):
        top = 0.43 + 0.055 * layer - (0.06 - 0.012 * layer) * ridge(x + 0.012 * layer * time, layer + 3, 0.5)
        mist = np.clip((y - top) * 2.2, 0, 0.45)[..., None]
        paint(picture, y > top, (1 - mist) * colour + mist * np.array([0.8, 0.6, 0.6]))

    across, down = (x - 0.4 - 0.02 * time) / 0.095, (y - 0.19 + 0.008 * time) / 0.105
    outline = np.where(
        down < 0.5, np.sqrt(np.clip(1 - down**2, 1e-9, 1)), np.maximum(0.866 - 0.8 * (down - 0.5), 1e-9)
    )
    gores = np.floor(np.arcsin(np.clip(across / outline, -1, 1)) * 2.87 + 0.5) % 2
    cloth = np.where(gores[..., None] == 0, [0.85, 0.2, 0.2], [0.96, 0.88, 0.72])
    paint(
        picture,
        (np.abs(across) < outline) & (np.abs(down - 0.15) < 1.15),
        cloth * (0.82 + 0.18 * np.clip(across, -1, 1))[..., None],
    )
    paint(picture, (np.abs(np.abs(across) - 0.15) < 0.02) & (np.abs(down - 1.4) < 0.12), [0.2, 0.14, 0.16])
    paint(picture, (np.abs(across) < 0.17) & (np.abs(down - 1.62) < 0.11), [0.28, 0.17, 0.14])
    return picture


def scene(time: float = 0) -> Field:
    """A balloon over mountains and a lake, as RGB from 0 to 1."""
    y, x = np.mgrid[: HEIGHT * OVERSAMPLING, : WIDTH * OVERSAMPLING] / (HEIGHT * OVERSAMPLING)
    shore = 0.68
    depth = np.maximum(y - shore, 0)
    ripple = 0.05 * depth * np.sin(60 * np.log(depth + 0.06) + 3 * np.sin(5 * x) + time)
    picture = above_water(x + ripple, np.where(y > shore, shore - 1.35 * depth, y), time)
    paint(picture, (y > shore) * (0.25 + 0.5 * depth), [0.1, 0.22, 0.36])

    for trunk, top in [(0.05, 0.42), (0.15, 0.56), (0.25, 0.7), (1.45, 0.62), (1.55, 0.48)]:
        below = y - top
        paint(
            picture,
            np.abs(x + 0.01 * time - trunk) < below * (0.11 + 0.09 * (below * 24 % 1)),
            [0.06, 0.12, 0.14],
        )
    paint(picture, y > 1.06 - 0.2 * (x - 0.85) ** 2, [0.06, 0.12, 0.14])
    return np.asarray(
        ndimage.uniform_filter(picture, (OVERSAMPLING, OVERSAMPLING, 1))[1::OVERSAMPLING, 1::OVERSAMPLING]
    )


def to_image(picture: Field) -> Image.Image:
    return Image.fromarray(np.clip(np.rint(picture * 255), 0, 255).astype(np.uint8))


def warm_look(side: int = 9) -> str:
    """More contrast, with warm highlights and cool shadows."""
    blue, green, red = np.mgrid[:side, :side, :side].reshape(3, -1) / (side - 1)
    colours = np.stack([red, green, blue], axis=-1)
    colours = 0.4 * colours + 0.6 * colours**2 * (3 - 2 * colours)
    colours += (colours.mean(axis=-1, keepdims=True) - 0.3) * [0.2, 0.06, -0.2]
    rows = (" ".join(f"{value:.4f}" for value in row) for row in np.clip(colours, 0, 1))
    return "\n".join(['TITLE "Warm"', f"LUT_3D_SIZE {side}", *rows, ""])


def write_noisy_frames() -> None:
    """As a camera takes them in poor light. It needs PyTorch."""
    import torch

    from training.camera import sensor_noise

    torch.manual_seed(2)
    # As one tall picture, so that the same camera takes them all.
    clean = torch.tensor(np.vstack([scene(time) for time in range(FRAMES)])).permute(2, 0, 1)[None].float()
    light = clean**2.2
    noisy = (light + sensor_noise(light, torch.tensor(0.016))).clamp(min=0) ** (1 / 2.2)
    for frame, picture in enumerate(noisy[0].permute(1, 2, 0).split(HEIGHT), 1):
        to_image(picture.numpy()).save(HERE / f"noisy/lake.{frame:04}.png", optimize=True)


def write_video() -> None:
    """Six small noisy frames and a tone. It needs the ffmpeg program."""
    random = np.random.default_rng(1)
    frames = [np.asarray(to_image(scene(time / 2)).reduce(2)) / 255 for time in range(6)]
    data = b"".join(
        to_image(frame + random.normal(0, VIDEO_NOISE, frame.shape)).tobytes() for frame in frames
    )
    inputs = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH // 2}x{HEIGHT // 2} -r 6 -i - -f lavfi -i sine=d=1"
    encoding = "-pix_fmt yuv420p -colorspace smpte170m -crf 10 -b:a 24k -bitexact"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-y", *inputs.split(), *encoding.split(), HERE / "lake.mp4"],
        input=data,
        check=True,
    )


def linear(picture: Field) -> Field:
    return np.where(picture < 0.04045, picture / 12.92, ((picture + 0.055) / 1.055) ** 2.4)


def write_logo() -> None:
    """A ring around two peaks, white on nothing."""
    y, x = (np.mgrid[:96, :96] - 47.5) / 47.5
    radius = np.hypot(x, y)
    peaks = y > np.minimum(1.4 * np.abs(x + 0.2) - 0.4, 1.4 * np.abs(x - 0.35) - 0.1)
    cover = (np.abs(radius - 0.88) < 0.08) | (peaks & (radius < 0.7))
    logo = Image.new("RGBA", (24, 24), "white")
    logo.putalpha(to_image(cover.astype(np.float64)).reduce(4))
    logo.save(HERE / "logo.png", optimize=True)


def write_render() -> None:
    """Two frames in ACEScg with a bright sun, a second layer, depth and integer IDs."""
    import OpenEXR

    to_acescg = np.array([[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0134], [0.0206, 0.1096, 0.8698]])
    y, x = np.mgrid[: HEIGHT // 2, : WIDTH // 2] / (HEIGHT // 2)
    for time in range(2):
        light = linear(scene(time)).reshape(HEIGHT // 2, 2, WIDTH // 2, 2, 3).mean((1, 3)) @ to_acescg.T
        sun = 20 * (np.hypot(x - 1.08, y - 0.31) < 0.045)[..., None] * [1, 0.8, 0.5]
        layers = {"": light + sun, "emission.": sun}
        channels = {
            layer + name: values[..., c].astype(np.float16)
            for layer, values in layers.items()
            for c, name in enumerate("RGB")
        }
        channels |= {"A": np.ones_like(y, np.float16), "Z": (100 - 99 * y).astype(np.float32)}
        channels["id"] = (y > 0.68).astype(np.uint32)
        header = {
            "compression": OpenEXR.ZIP_COMPRESSION,
            "chromaticities": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767),
        }
        OpenEXR.File(header, channels).write(str(HERE / f"render/lake.{1001 + time}.exr"))


def calibration_light() -> Field:
    """What the calibration's frame would be from a perfect camera, from 0 to 1."""
    return np.asarray(0.5 * linear(scene()).reshape(HEIGHT // 2, 2, WIDTH // 2, 2, 3).mean((1, 3, 4)))


def write_calibration() -> None:
    """A camera with a glowing corner, hot pixels, vignetting and a speck of dust."""
    y, x = np.mgrid[: HEIGHT // 2, : WIDTH // 2] / (HEIGHT // 4) - np.reshape([1, 1.6], (2, 1, 1))
    dark = (
        0.02
        + 0.1 * np.exp(-2 * np.hypot(x + 1.6, y - 1))
        + 0.3 * (np.random.default_rng(4).random(x.shape) < 0.003)
    )
    flat = (1 - 0.16 * (x**2 + y**2)) * (1 - 0.3 * np.exp(-((np.hypot(x + 0.3, y + 0.6) / 0.12) ** 4)))
    frame = dark + calibration_light() * flat / flat.mean()
    for name, values in {"dark": dark, "flat": 0.7 * flat, "frames/lake": frame}.items():
        picture = Image.fromarray(np.rint(65535 * values).astype(np.uint16))
        picture.save(HERE / f"calibration/{name}.tif", compression="tiff_adobe_deflate")


def display_p3_profile() -> bytes:
    """Little CMS's sRGB with other primaries."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(65536 * value) for value in xyz))
    return bytes(profile).replace("sRGB built-in".encode("utf-16-be"), "Display P3   ".encode("utf-16-be"))


def write_photo() -> None:
    """As a phone takes it: in Display P3, and with a place."""
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (46.0, 30.0, 0.0), 3: "E", 4: (8.0, 0.0, 0.0)}
    to_image(scene()).save(HERE / "photos/lake.jpg", quality=92, icc_profile=display_p3_profile(), exif=exif)


def head() -> Field:
    """A T1-like head, indexed [x, y, z]: scalp, skull, grey and white matter, and two ventricles."""
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, 2 * side) for side in HEAD_SIZE), indexing="ij")
    radius = np.sqrt((x / 0.84) ** 2 + (y / 0.88) ** 2 + (z / 0.82) ** 2)
    folds = 0.07 * np.sin(11 * x) * np.sin(10 * y + 1) * np.cos(8 * z)
    volume = np.select([radius < 0.6 + folds, radius < 0.8, radius < 0.9, radius < 1], [620, 400, 90, 760], 0)
    for side, length in [(-0.15, 0.34), (0.15, 0.27)]:
        volume[((x - side) / 0.09) ** 2 + (y / length) ** 2 + ((z - 0.08) / 0.16) ** 2 < 1] = 150
    width, height, depth = HEAD_SIZE
    return np.asarray(volume.reshape(width, 2, height, 2, depth, 2).mean((1, 3, 5)))


def write_phantom() -> None:
    """The head as a scanner gives it: the magnitude of a complex signal with noise in both parts."""
    real, imaginary = np.random.default_rng(2).normal(0, HEAD_NOISE, (2, *HEAD_SIZE))
    magnitude = np.rint(np.hypot(head() + real, imaginary)).astype(np.int16)
    affine = np.diag([4.0, 4.0, 5.0, 1.0])
    affine[:3, 3] = -affine[:3, :3] @ (np.array(HEAD_SIZE) - 1) / 2
    image = nibabel.Nifti1Image(magnitude, affine)
    image.set_qform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(HERE / "mri/phantom.nii.gz")


def write_diffusion_scan() -> None:
    """A coarse head whose fibres run in circles: one volume without a gradient, and 12 with."""
    random = np.random.default_rng(6)
    tissue = head()[::2, ::2, ::3]
    x, y, _ = np.indices(tissue.shape)
    angle = np.arctan2(y - y.mean(), x - x.mean())
    fibres = np.stack([-np.sin(angle), np.cos(angle), 0 * angle], -1)
    gradients = random.normal(size=(3, 12))
    gradients /= np.linalg.norm(gradients, axis=0)
    signal = tissue[..., None] * np.insert(np.exp(-0.3 - (fibres @ gradients) ** 2), 0, 1, -1)
    real, imaginary = random.normal(0, HEAD_NOISE / 2, (2, *signal.shape))
    magnitude = np.rint(np.hypot(signal + real, imaginary)).astype(np.int16)
    image = nibabel.Nifti1Image(magnitude, np.diag([8.0, 8.0, 15.0, 1.0]))
    image.header.set_xyzt_units("mm")
    image.to_filename(HERE / "diffusion/phantom.nii.gz")


def write_cells() -> None:
    """An ImageJ hyperstack of drifting cells, in photons: nuclei in one channel, membranes in the other."""
    random = np.random.default_rng(7)
    t, z, y, x = np.ogrid[:3, :4, :64, :64]
    light = np.full((3, 4, 2, 64, 64), 5.0)
    for row, column, depth in [(16, 15, 1), (20, 44, 2), (46, 28, 1.5), (50, 52, 2.5)]:
        distance = np.sqrt((y - row) ** 2 + (x - column - t) ** 2 + (3 * (z - depth)) ** 2)
        light[:, :, 0] += 80 * np.exp(-((distance / 5) ** 4))
        light[:, :, 1] += 50 * np.exp(-(((distance - 10) / 1.5) ** 2))
    metadata = {"axes": "TZCYX", "unit": "um", "spacing": 1.5, "finterval": 30}
    counts = random.poisson(light).astype(np.uint16)
    tifffile.imwrite(HERE / "cells/dish.tif", counts, imagej=True, resolution=(2, 2), metadata=metadata)


def main() -> None:
    for folder in (
        "noisy",
        "frames",
        "looks",
        "mri",
        "render",
        "calibration/frames",
        "photos",
        "diffusion",
        "cells",
    ):
        (HERE / folder).mkdir(parents=True, exist_ok=True)
    for frame in range(1, FRAMES + 1):
        to_image(scene(frame - 1)).reduce(2).save(HERE / f"frames/{frame}.bmp")
    write_noisy_frames()
    to_image(scene()).save(HERE / "lake.png", optimize=True)
    write_video()
    (HERE / "looks/warm.cube").write_text(warm_look())
    write_logo()
    write_render()
    write_calibration()
    write_photo()
    write_phantom()
    write_diffusion_scan()
    write_cells()
    np.savetxt(HERE / "matrix.txt", np.random.default_rng(3).integers(0, 100, (16, 16)), fmt="%2d")


if __name__ == "__main__":
    main()
