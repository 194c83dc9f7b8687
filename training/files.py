"""Pictures on disk, as 1 x 3 x H x W tensors of intensities."""

import os
from pathlib import Path

os.environ.setdefault("OPENCV_IO_ENABLE_OPENEXR", "1")  # OpenCV reads this when it loads.

import cv2
import numpy as np
import torch
from torch import Tensor

ENDINGS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".exr"}


def pictures_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in ENDINGS)
    if not paths:
        raise SystemExit(f"{folder}: found no pictures")
    return paths


def read(path: Path) -> tuple[Tensor, np.dtype]:
    """The picture, and the type that it is stored in."""
    stored = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if stored is None:
        raise SystemExit(f"{path}: cannot be read as a picture")
    white = np.iinfo(stored.dtype).max if stored.dtype.kind in "iu" else 1
    return torch.as_tensor(stored.astype(np.float32)).permute(2, 0, 1)[None] / white, stored.dtype


def write(path: Path, picture: Tensor) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    levels = (picture[0].clamp(0, 1) * 255).round().byte().flip(0).permute(1, 2, 0)
    if not cv2.imwrite(str(path), levels.cpu().numpy()):
        raise SystemExit(f"{path}: cannot be written")
