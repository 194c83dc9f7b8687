import numpy as np
import pytest
from scipy.fft import dct

from support.program import ROOT, load
from support.stages import filter_all, filtered, psnr, random_floats

PROFILES = {"quality": (3, 19, 16, 32), "fast": (5, 13, 16, 16)}
OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


def wavelet_matrix(size, low):
    """A full periodic decomposition with Haar's high-pass filter, each row of length 1."""
    rows, smooth = [], np.eye(size)
    while len(smooth) > 1:
        rows.append(smooth[0::2] - smooth[1::2])
        smooth = sum(tap * np.roll(smooth, len(low) // 2 - 1 - n, 0)[0::2] for n, tap in enumerate(low))
    matrix = np.vstack([smooth, *rows])
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def plain_phase(noisy, basic, step, reach, size):
    guide, most = (noisy, 10) if basic is None else (basic, 3)
    bior = wavelet_matrix(8, [3, -3, -22, 22, 128, 128, 22, -22, -3, 3])
    forward = bior if basic is None else dct(np.eye(8), norm="ortho", axis=0)
    backward = np.linalg.inv(forward)
    window = np.outer(np.kaiser(8, 2), np.kaiser(8, 2))
    blocks, guides = (
        np.lib.stride_tricks.sliding_window_view(each, (8, 8), (1, 2)) for each in (noisy, guide)
    )
    ys, xs = np.indices(blocks.shape[1:3])
    sums, totals = np.zeros_like(noisy), np.zeros_like(noisy)
    for y, x in zip(ys[::step, ::step].flat, xs[::step, ::step].flat, strict=True):
        near = (abs(ys - y) <= reach) & (abs(xs - x) <= reach)
        distances = ((guides[0][near] - guides[0, y, x]) ** 2).mean((1, 2))
        count = 2 ** int(np.log2(min(size, (distances < most).sum())))
        group = [axis[near][np.argsort(distances)[:count]] for axis in (ys, xs)]
        haar = wavelet_matrix(count, [1, 1])
        spectrum, guiding = (
            np.einsum("mn,cnij->cmij", haar, forward @ each[:, *group] @ forward.T)
            for each in (blocks, guides)
        )
        gain = abs(spectrum) >= 2.7 if basic is None else guiding**2 / (guiding**2 + 1)
        estimates = backward @ np.einsum("mn,cmij->cnij", haar, spectrum * gain) @ backward.T
        weights = window / np.maximum((gain**2).sum((1, 2, 3)), 1)[:, None, None]
        for n, (top, left) in enumerate(zip(*group, strict=True)):
            sums[:, top : top + 8, left : left + 8] += weights * estimates[:, n]
            totals[:, top : top + 8, left : left + 8] += weights
    return sums / totals


def plain_bm3d(picture, noise, profile):
    step, reach, hard, wiener = PROFILES[profile]
    colour = OPPONENT if picture.shape[2] == 3 else np.eye(1)
    to_grid = [(0, -(side - 8) % step) for side in picture.shape[:2]]
    noisy = np.pad(picture @ colour.T / noise, [*to_grid, (0, 0)], "symmetric").transpose(2, 0, 1)
    clean = plain_phase(noisy, plain_phase(noisy, None, step, reach, hard), step, reach, wiener)
    return (clean.transpose(1, 2, 0) @ colour * noise)[: picture.shape[0], : picture.shape[1]]


def with_noise(clean, deviation, seed=0):
    return (clean + np.random.default_rng(seed).normal(0, deviation, clean.shape)).astype(np.float32)


def lake():
    return load(ROOT / "examples/lake.png") / 255


@pytest.mark.parametrize("profile", PROFILES)
def test_agrees_with_the_papers_steps_in_doubles(pipeline, profile):
    pictures = [with_noise(lake()[40:97, 60:169], 0.04), with_noise(lake()[20:120, 100:146, :1], 0.04)]
    results = filter_all(pipeline, [{"bm3d": {"noise": 0.04, "profile": profile}}], pictures)
    for picture, result in zip(pictures, results, strict=True):
        assert psnr(result, plain_bm3d(picture, 0.04, profile), 1) > 68


def mean_psnr(pipeline, stage, noisy, clean):
    results = filter_all(pipeline, [stage], noisy)
    return np.mean([psnr(*pair, 1) for pair in zip(results, clean, strict=True)])


def photographs(folder, level):
    clean = [np.atleast_3d(load(path)) / 255 for path in sorted(folder.glob("*.png"))]
    return [with_noise(picture, level / 255, seed) for seed, picture in enumerate(clean)], clean


@pytest.mark.parametrize(("level", "published"), [(15, 32.37), (25, 29.97), (50, 26.72)])
def test_set12_reaches_the_published_figures(pipeline, data, level, published):
    pictures = photographs(data / "set12", level)
    quality, fast, measured = (
        mean_psnr(pipeline, {"bm3d": values}, *pictures)
        for values in [level / 255, {"noise": level / 255, "profile": "fast"}, "auto"]
    )
    print(f"noise {level}: quality {quality:.2f} dB, fast {fast:.2f}, quality with auto {measured:.2f}")
    assert quality >= published - 0.1
    assert fast >= published - 0.5
    assert measured >= quality - 0.15


def test_beats_nlm_in_colour(pipeline, data):
    pictures = photographs(data / "kodak", 25)
    bm3d, nlm = (mean_psnr(pipeline, {name: "25/255"}, *pictures) for name in ["bm3d", "nlm"])
    print(f"Kodak: bm3d {bm3d:.2f} dB, nlm {nlm:.2f}")
    assert bm3d >= nlm + 1.5


def test_ten_runs_give_the_same_bytes(pipeline):
    picture = with_noise(lake(), 0.08)
    filtered(pipeline, ["bm3d"], picture)
    first = (pipeline.folder / "out/0.tif").read_bytes()
    for run in range(9):
        pipeline("run", pipeline.config(["bm3d"]), "--force", "--threads", str(1 + run % 4))
        assert (pipeline.folder / "out/0.tif").read_bytes() == first


@pytest.mark.parametrize("profile", PROFILES)
def test_one_bright_pixel_in_the_dark_stays_as_it_is(pipeline, profile):
    pictures = [np.zeros((40, 50, channels), np.float32) for channels in (1, 3, 3)]
    for picture, level in zip(pictures, [1, 65504, 3e38], strict=True):
        picture[17, 23] = level
    results = filter_all(pipeline, [{"bm3d": {"noise": 0.0001, "profile": profile}}], pictures)
    for picture, result in zip(pictures, results, strict=True):
        np.testing.assert_allclose(result, picture, rtol=1e-6, atol=0.001)


def test_images_smaller_than_a_block_are_denoised(pipeline):
    shapes = [(1, 1, 3), (3, 7, 1), (7, 60, 3), (60, 2, 1)]
    pictures = [with_noise(np.full(shape, 0.5), 0.05) for shape in shapes]
    results = filter_all(pipeline, [{"bm3d": 0.05}], pictures)
    np.testing.assert_allclose(results[0], pictures[0], atol=0.01)
    for picture, result in zip(pictures[1:], results[1:], strict=True):
        assert result.shape == picture.shape
        assert psnr(result, 0.5, 1) > psnr(picture, 0.5, 1) + 1


def test_depth_and_scale_do_not_change_the_result(pipeline):
    picture = np.clip(np.rint(with_noise(lake()[:60, :80], 0.05) * 255), 0, 255).astype(np.uint8)
    inputs = [
        picture,
        picture.astype(np.uint16) * 257,
        picture * np.float32(1e6 / 255),
        picture * np.float32(1e-6 / 255),
    ]
    eight, *others = filter_all(pipeline, ["bm3d"], inputs, type="float")
    for other, scale in zip(others, [1, 1e6, 1e-6], strict=True):
        assert psnr(other / scale, eight, 1) > 55


def test_no_noise_changes_nothing(pipeline):
    picture = random_floats(20, 30, 3)
    np.testing.assert_array_equal(filtered(pipeline, [{"bm3d": 0}], picture), picture)


def test_valid_keeps_what_no_border_can_change(pipeline):
    picture = with_noise(lake()[:150, :160], 0.05)
    whole, inner = (
        filtered(pipeline, [{"bm3d": {"noise": 0.05, "profile": "fast", "border": border}}], picture)
        for border in ["shrink", "valid"]
    )
    np.testing.assert_array_equal(inner, whole[66:-66, 66:-66])
