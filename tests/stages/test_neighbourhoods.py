"""Window stages against SciPy, and against plain sums in doubles where SciPy has no such border or filter."""

import os

import numpy as np
import pytest
from scipy import ndimage

from support.program import load, save
from support.stages import SCIPY_MODES, assert_close, filter_all, filtered, random_floats, windows

# The small ones are narrower than most windows, so the border applies again and again.
PICTURES = [random_floats(41, 52, 3), random_floats(5, 3, 1), random_floats(1, 1, 3)]
BORDERS = [*SCIPY_MODES, "shrink", "valid"]


def kernel(height, width):
    return np.random.default_rng(width).normal(size=(height, width)) / np.sqrt(height * width)


def convolution(weights):
    return (
        {"convolve": {"kernel": weights.tolist()}},
        lambda a, mode: ndimage.convolve(a, weights, mode=mode),
    )


def sized(name, function, width, height):
    return ({name: {"size": [width, height]}}, lambda a, mode: function(a, (height, width), mode=mode))


def gaussian(x, y):
    return ({"gaussian": {"sigma": [x, y]}}, lambda a, mode: ndimage.gaussian_filter(a, (y, x), mode=mode))


def unsharp(sigma):
    return (
        {"unsharp": {"sigma": sigma, "amount": 2}},
        lambda a, mode: 3 * a - 2 * ndimage.gaussian_filter(a, sigma, mode=mode),
    )


def sobel(direction, combine):
    return (
        {"sobel": {"direction": direction}},
        lambda a, mode: combine(ndimage.sobel(a, 1, mode=mode), ndimage.sobel(a, 0, mode=mode)),
    )


IN_SCIPY = [
    gaussian(1.5, 0.7),
    gaussian(100, 6),
    gaussian(1200, 700),
    unsharp(1),
    unsharp(5),
    sized("box", ndimage.uniform_filter, 4, 5),
    sized("box", ndimage.uniform_filter, 101, 36),
    sized("box", ndimage.uniform_filter, 5001, 4400),
    sized("erode", ndimage.minimum_filter, 4500, 2),
    *(sized("median", ndimage.median_filter, *size) for size in [(3, 3), (5, 5), (7, 7), (4, 9)]),
    sized("erode", ndimage.minimum_filter, 3, 4),
    sized("erode", ndimage.minimum_filter, 40, 17),
    sized("dilate", ndimage.maximum_filter, 6, 5),
    sized("dilate", ndimage.maximum_filter, 2, 70),
    convolution(kernel(5, 5)),
    convolution(kernel(2, 4)),
    convolution(kernel(9, 10)),
    convolution(kernel(4, 1) * kernel(1, 6)),
    sobel("x", lambda x, _: x),
    sobel("y", lambda _, y: y),
    sobel("magnitude", np.hypot),
]


def with_border(stage, border):
    return [{name: {**values, "border": border}} for name, values in stage.items()]


@pytest.mark.parametrize(("stage", "reference"), IN_SCIPY, ids=[next(iter(stage)) for stage, _ in IN_SCIPY])
def test_agrees_with_scipy_in_each_border_mode(pipeline, stage, reference):
    for border, mode in SCIPY_MODES.items():
        for picture, result in zip(
            PICTURES, filter_all(pipeline, with_border(stage, border), PICTURES), strict=True
        ):
            planes = np.moveaxis(picture.astype(np.float64), 2, 0)
            assert_close(result, np.dstack([reference(plane, mode) for plane in planes]))


def weighted_mean(seen, weights):
    weights = np.where(np.isnan(seen), 0, weights)
    return np.nansum(seen * weights, (3, 4)) / weights.sum((3, 4))


def bell(radius, sigma):
    line = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.outer(line, line)


def upper_median(seen):
    ordered = np.sort(seen.reshape(*seen.shape[:3], -1))
    return np.take_along_axis(ordered, (~np.isnan(ordered)).sum(3, keepdims=True) // 2, 3)[..., 0]


def bilateral(seen):
    differences = ((seen - seen[..., 3:4, 3:4]) ** 2).sum(2, keepdims=True)
    return weighted_mean(seen, bell(3, 1.5) * np.exp(-differences / (2 * 0.3**2)))


AVERAGE = np.abs(kernel(3, 5)) / np.abs(kernel(3, 5)).sum()
BY_DEFINITION = [
    ({"gaussian": {"sigma": 1}}, (9, 9), lambda seen: weighted_mean(seen, bell(4, 1))),
    ({"gaussian": {"sigma": 9, "radius": 17}}, (35, 35), lambda seen: weighted_mean(seen, bell(17, 9))),
    ({"box": {"size": [37, 4]}}, (4, 37), lambda seen: np.nanmean(seen, (3, 4))),
    ({"median": {"size": 5}}, (5, 5), upper_median),
    ({"median": {"size": [2, 9]}}, (9, 2), upper_median),
    ({"erode": {"size": 3}}, (3, 3), lambda seen: np.nanmin(seen, (3, 4))),
    ({"dilate": {"size": 21}}, (21, 21), lambda seen: np.nanmax(seen, (3, 4))),
    (
        {"convolve": {"kernel": AVERAGE.tolist()}},
        (3, 5),
        lambda seen: weighted_mean(seen, AVERAGE[::-1, ::-1]),
    ),
    ({"bilateral": {"sigma": 1.5, "range": 0.3}}, (7, 7), bilateral),
]


@pytest.mark.parametrize(
    ("stage", "size", "reference"), BY_DEFINITION, ids=[next(iter(case[0])) for case in BY_DEFINITION]
)
def test_agrees_with_its_definition(pipeline, stage, size, reference):
    for border in BORDERS if "bilateral" in stage else ["shrink", "valid"]:
        result = filtered(pipeline, with_border(stage, border), PICTURES[0])
        assert_close(result, reference(windows(PICTURES[0], *size, border)))


def test_a_shrunk_edge_detector_sees_no_edge_at_the_border(pipeline):
    flat = np.full((6, 7, 1), 0.5, np.float32)
    for stage in [{"sobel": {}}, {"convolve": {"kernel": [[0, 1, 0], [1, -4, 1], [0, 1, 0]]}}]:
        assert_close(filtered(pipeline, with_border(stage, "shrink"), flat), flat * 0)


def test_unsharp_leaves_detail_below_its_threshold(pipeline):
    picture = PICTURES[0].astype(np.float64)
    detail = picture - ndimage.gaussian_filter(picture, (1, 1, 0), mode="nearest")
    result = filtered(pipeline, [{"unsharp": {"sigma": 1, "threshold": "20%"}}], PICTURES[0])
    is_clear = np.abs(np.abs(detail) - 0.2) > 1e-5
    assert_close(result[is_clear], (picture + detail * (np.abs(detail) >= 0.2))[is_clear])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("width", "height"), [(3, 3), (9, 9), (4, 2), (31, 31), (90, 70)])
