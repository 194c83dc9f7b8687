import numpy as np
import pytest

from support.program import ROOT, load
from support.stages import SCIPY_MODES, assert_close, filter_all, filtered, psnr, random_floats, windows


def plain_nlm(picture, noise, patch, search, border):
    side = patch + search - 1
    seen = windows(picture, side, side, "clamp" if border == "shrink" else border)
    patches = np.lib.stride_tricks.sliding_window_view(seen, (patch, patch), (3, 4))
    own = patches[:, :, :, search // 2, search // 2, None, None]
    distances = ((patches - own) ** 2).mean((2, 5, 6))[:, :, None]
    h = 1.3 * noise / (patch * patch * picture.shape[2]) ** 0.25
    weights = np.exp(-np.maximum(distances - 2 * noise**2, 0) / h**2)
    if border == "shrink":
        weights = weights * ~np.isnan(windows(picture[..., :1], search, search, border))
    return (weights * patches[..., patch // 2, patch // 2]).sum((3, 4)) / weights.sum((3, 4))


@pytest.mark.parametrize("border", [*SCIPY_MODES, "shrink", "valid"])
def test_agrees_with_its_definition(pipeline, border):
    pictures = [random_floats(19, 23, 3), random_floats(36, 15, 1)]
    stage = {"nlm": {"noise": 0.25, "patch": 5, "search": 7, "border": border}}
    for picture, result in zip(pictures, filter_all(pipeline, [stage], pictures), strict=True):
        assert_close(result, plain_nlm(picture, 0.25, 5, 7, border), 1e-4)


def with_noise(clean, deviation, seed):
    return np.clip(
        np.rint(clean + np.random.default_rng(seed).normal(0, deviation, clean.shape)), 0, 255
    ).astype(np.uint8)


@pytest.mark.parametrize(("folder", "least"), [("set12", 28.55), ("kodak", 28.8)])
def test_quality_on_photographs(pipeline, data, folder, least):
    clean = [np.atleast_3d(load(path)) for path in sorted((data / folder).glob("*.png"))]
    noisy = [with_noise(picture, 25, seed) for seed, picture in enumerate(clean)]
    given, measured = (
        np.mean(
            [
                psnr(*pair)
                for pair in zip(filter_all(pipeline, [{"nlm": {"noise": noise}}], noisy), clean, strict=True)
            ]
        )
        for noise in ["25/255", "auto"]
    )
    print(f"{folder}: {given:.2f} dB with the noise given, {measured:.2f} dB with auto")
    assert given >= least
    assert measured >= given - 0.2


@pytest.mark.parametrize("deviation", [4, 20])
def test_auto_measures_each_picture_and_ignores_black_bars(pipeline, deviation):
    clean = load(ROOT / "examples/lake.png")
    noisy = np.pad(with_noise(clean, deviation, 1), ((120, 120), (0, 0), (0, 0)))
    given, measured = (
        psnr(filtered(pipeline, [{"nlm": noise}], noisy)[120:-120], clean)
        for noise in [deviation / 255, "auto"]
    )
    assert given > psnr(noisy[120:-120], clean) + 5
    assert measured > given - 0.3


def test_auto_leaves_a_clean_drawing_alone(pipeline):
    y, x = np.mgrid[-50:50, -50:50]
    disc = np.where(np.hypot(x, y) < 30, 200, 40).astype(np.uint8)[..., None]
    np.testing.assert_array_equal(filtered(pipeline, ["nlm"], disc), disc)


def test_depth_and_scale_do_not_change_the_result(pipeline):
    picture = with_noise(load(ROOT / "examples/lake.png")[:60, :80], 15, 2)
    inputs = [picture, picture.astype(np.uint16) * 257, (picture * 4.0).astype(np.float32)]
    eight, sixteen, large = filter_all(pipeline, ["nlm"], inputs, type="float")
    assert_close(sixteen, eight, 1e-4)
    assert_close(large / (4 * 255), eight, 1 / 255)
