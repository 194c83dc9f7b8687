"""Pictures larger than the device memory that a run may use. They take 7 GB in pytest's temporary folder."""

import filecmp

import numpy as np
import pytest
from scipy import ndimage

from support.program import DEVICE

pytestmark = pytest.mark.skipif(DEVICE == "cpu", reason="PIPELINE_TEST_DEVICE names no GPU")


@pytest.mark.parametrize("side", [20000, 27000], ids=["1.2e9 samples", "past 2^31 samples"])
def test_a_huge_blur_in_one_gigabyte_equals_the_undivided_one(pipeline, side):
    header = f"P6\n{side} {side}\n255\n".encode()
    # Of a prime height, so that no two bands are alike.
    pattern = np.random.default_rng(1).integers(0, 256, (509, side, 3), np.uint8)
    source, whole, banded = (pipeline.folder / f"{name}.ppm" for name in ["source", "whole", "banded"])
    with source.open("wb") as file:
        file.write(header)
        for row in range(0, side, len(pattern)):
            file.write(pattern[: side - row].tobytes())

    config = pipeline.config([{"gaussian": 2}], input=source.name)
    pipeline("run", config, "-o", whole.name)
    pipeline("run", config, "-o", banded.name, "--device-memory", "1G")

    assert filecmp.cmp(whole, banded, shallow=False)
    last_rows = pattern[np.arange(side - 24, side) % len(pattern)].astype(np.float64)
    expected = ndimage.gaussian_filter(last_rows, (2, 2, 0), mode="nearest")[8:]
    result = np.fromfile(banded, np.uint8, offset=banded.stat().st_size - expected.size)
    assert np.abs(result.reshape(expected.shape) - expected).max() < 0.51
    for path in [source, whole, banded]:
        path.unlink()
