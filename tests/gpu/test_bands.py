"""Pictures larger than the device memory that a run may use. The huge ones take 7 GB of temporary files."""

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


@pytest.mark.parametrize("keep", [20, "all"])
def test_a_search_larger_than_the_card_equals_the_cpus(pipeline, keep):
    np.save(pipeline.folder / "in.npy", np.random.default_rng(1).random((50, 61, 70), np.float32))
    for name, flags in [("cpu", ["--device", "cpu"]), ("banded", ["--device-memory", "8M"])]:
        search = {"search": 5, "keep": keep, "distances": f"{name}/d.npy", "values": f"{name}/v.npy"}
        pipeline("run", pipeline.config([{"patch_search": search}], input="in.npy"), *flags)
    assert filecmp.cmpfiles(pipeline.folder / "cpu", pipeline.folder / "banded", ["d.npy", "v.npy"], False)[
        0
    ] == ["d.npy", "v.npy"]
