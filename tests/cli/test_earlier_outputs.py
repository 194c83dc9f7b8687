"""An output depends only on the stages before it."""

import numpy as np
import pytest
import tifffile

from support.exr import read_exr, write_exr
from support.program import contents

PLAIN = {"compression": "none"}


def write_overscan(path, seed=0):
    grey = np.random.default_rng(seed).random((12, 16)).astype("<f4")
    grey[5, 5] = np.nan
    write_exr(path, {"Y": grey}, origin=(-2, -2), display=(0, 0, 11, 7))
    return grey


@pytest.mark.parametrize("between", [{"gaussian": 1}, {"temporal_mean": 1}])
def test_a_later_resize_changes_no_save_and_no_save_changes_it(pipeline, tmp_path, between):
    grey = [write_overscan(tmp_path / f"in/{frame}.exr", frame) for frame in range(3)]

    def run(name, *stages):
        saves = [
            {"save": {"path": f"{name}/{each}/", **PLAIN}} if isinstance(each, str) else each
            for each in stages
        ]
        config = pipeline.config(saves, output=None)
        pipeline("run", config)
        return contents(tmp_path / name)

    resize = [{"resize": {"scale": 0.5}}, {"temporal_mean": 1}]
    whole = run("whole", "raw", between, "filtered", *resize, "small")
    assert "result: whole/raw/0.exr (16x12" in pipeline("plan", "config.yaml").stdout
    pipeline("check", "config.yaml", "--against", "cpu")
    assert whole == run("a", "raw") | run("b", between, "filtered") | run("c", between, *resize, "small")
    raw = read_exr(tmp_path / "whole/raw/1.exr")
    assert raw.box("dataWindow") == (-2, -2, 13, 9)
    assert np.array_equal(raw.channels["Y"], grey[1], equal_nan=True)
    assert read_exr(tmp_path / "whole/small/1.exr").box("dataWindow") == (-1, -1, 6, 4)


def test_a_backup_keeps_its_nan(pipeline, tmp_path):
    original = np.array([[np.nan, np.inf, 0.25]], np.float32)
    tifffile.imwrite(tmp_path / "a.tif", original)
    pipeline(
        "run", pipeline.config([{"save": "bak/"}, {"exposure": 1}], input="a.tif", output=None), "--in-place"
    )
    assert np.array_equal(tifffile.imread(tmp_path / "bak/a.tif"), original, equal_nan=True)
    assert tifffile.imread(tmp_path / "a.tif")[0, 2] == 0.5


def test_the_frame_at_fault_is_named_when_each_is_read_twice(pipeline, tmp_path):
    for frame in range(1, 5):
        write_overscan(tmp_path / f"in/{frame}.exr")
    config = pipeline.config([{"save": "raw/"}, {"resize": {"scale": 2}}], output="film.mp4")
    assert pipeline.report(config)["counts"]["done"] == 4
    write_exr(tmp_path / "in/3.exr", {"Y": np.zeros((20, 20), "<f4")})
    assert "error: in/3.exr" in pipeline("run", config, status=1).stderr
