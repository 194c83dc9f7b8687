"""Arrays here are indexed z, y, x."""

import numpy as np
import pytest
from scipy import ndimage

from support.stages import SCIPY_MODES, assert_close, cubes, filtered_array, random_floats

VOLUME = random_floats(7, 9, 37) * 200 - 50
KERNEL = random_floats(3, 2, 4, seed=1).astype(np.float64) - 0.3
STAGES = [
    ({"gaussian": {"sigma": 1.5}}, ndimage.gaussian_filter, {"sigma": 1.5}),
    ({"gaussian": {"sigma": [2, 0.5, 1]}}, ndimage.gaussian_filter, {"sigma": (1, 0.5, 2)}),
    ({"gaussian": {"sigma": [2, 1]}}, ndimage.gaussian_filter, {"sigma": (0, 1, 2)}),
    ({"box": {"size": [5, 2, 12]}}, ndimage.uniform_filter, {"size": (12, 2, 5)}),
    ({"box": {"size": 3, "anchor": [0, 1, 2]}}, ndimage.uniform_filter, {"size": 3, "origin": (1, 0, -1)}),
    ({"median": {"size": 3}}, ndimage.median_filter, {"size": 3}),
    ({"median": {"size": [5, 4, 2]}}, ndimage.median_filter, {"size": (2, 4, 5)}),
    ({"erode": {"size": [2, 3, 4]}}, ndimage.minimum_filter, {"size": (4, 3, 2)}),
    ({"dilate": {"size": 3}}, ndimage.maximum_filter, {"size": 3}),
    ({"convolve": {"kernel": KERNEL.tolist()}}, ndimage.convolve, {"weights": KERNEL}),
    ({"convolve": {"kernel": KERNEL[0].tolist()}}, ndimage.convolve, {"weights": KERNEL[:1]}),
    (
        {"convolve": {"row": [1, 2], "stack": [1, 0, -3], "scale": 0.5}},
        ndimage.convolve,
        {"weights": np.multiply.outer([1, 0, -3], [[0.5, 1]])},
    ),
]


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_filters_agree_with_scipy(pipeline, border):
    for stage, oracle, arguments in STAGES:
        bordered = {name: {**values, "border": border} for name, values in stage.items()}
        expected = oracle(VOLUME.astype(np.float64), mode=SCIPY_MODES[border], **arguments)
        assert_close(filtered_array(pipeline, [bordered], VOLUME), expected, 2e-4)


@pytest.mark.parametrize("border", ["shrink", "valid"])
def test_cut_windows(pipeline, border):
    seen = cubes(VOLUME, 3, border)
    counts = ~np.isnan(seen)
    bell = np.exp(-0.5 * (np.indices((3, 3, 3)) - 1.0) ** 2).prod(0)
    uneven = random_floats(3, 3, 3).astype(np.float64)
    in_order = np.sort(seen.reshape(*seen.shape[:3], -1))

    def weighted(weights):
        return np.nansum(seen * weights, (3, 4, 5)) / (counts * weights).sum((3, 4, 5))

    for name, values, expected in [
        ("box", {"size": 3}, weighted(1)),
        ("gaussian", {"sigma": 1, "radius": 1}, weighted(bell)),
        ("convolve", {"kernel": uneven.tolist()}, weighted(np.flip(uneven)) * uneven.sum()),
        (
            "median",
            {"size": 3},
            np.take_along_axis(in_order, counts.sum((3, 4, 5))[..., None] // 2, 3)[..., 0],
        ),
        ("erode", {"size": 3}, in_order[..., 0]),
    ]:
        assert_close(filtered_array(pipeline, [{name: {**values, "border": border}}], VOLUME), expected, 2e-4)


@pytest.mark.parametrize("shape", [(40, 50), (9, 20, 30)])
@pytest.mark.parametrize("border", ["shrink", "valid"])
def test_a_truncated_mean_of_whole_numbers_is_exact(pipeline, shape, border):
    numbers = np.random.default_rng(0).integers(-30000, 30000, shape, np.int16)
    seen = cubes(numbers, 3, border)
    axes = tuple(range(len(shape), 2 * len(shape)))
    expected = np.trunc(np.nansum(seen, axes) / (~np.isnan(seen)).sum(axes))
    result = filtered_array(pipeline, [{"box": {"size": 3, "border": border}}], numbers, rounding="truncate")
    assert result.dtype == np.int16
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("shape", [(60, 70), (5, 30, 30)])
@pytest.mark.parametrize(
    "weights", [{"kernel": [[1, 1, 1], [3, 3, 3], [1, 1, 1]]}, {"row": [1, 1, 1], "column": [1, 3, 1]}]
)
def test_a_truncated_convolution_of_whole_numbers_is_exact(pipeline, shape, weights):
    numbers = np.random.default_rng(0).integers(-30000, 30000, shape, np.int32)
    sums = ndimage.convolve(numbers, np.outer([1, 3, 1], [1, 1, 1]), mode="nearest", axes=(-2, -1))
    result = filtered_array(
        pipeline, [{"convolve": {**weights, "scale": "1/15"}}], numbers, rounding="truncate"
    )
    np.testing.assert_array_equal(result, np.trunc(sums / 15))


def test_slices_of_a_kernel_must_agree(pipeline):
    config = pipeline.config([{"convolve": {"kernel": [[[1], [2]], [[3]]]}}])
    assert "this slice of kernel has 1 row, and the first has 2" in pipeline("run", config, status=2).stderr


def test_per_pixel_stages_reach_every_slice(pipeline):
    noise = filtered_array(pipeline, [{"exposure": 1}, {"add_noise": 5}], VOLUME) - 2 * VOLUME
    np.testing.assert_allclose(noise.std((1, 2)), 5, rtol=0.2)
    assert abs(np.corrcoef(noise[0].flat, noise[1].flat)[0, 1]) < 0.2


@pytest.mark.parametrize(
    ("stage", "array", "message"),
    [
        ({"resize": {"scale": 2}}, VOLUME, "not on volumes"),
        ({"box": {"size": 8, "border": "valid"}}, VOLUME, "leaves no slices"),
        ({"convolve": {"stack": [1, 2]}}, VOLUME[0], "need a volume"),
        ({"nlml": {"search": 3, "neighbors": 27}}, VOLUME, "holds 27"),
    ],
)
def test_what_does_not_suit_the_array_is_named(pipeline, stage, array, message):
    np.save(pipeline.folder / "in.npy", array)
    result = pipeline("run", pipeline.config([stage], input="in.npy", output="out.npy"), status=1)
    assert message in result.stderr
    assert not (pipeline.folder / "out.npy").exists()
