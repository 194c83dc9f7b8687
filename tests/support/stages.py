"""Runs stages on arrays, through TIFF and NumPy files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from support.program import Program

Array = NDArray[Any]

# Each border under its name in scipy.ndimage and in numpy.pad.
SCIPY_MODES = {
    "clamp": "nearest",
    "reflect": "reflect",
    "mirror": "mirror",
    "wrap": "wrap",
    "zero": "constant",
}
PAD_MODES: dict[str, Any] = {
    "clamp": "edge",
    "reflect": "symmetric",
    "mirror": "reflect",
    "wrap": "wrap",
    "zero": "constant",
}


def random_floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).random(shape, np.float32)


def filter_all(
    pipeline: Program, stages: Sequence[object], pictures: Sequence[Array], **output: object
) -> list[Array]:
    """Takes and gives arrays of height x width x channels."""
    (pipeline.folder / "in").mkdir(exist_ok=True)
    names = [f"{index}.tif" for index in range(len(pictures))]
    for name, picture in zip(names, pictures, strict=True):
        is_grey = picture.shape[2] == 1
        tifffile.imwrite(
            pipeline.folder / "in" / name,
            picture[..., 0] if is_grey else picture,
            photometric="minisblack" if is_grey else "rgb",
            metadata=None,
        )
    inputs = [f"in/{name}" for name in names]
    pipeline("run", pipeline.config(stages, input=inputs, output={"path": "out/", **output}), "--force")
    return [np.atleast_3d(tifffile.imread(pipeline.folder / "out" / name)) for name in names]


def filtered(pipeline: Program, stages: Sequence[object], picture: Array, **output: object) -> Array:
    return filter_all(pipeline, stages, [picture], **output)[0]


def padded(array: Array, margins: int | Sequence[tuple[int, int]], border: str) -> Array:
    doubles = array.astype(np.float64)
    if border == "shrink":
        return np.pad(doubles, margins, constant_values=np.nan)
    return doubles if border == "valid" else np.pad(doubles, margins, PAD_MODES[border])


def windows(
    picture: Array, height: int, width: int, border: str, before: tuple[int, int] | None = None
) -> Array:
    """Each pixel's window in doubles, as y, x, channel, row, column. What `shrink` cuts off is NaN."""
    top, left = before or (height // 2, width // 2)
    margins = ((top, height - 1 - top), (left, width - 1 - left), (0, 0))
    return np.lib.stride_tricks.sliding_window_view(padded(picture, margins, border), (height, width), (0, 1))


def assert_close(actual: Array, expected: Array, tolerance: float = 2e-5) -> None:
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def filtered_array(pipeline: Program, stages: Sequence[object], array: Array, **output: object) -> Array:
    """Takes and gives a matrix or a volume, in its own units."""
    np.save(pipeline.folder / "in.npy", array)
    pipeline("run", pipeline.config(stages, input="in.npy", output={"path": "out.npy", **output}), "--force")
    result: Array = np.load(pipeline.folder / "out.npy")
    return result


def cubes(array: Array, side: int, border: str) -> Array:
    """Each element's window in doubles, its axes after the array's. What `shrink` cuts off is NaN."""
    return np.lib.stride_tricks.sliding_window_view(padded(array, side // 2, border), (side,) * array.ndim)


def psnr(a: Array, b: Array | float, peak: float = 255) -> float:
    return float(10 * np.log10(peak**2 / np.mean((a.astype(np.float64) - b) ** 2)))
