"""Intensities as stored, lengths in the world's units, and the threshold of `median`."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from support.arrays import assert_same, numbers, refusal, result_of, run_on, save_array
from support.program import load, noise, save

COUNTS = numbers((20, 30), "uint16") * 40
STORED = {"path": "a.tif", "units": "stored"}


@pytest.fixture(autouse=True)
def picture(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", COUNTS)


def test_counts_stay_counts(pipeline, tmp_path):
    assert_same(result_of(pipeline, STORED, "b.tif", {"add": 100}), COUNTS + 100)
    assert_same(result_of(pipeline, STORED, "b.tif", type="float"), COUNTS.astype("float32"))
    assert_same(result_of(pipeline, STORED, "b.npy", {"clamp": {"max": 1000}}), COUNTS.clip(0, 1000))
    assert_same(
        result_of(pipeline, STORED, "b.tif", {"threshold": 2000}, type="uint8"), np.uint8(COUNTS > 2000)
    )
    save(tmp_path / "dark.png", COUNTS // 4)
    pipeline("run", pipeline.config([{"subtract": "dark"}], input=STORED, images={"dark": "dark.png"}))
    assert_same(tifffile.imread(tmp_path / "out/a.tif"), COUNTS - COUNTS // 4)


def test_every_16_bit_level_comes_back(pipeline, tmp_path):
    levels = np.arange(65536, dtype="uint16").reshape(256, 256)
    tifffile.imwrite(tmp_path / "a.tif", levels)
    for rounding in ["nearest", "truncate"]:
        assert_same(result_of(pipeline, STORED, "b.tif", {"add": 0}, rounding=rounding), levels)
    run_on(pipeline, STORED, "b.bmp")
    assert_same(load(tmp_path / "b.bmp"), np.uint8(np.rint(levels / 257)))


def test_alpha_is_not_counted(pipeline, tmp_path):
    pixels = noise(shape=(12, 16, 4))
    save(tmp_path / "a.png", pixels)
    run_on(pipeline, {"path": "a.png", "units": "stored"}, "b.png", {"gaussian": 1})
    run_on(pipeline, "a.png", "c.png", {"gaussian": 1})
    assert np.abs(load(tmp_path / "b.png").astype(int) - load(tmp_path / "c.png")).max() <= 1


@pytest.mark.parametrize("stage", [{"nlm": {"noise": 20}}, {"subtract": 100}, {"levels": {"white": 4000}}])
def test_counts_on_a_picture_warn(pipeline, stage):
    assert "input.units: stored" in run_on(pipeline, "a.tif", "b.tif", stage).stderr
    assert "warning" not in run_on(pipeline, STORED, "b.tif", stage).stderr


def test_shares_on_counts_warn(pipeline, tmp_path):
    stage = {"nlm": {"noise": "20/255"}}
    assert "less than one level" in run_on(pipeline, STORED, "b.tif", stage).stderr
    assert "warning" not in run_on(pipeline, "a.tif", "b.tif", stage).stderr
    assert "warning" not in run_on(pipeline, "a.tif", "b.tif", {"multiply": 65535}, {"subtract": 100}).stderr
    tifffile.imwrite(tmp_path / "float.tif", COUNTS.astype("float32"))
    assert "warning" not in run_on(pipeline, "float.tif", "b.tif", {"nlm": {"noise": 20}}).stderr


@pytest.mark.parametrize("border", ["clamp", "valid"])
def test_median_replaces_only_outliers(pipeline, tmp_path, border):
    volume = numbers((6, 20, 30), "uint16") * 40
    save_array(tmp_path / "a.npy", volume)
    for source, threshold, array in [
        (STORED, 400, COUNTS),
        ("a.tif", "400/65535", COUNTS),
        ("a.npy", 400, volume),
    ]:
        median = ndimage.median_filter(array, 4, mode="nearest")
        expected = np.where(np.abs(array.astype(int) - median) > 400, median, array)
        if border == "valid":
            expected = expected[(slice(2, -1),) * array.ndim]
        stage = {"median": {"size": 4, "threshold": threshold, "border": border}}
        assert_same(result_of(pipeline, source, "b.npy", stage), expected)


def test_millimetres_follow_each_axis_of_a_scan(pipeline, tmp_path):
    scan = numbers((12, 13, 14), "float32")
    save_array(tmp_path / "a.nii", scan)  # Its voxels are 2 x 3 x 4 mm.
    for sigma, voxels in [("3 mm", [1.5, 1, 0.75]), ("3000µm", [1.5, 1, 0.75]), (["4mm", 1], [2, 1, 0])]:
        result = result_of(pipeline, "a.nii", "b.nii", {"gaussian": {"sigma": sigma}})
        np.testing.assert_allclose(result, ndimage.gaussian_filter(scan, voxels, mode="nearest"), atol=1e-3)
    result = result_of(pipeline, "a.nii", "b.nii", {"median": "10 mm"})
    assert_same(result, ndimage.median_filter(scan, (5, 3, 3), mode="nearest"))


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 4), "metadata": {"unit": "micron"}},
        {"imagej": True, "resolution": (2, 4), "metadata": {"unit": "\\u00B5m"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}},
        {"resolution": (20000, 40000), "resolutionunit": "centimeter"},
    ],
)
def test_microns_follow_the_file_and_the_stages(pipeline, tmp_path, options):
    plane = COUNTS.astype("float32")
    tifffile.imwrite(tmp_path / "a.tif", plane, **options)
    twice = {"resize": {"scale": 2, "filter": "nearest"}}
    expected = ndimage.gaussian_filter(plane.repeat(2, 0).repeat(2, 1), [4, 2], mode="nearest")
    np.testing.assert_allclose(
        result_of(pipeline, "a.tif", "b.tif", twice, {"gaussian": "0.5 um"}), expected, rtol=1e-4
    )


def test_lengths_that_cannot_be_used(pipeline, tmp_path):
    save_array(tmp_path / "a.npy", COUNTS)
    assert "does not tell its spacing" in refusal(pipeline, "a.npy", {"gaussian": "1 mm"})
    assert "decimal point" in run_on(pipeline, "a.npy", "b.npy", {"gaussian": "1,5 mm"}, status=2).stderr
    assert "no unit" in run_on(pipeline, "a.npy", "b.npy", {"nlm": {"patch": "3 mm"}}, status=2).stderr
