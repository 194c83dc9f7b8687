"""Pictures of more than 2^31 samples. Set PIPELINE_TEST_HUGE=1: they take minutes, and 12 GB of memory."""

import os

import numpy as np
import pytest
import tifffile

pytestmark = pytest.mark.skipif(
    not os.environ.get("PIPELINE_TEST_HUGE"), reason="PIPELINE_TEST_HUGE is not set"
)

SIDE = 27008


def row(y):
    """In grey blocks of 16x16 pixels, which JPEG holds exactly."""
    return np.repeat((np.arange(SIDE // 16) + 7 * (y // 16)) % 251, 16 * 3).astype(np.uint8).reshape(SIDE, 3)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("huge") / "tiled.tif"
    strips = (np.stack([row(y + 16 * i) for i in range(8)]).repeat(16, axis=0) for y in range(0, SIDE, 128))
    tiles = (strip[:, x : x + 128] for strip in strips for x in range(0, SIDE, 128))
    tifffile.imwrite(path, tiles, shape=(SIDE, SIDE, 3), dtype="u1", tile=(128, 128), photometric="rgb")
    yield path
    path.unlink()


@pytest.mark.parametrize("extension", ["png", "tif", "bmp", "dpx", "jpg", "exr"])
def test_round_trip(pipeline, tmp_path, source, extension):
    output = {"path": f"a.{extension}", "quality": 100}
    pipeline("run", pipeline.config(input=str(source), output=output), "--device", "cpu")
    pipeline(
        "run",
        pipeline.config(input=f"a.{extension}", output={"path": "a.ppm", "type": "uint8"}),
        "--device",
        "cpu",
    )
    header = f"P6\n{SIDE} {SIDE}\n255\n"
    result = np.memmap(tmp_path / "a.ppm", np.uint8, "r", len(header), (SIDE, SIDE, 3))
    wrong = [y for y in [*range(0, SIDE, 97), SIDE - 1] if not np.array_equal(result[y], row(y))]
    for path in tmp_path.glob("a.*"):
        path.unlink()
    assert wrong == []
