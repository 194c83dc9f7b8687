"""nlm on volumes, nlml and patch_search. Arrays here are indexed z, y, x."""

import nibabel
import numpy as np
import pytest
from scipy import optimize, special

from support.stages import SCIPY_MODES, assert_close, cubes, filtered_array, psnr, random_floats

BORDERS = [*SCIPY_MODES, "shrink", "valid"]


def rician(clean, deviation, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(0, deviation, (2, *clean.shape))
    return np.hypot(clean + real, imaginary).astype(np.float32)


def ramp(*shape):
    """From no signal at all to a strong one."""
    return rician(np.broadcast_to(np.maximum(np.linspace(-60, 200, shape[-1]), 0), shape), 10)


def plain_search(array, patch, search, border):
    """Each window's sums of squared differences and centre values, in its order; NaN where it is cut."""
    axes = array.ndim
    seen = cubes(array, patch + search - 1, "clamp" if border == "shrink" else border)
    patches = np.lib.stride_tricks.sliding_window_view(seen, (patch,) * axes, tuple(range(axes, 2 * axes)))
    patches = patches.reshape(*seen.shape[:axes], search**axes, patch**axes)
    distances = ((patches - patches[..., search**axes // 2, None, :]) ** 2).sum(-1)
    if border == "shrink":
        distances += 0 * cubes(array, search, border).reshape(distances.shape)
    return distances, patches[..., patch**axes // 2] + 0 * distances


def plain_nearest(array, patch, search, keep, border):
    distances, values = plain_search(array, patch, search, border)
    order = np.argsort(distances, kind="stable")[..., :keep]
    return np.take_along_axis(distances, order, -1), np.take_along_axis(values, order, -1)


def plain_fit(samples, noise):
    m = samples[~np.isnan(samples)]
    second = np.mean(m**2)

    def variance(amplitude):
        return (second - amplitude**2) / 2 if noise == "local" else noise**2

    def excess(amplitude):
        x = amplitude * m / variance(amplitude)
        return np.mean(m * special.i1e(x) / special.i0e(x)) - amplitude

    has_signal = np.mean(m**4) < 2 * second**2 if noise == "local" else second > 2 * noise**2
    amplitude = optimize.brentq(excess, 0.005 * m.mean(), m.mean()) if has_signal else 0
    return amplitude, np.sqrt(variance(amplitude))


def searched(pipeline, array, **values):
    filtered_array(pipeline, [{"patch_search": {"distances": "d.npy", "values": "v.npy", **values}}], array)
    return np.load(pipeline.folder / "d.npy"), np.load(pipeline.folder / "v.npy")


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "patch", "keep"), [((8, 11, 19), 3, 70), ((9, 10, 11), 5, 9), ((12, 35), 3, 12)]
)
def test_patch_search_agrees_with_its_definition(pipeline, border, shape, patch, keep):
    # Whole numbers: their sums are exact, and the many ties show the order.
    array = np.rint(random_floats(*shape) * 9)
    for wanted, expected in [
        ("all", plain_search(array, patch, 5, border)),
        (keep, plain_nearest(array, patch, 5, keep, border)),
    ]:
        distances, values = searched(pipeline, array, patch=patch, search=5, keep=wanted, border=border)
        np.testing.assert_array_equal(distances, np.nan_to_num(expected[0], nan=np.finfo(np.float32).max))
        np.testing.assert_array_equal(values, np.nan_to_num(expected[1]))


@pytest.mark.parametrize("border", ["clamp", "shrink"])
@pytest.mark.parametrize("noise", [10, "local"])
def test_nlml_agrees_with_its_definition(pipeline, border, noise):
    volume = np.rint(ramp(6, 9, 21))
    stage = {"nlml": {"noise": noise, "search": 5, "neighbors": 30, "border": border, "noise_map": "map.npy"}}
    result = np.stack([filtered_array(pipeline, [stage], volume), np.load(pipeline.folder / "map.npy")], -1)
    expected = np.apply_along_axis(plain_fit, -1, plain_nearest(volume, 3, 5, 31, border)[1], noise)
    assert (expected[..., 0] == 0).any()
    # Next to 0 the likelihood is so flat that floats cannot place its peak.
    is_clear = (expected[..., 0] == 0) | (expected[..., 0] > 4)
    assert_close(result[is_clear], expected[is_clear], 2e-3)
    assert_close(result, expected, 0.3)


@pytest.mark.parametrize("noise", [0.01, "local"])
def test_nlml_holds_where_the_bessel_function_overflows(pipeline, noise):
    volume = rician(np.full((5, 6, 7), 1000.0), 0.01)
    stage = {"nlml": {"noise": noise, "search": 3, "neighbors": 26, "noise_map": "map.npy"}}
    result = filtered_array(pipeline, [stage], volume)
    expected = np.apply_along_axis(plain_fit, -1, plain_search(volume, 3, 3, "clamp")[1], noise)
    assert_close(result, expected[..., 0], 1e-6)
    np.testing.assert_allclose(np.load(pipeline.folder / "map.npy"), expected[..., 1], rtol=0.02)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "patch", "model"),
    [((8, 11, 19), 3, "rician"), ((9, 10, 11), 5, "gaussian"), ((12, 35), 3, "rician")],
)
def test_nlm_agrees_with_its_definition(pipeline, border, shape, patch, model):
    array = ramp(*shape)
    distances, values = plain_search(array, patch, 5, border)
    samples = patch ** len(shape)
    h = 1.3 * 10 / samples**0.25 * (1.3 if len(shape) == 3 else 1)
    weights = np.exp(-np.maximum(distances / samples - 200, 0) / h**2)
    power = 2 if model == "rician" else 1
    mean = np.nansum(weights * values**power, -1) / np.nansum(weights, -1)
    stage = {"nlm": {"noise": 10, "patch": patch, "search": 5, "model": model, "border": border}}
    result = filtered_array(pipeline, [stage], array)
    assert_close(result**power, np.maximum(mean - 200, 0) if model == "rician" else mean, 1e-3)


@pytest.mark.parametrize("stage", [{"nlm": {"model": "rician"}}, {"nlml": {"neighbors": 100}}])
def test_a_weak_signal_loses_its_bias(pipeline, stage):
    volume = rician(np.full((20, 24, 28), 20.0), 10)
    assert volume.mean() > 22.5
    result = filtered_array(
        pipeline, [{name: {"noise": 10, **values} for name, values in stage.items()}], volume
    )
    assert abs(result.mean() - 20) < 1


@pytest.mark.parametrize("level", [0, 15, 30, 200])
@pytest.mark.parametrize("is_masked", [False, True])
def test_auto_measures_rician_noise_at_any_signal(pipeline, level, is_masked):
    volume = np.pad(rician(np.full((8, 90, 100), float(level)), 10), ((0, 40 * is_masked), (0, 0), (0, 0)))
    filtered_array(pipeline, [{"nlml": {"search": 3, "noise_map": "map.npy"}}], volume)
    np.testing.assert_allclose(np.load(pipeline.folder / "map.npy"), 10, rtol=0.12)


@pytest.mark.parametrize(
    ("name", "values", "least"), [("nlm", {"model": "rician"}, 29.7), ("nlml", {}, 28.0)]
)
def test_quality_on_a_head(pipeline, data, name, values, least):
    head = nibabel.load(data / "mri/someones_anatomy.nii.gz").get_fdata()
    clean = (head - head.min()) / np.ptp(head) * 255
    noisy = rician(clean, 15)
    scores = {
        noise: psnr(filtered_array(pipeline, [{name: {"noise": noise, **values}}], noisy), clean)
        for noise in [15, "auto", *["local"] * (name == "nlml")]
    }
    print(
        f"{name}: noisy {psnr(noisy, clean):.2f} dB;", *(f"{key}: {each:.2f}" for key, each in scores.items())
    )
    assert scores[15] >= least
    assert scores["auto"] >= least - 0.2