def test_a_truncated_box_is_the_integer_sum_over_the_count(pipeline, dtype, width, height):
    top = np.iinfo(dtype).max
    random = np.random.default_rng(3)
    # The second has means a hair below a whole level.
    pictures = [
        random.integers(0, top + 1, (40, 48, 3)).astype(dtype),
        (top - (random.random((40, 48, 1)) < 0.002)).astype(dtype),
    ]
    for border in ["shrink", "clamp"]:
        results = filter_all(
            pipeline, [{"box": {"size": [width, height], "border": border}}], pictures, rounding="truncate"
        )
        for picture, result in zip(pictures, results, strict=True):
            seen = windows(picture, height, width, border)
            np.testing.assert_array_equal(result, np.nansum(seen, (3, 4)) // (~np.isnan(seen)).sum((3, 4)))


@pytest.mark.parametrize("stage", [{"box": {"size": 7}}, {"box": {"size": 11}}, {"gaussian": {"sigma": 0.8}}])
def test_every_constant_survives_truncation(pipeline, stage):
    steps = np.arange(256, dtype=np.uint8).repeat(12)[None, :, None].repeat(3, 0)
    result = filtered(pipeline, [stage], steps, rounding="truncate")
    np.testing.assert_array_equal(result[:, 6::12], steps[:, 6::12])


def test_one_huge_value_does_not_spoil_a_long_box(pipeline):
    picture = np.full((300, 300, 1), 0.25, np.float32)
    picture[10, 10] = 1e30
    result = filtered(pipeline, [{"box": 71}], picture)
    assert_close(result[46:], picture[46:])
    assert_close(result[:, 46:], picture[:, 46:])


def test_a_black_picture_stays_black_through_a_median(pipeline):
    assert not filtered(pipeline, [{"median": 7}], np.zeros((20, 20, 3), np.uint8)).any()


@pytest.mark.parametrize(
    "stage",
    [
        {"resize": {"width": 1, "border": "shrink"}},
        {"resize": {"width": 1}},
        {"box": {"size": [2, 1], "border": "wrap"}},
    ],
)
def test_a_transparent_neighbour_lends_no_colour(pipeline, stage):
    save(pipeline.folder / "in/a.png", np.array([[[255, 255, 255, 255], [0, 0, 0, 0]]], np.uint8))
    pipeline("run", pipeline.config([stage]))
    assert load(pipeline.folder / "out/a.png")[0, 0].tolist() in ([255, 255, 255, 127], [255, 255, 255, 128])


@pytest.mark.parametrize(
    "stage", ["sobel", {"convolve": {"row": [1, -1]}}, {"convolve": {"column": [0.1] * 40}}, "invert"]
)
def test_alpha_outlives_stages_that_do_not_average(pipeline, stage):
    picture = np.random.default_rng(1).integers(0, 256, (9, 8, 4), np.uint8)
    save(pipeline.folder / "in/a.png", picture)
    pipeline("run", pipeline.config([stage]))
    np.testing.assert_array_equal(load(pipeline.folder / "out/a.png")[..., 3], picture[..., 3])


def test_a_valid_window_larger_than_the_picture_fails_that_file(pipeline):
    save(pipeline.folder / "in/small.png", np.zeros((4, 4), np.uint8))
    save(pipeline.folder / "in/large.png", np.zeros((9, 9), np.uint8))
    errors = pipeline("run", pipeline.config([{"box": {"size": 5, "border": "valid"}}]), status=1).stderr
    assert "small.png" in errors and "larger than the image" in errors
    assert load(pipeline.folder / "out/large.png").shape == (5, 5)


@pytest.mark.parametrize("stage", [{"box": 1000001}, {"gaussian": 100000}, {"dilate": 1000001}])
def test_memory_follows_the_picture_and_not_the_window(pipeline, stage):
    def peak(stages):
        with pipeline.start("run", pipeline.config(stages), "--force") as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    save(pipeline.folder / "in/a.png", np.zeros((48, 64, 3), np.uint8))
    assert peak([stage]) < peak([{"box": 3}]) + 200e6


@pytest.mark.parametrize("stage", [{"median": 100001}, {"bilateral": 10000}])
def test_a_window_that_would_take_days_is_refused(pipeline, stage):
    save(pipeline.folder / "in/a.png", np.zeros((48, 64, 3), np.uint8))
    assert "times larger than the image" in pipeline("run", pipeline.config([stage]), status=1).stderr
