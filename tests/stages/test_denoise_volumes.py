"""What `denoise` does to a volume."""

import runpy

import nibabel
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from support.program import ROOT
from support.stages import assert_close, filtered_array, psnr

PHANTOM = runpy.run_path(ROOT / "examples/generate.py")["head"]()


def rician(clean, level):
    random = np.random.default_rng(0)
    real, imaginary = (random.normal(0, level, clean.shape) for _ in range(2))
    return np.hypot(clean + real, imaginary).astype(np.float32)


def gaussian(clean, level):
    return (clean + np.random.default_rng(0).normal(0, level, clean.shape)).astype(np.float32)


def by_definition(noisy, level):
    pilot = noisy.astype(float)
    for axis in range(3):
        pilot = ndimage.convolve1d(pilot, np.array([1, 4, 1]) / 6, axis, mode="nearest")
    places, pilots = (
        sliding_window_view(each, (3, 3, 3)) for each in (np.arange(noisy.size).reshape(noisy.shape), pilot)
    )
    removed, uses = np.zeros(noisy.size), np.zeros(noisy.size)
    for start in np.ndindex(places.shape[:3]):
        if any(start[axis] % 3 and start[axis] != places.shape[axis] - 1 for axis in (0, 1)):
            continue
        window = tuple(slice(max(at - 3, 0), at + 4) for at in start)
        distances = ((pilots[window] - pilots[start]) ** 2).sum((3, 4, 5)).ravel()
        members = places[window].reshape(-1, 27)[distances.argsort()[:64]]
        samples = noisy.ravel()[members] - noisy.ravel()[members].mean(0, dtype=float)
        variances, vectors = np.linalg.eigh(samples.T @ samples / 64)
        gains = np.where(variances > (1 + np.sqrt(27 / 64)) ** 2 * level**2, 1 - level**2 / variances, 0)
        np.add.at(removed, members, samples - samples @ vectors * gains @ vectors.T)
        np.add.at(uses, members, 1)
    return noisy - (removed / uses).reshape(noisy.shape)


def test_agrees_with_its_definition(pipeline):
    noisy = gaussian(PHANTOM[4:14, 10:21, 8:29] + 500, 20)
    np.save(pipeline.folder / "in.npy", noisy)
    report = pipeline.report(pipeline.config(["denoise"], input="in.npy", output="out.npy"))
    expected = by_definition(noisy, report["files"][0]["measured"][0]["noise"])
    error = np.load(pipeline.folder / "out.npy") - expected
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(noisy - expected)


@pytest.mark.parametrize(("profile", "bar"), [("fast", 31.0), ("quality", 31.2)])
def test_quality_on_a_head(pipeline, data, profile, bar):
    head = nibabel.load(data / "mri/someones_anatomy.nii.gz").get_fdata()
    clean = (head - head.min()) / np.ptp(head) * 255
    score = psnr(filtered_array(pipeline, [{"denoise": {"profile": profile}}], rician(clean, 15)), clean)
    print(f"denoise, {profile}: {score:.2f} dB")
    assert score >= bar


def test_the_floor_of_a_magnitude_scan_goes(pipeline):
    noisy = rician(PHANTOM, 30)
    result = filtered_array(pipeline, ["denoise"], noisy)
    assert result[ndimage.binary_erosion(PHANTOM == 0)].mean() < 0.25 * 30
    assert psnr(result, PHANTOM) > psnr(noisy, PHANTOM) + 8


@pytest.mark.parametrize("offset", [0, -100, 1000])
def test_other_volumes_keep_their_brightness(pipeline, offset):
    clean = PHANTOM + offset
    noisy = gaussian(clean, 30)
    result = filtered_array(pipeline, ["denoise"], noisy)
    for part in (PHANTOM == 0, PHANTOM > 0):
        assert result[part].mean() == pytest.approx(clean[part].mean(), abs=2)
    assert psnr(result, clean) > psnr(noisy, clean) + 6


def test_strength_mixes_the_noise_back(pipeline):
    noisy = gaussian(PHANTOM[:12], 30)
    whole = filtered_array(pipeline, ["denoise"], noisy)
    assert_close(filtered_array(pipeline, [{"denoise": 0.25}], noisy), noisy + 0.25 * (whole - noisy), 1e-4)


@pytest.mark.parametrize("shape", [(2, 40, 40), (3, 30, 5), (40, 4, 40)])
def test_thin_volumes_gain(pipeline, shape):
    noisy = gaussian(np.full(shape, 200), 10)
    assert psnr(filtered_array(pipeline, ["denoise"], noisy), 200) > psnr(noisy, 200) + 6


def test_a_volume_of_one_value_stays(pipeline):
    flat = np.full((5, 6, 7), 3, np.float32)
    assert np.array_equal(filtered_array(pipeline, ["denoise"], flat), flat)
