"""What independent decoders see in a file, as RGBA on a scale of 0 to 1."""

import struct
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps

Pixels = NDArray[np.float64]


def as_rgba(samples: NDArray[Any], white: float | None = None) -> Pixels:
    if white is None:
        white = np.iinfo(samples.dtype).max if samples.dtype.kind in "iu" else 1
    pixels = np.atleast_3d(samples).astype(np.float64) / white
    if pixels.shape[2] in (1, 3):
        pixels = np.dstack([pixels, np.ones(pixels.shape[:2])])
    return pixels[:, :, [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels


def by_pillow(path: Path) -> Pixels:
    with Image.open(path) as image:
        return as_rgba(np.array(ImageOps.exif_transpose(image).convert("RGBA")))


def by_opencv(path: Path) -> Pixels:
    pixels = as_rgba(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    return pixels[:, :, [2, 1, 0, 3]]


def by_tifffile(path: Path) -> Pixels:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        samples = page.asarray()
        return as_rgba(np.moveaxis(samples, 0, -1) if page.axes == "SYX" else samples)


def png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_chunks(path: Path) -> dict[bytes, bytes]:
    """The last chunk of each kind."""
    rest, chunks = path.read_bytes()[8:], {}
    while rest:
        (length,) = struct.unpack(">I", rest[:4])
        chunks[rest[4:8]] = rest[8 : 8 + length]
        rest = rest[12 + length :]
    return chunks
