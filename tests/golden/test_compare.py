"""`compare`: its figures beside scikit-image's, and its tolerances."""

import json

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from support.program import load, noise, save, save_all


def assert_figures_agree(pipeline, a, b, white):
    for name, pixels in [("a.tif", a), ("b.tif", b)]:
        tifffile.imwrite(pipeline.folder / name, pixels, photometric="rgb" if a.ndim == 3 else "minisblack")
    (found,) = json.loads(pipeline("compare", "a.tif", "b.tif", "--json", status=1).stdout)["files"]
    a, b = a.astype(np.float64), b.astype(np.float64)
    ssim = structural_similarity(a, b, data_range=white, channel_axis=2 if a.ndim == 3 else None)
    assert found["ssim"] == pytest.approx(ssim, abs=1e-9)
    assert found["psnr"] == pytest.approx(peak_signal_noise_ratio(a, b, data_range=white), abs=1e-9)
    assert found["max_error"] == pytest.approx(np.abs(a - b).max() / white)


def test_figures_on_photographs(pipeline, data):
    paths = sorted((data / "kodak").glob("*.png"))[:3] + sorted((data / "set12").glob("*.png"))[:3]
    assert len(paths) == 6
    for seed, path in enumerate(paths):
        clean = load(path)
        noisy = (clean + np.random.default_rng(seed).normal(0, 15, clean.shape)).clip(0, 255).astype(np.uint8)
        assert_figures_agree(
            pipeline, clean, ndimage.uniform_filter1d(clean, 5, 0) if seed % 2 else noisy, 255
        )


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f2", 1), ("f4", 1), ("f8", 1)])
@pytest.mark.parametrize("shape", [(7, 7), (31, 9, 3), (8, 40, 4)])
def test_figures_at_each_depth(pipeline, dtype, white, shape):
    a, other = np.random.default_rng(len(shape)).random((2, *shape))
    assert_figures_agree(pipeline, (a * white).astype(dtype), ((a + other) / 2 * white).astype(dtype), white)


def test_black_8x8_is_not_black_9x9(pipeline, tmp_path):
    save(tmp_path / "a.png", np.zeros((8, 8), np.uint8))
    save(tmp_path / "b.png", np.zeros((9, 9), np.uint8))
    assert "b.png: the size differs" in pipeline("compare", "a.png", "b.png", status=1).stdout
    assert "max error 0, PSNR inf dB, SSIM 1.00000" in pipeline("compare", "a.png", "a.png").stdout
    assert "'c.png' is unreadable" in pipeline("compare", "a.png", "c.png", status=1).stdout


def test_nan_on_both_sides_is_equal(pipeline, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[np.nan, np.inf, 0.5]], np.float32))
    tifffile.imwrite(tmp_path / "b.tif", np.array([[-np.nan, np.inf, 0.5001]], np.float32))
    pipeline("compare", "a.tif", "b.tif", "--min-ssim", 0.99, "--min-psnr", 60)


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 1),
        ("--max-error 10/255", 0),
        ("--max-error 9/255", 1),
        ("--max-fraction 2%", 0),
        ("--max-fraction 1.9%", 1),
        ("--min-psnr 45", 0),  # 10 log10(255^2 / 2) = 45.12
        ("--min-psnr 45.2", 1),
        ("--min-psnr 45 --max-error 9/255", 1),
        ("--min-ssim 0.9", 0),
        ("--min-ssim 0.999", 1),
        ("--min-ssim 2", 2),
    ],
)
def test_tolerances(pipeline, tmp_path, flags, status):
    pixels = np.full((10, 10, 3), 100, np.uint8)
    save(tmp_path / "a.png", pixels)
    pixels[4, 4:6] += 10
    save(tmp_path / "b.png", pixels)
    pipeline("compare", "a.png", "b.png", *flags.split(), status=status)


def test_folders_are_paired_by_name_then_by_stem(pipeline, tmp_path):
    save_all(tmp_path / "a", "1.png", "sub/2.png")
    save_all(tmp_path / "b", "1.png", "sub/2.bmp")
    assert "2 passed" in pipeline("compare", "a", "b").stdout
    save(tmp_path / "a/3.png", noise())
    save(tmp_path / "b/4.png", noise())
    text = pipeline("compare", "a", "b", status=1).stdout
    assert "3.png: missing from 'b'" in text and "4.png: missing from 'a'" in text


def test_empty_folders_fail(pipeline, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "b").mkdir()
    assert "nothing was compared" in pipeline("compare", "a", "b", status=1).stdout


def compare_files(pipeline, expected, actual, extension, *flags, status):
    for name, pixels in [("a", expected), ("b", actual)]:
        (np.save if extension == "npy" else tifffile.imwrite)(pipeline.folder / f"{name}.{extension}", pixels)
    text = pipeline("compare", f"a.{extension}", f"b.{extension}", "--json", *flags, status=status).stdout
    return json.loads(text)["files"][0]


def levels(top, dtype):
    values = np.random.default_rng(0).integers(0, top + 1, (50, 60)).astype(dtype)
    values[0, :2] = 0, top
    return values


def tipped(values, count):
    result = values.copy()
    result.flat[:count] ^= 1
    return result


HOT = np.where(np.arange(3000).reshape(50, 60) == 9, 65000, levels(4095, "u2")).astype("u2")


@pytest.mark.parametrize(
    ("extension", "expected", "change", "status"),
    [
        *((extension, levels(1, "u1"), lambda mask: 1 - mask, 1) for extension in ["npy", "tif"]),
        *((extension, levels(1, "u1"), lambda mask: tipped(mask, 1), 1) for extension in ["npy", "tif"]),
        *((extension, levels(40, "u1"), lambda labels: labels + 1, 1) for extension in ["npy", "tif"]),
        *((extension, levels(40, "u1"), lambda dark: tipped(dark, 30), 0) for extension in ["npy", "tif"]),
        *((extension, levels(255, "u1"), lambda full: full ^ 1, 0) for extension in ["npy", "tif"]),
        ("tif", levels(4095, "u2"), lambda values: values + 60, 1),
        ("tif", levels(4095, "u2"), lambda values: values + 3, 0),
        ("tif", HOT, lambda values: values + 60, 1),
        ("tif", levels(65000, "u2"), lambda values: values + 60, 0),
        ("tif", levels(4095, "u4"), lambda values: values + 60, 1),
        ("tif", levels(100, "f4") / 1e6, lambda faint: 2 * faint, 1),
        ("tif", levels(100, "f4") / 1e6, lambda faint: faint * np.float32(1.0001), 0),
    ],
)
def test_the_default_tolerance_follows_the_data(pipeline, extension, expected, change, status):
    compare_files(pipeline, expected, change(expected), extension, status=status)


@pytest.mark.parametrize("extension", ["tif", "npy"])
def test_range_sets_the_peak(pipeline, extension):
    a = levels(3000, "u2")
    b = a + levels(60, "u2")[::-1]
    found = compare_files(pipeline, a, b, extension, "--range", 4095, "--min-psnr", 50, status=1)
    assert found["range"] == pytest.approx(4095)
    assert found["psnr"] == pytest.approx(peak_signal_noise_ratio(a, b, data_range=4095))
    assert found["ssim"] == pytest.approx(structural_similarity(a, b, data_range=4095))
    unit = "/4095" if extension == "tif" else ""
    for error, status in [(60, 0), (59, 1)]:
        compare_files(
            pipeline, a, b, extension, "--range", 4095, "--max-error", f"{error}{unit}", status=status
        )
