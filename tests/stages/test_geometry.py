"""Resizing against Pillow, turning against SciPy, and the rest against NumPy."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

from support.stages import PAD_MODES, assert_close, filtered, random_floats

PICTURE = random_floats(61, 83, 3)
FILTERS = {
    "lanczos": Image.Resampling.LANCZOS,
    "cubic": Image.Resampling.BICUBIC,
    "linear": Image.Resampling.BILINEAR,
    "box": Image.Resampling.BOX,
    "nearest": Image.Resampling.NEAREST,
}


def through_pillow(picture, change):
    return np.dstack([np.array(change(Image.fromarray(picture[..., c]))) for c in range(picture.shape[2])])


@pytest.mark.parametrize("name", FILTERS)
def test_resize_agrees_with_pillow(pipeline, name):
    for size in [(41, 31), (201, 17), (83, 151), (3, 5), (1, 1)]:
        stage = {
            "resize": {
                "width": size[0],
                "height": size[1],
                "fit": "stretch",
                "filter": name,
                "border": "shrink",
            }
        }
        assert_close(
            filtered(pipeline, [stage], PICTURE),
            through_pillow(PICTURE, lambda image, size=size: image.resize(size, FILTERS[name])),
        )


@pytest.mark.parametrize("border", PAD_MODES)
def test_resize_reads_through_the_border(pipeline, border):
    picture = PICTURE[:60, :80]
    padded = np.pad(picture, ((8, 8), (8, 8), (0, 0)), PAD_MODES[border])
    expected = through_pillow(padded, lambda image: image.resize((48, 38), FILTERS["lanczos"]))[4:-4, 4:-4]
    assert_close(filtered(pipeline, [{"resize": {"scale": "1/2", "border": border}}], picture), expected)


def test_cover_crops_the_middle(pipeline):
    result = filtered(
        pipeline, [{"resize": {"width": 30, "height": 40, "fit": "cover", "border": "shrink"}}], PICTURE
    )
    assert_close(
        result, through_pillow(PICTURE, lambda image: ImageOps.fit(image, (30, 40), FILTERS["lanczos"]))
    )


@pytest.mark.parametrize(
    ("values", "shape"),
    [
        (166, (122, 166)),
        ({"height": 20}, (20, 27)),
        ({"width": 40, "height": 40}, (29, 40)),
        ({"scale": [2, 0.001]}, (1, 166)),
    ],
)
def test_resize_keeps_proportions(pipeline, values, shape):
    assert filtered(pipeline, [{"resize": values}], PICTURE).shape[:2] == shape


def test_pixel_centres(pipeline):
    result = filtered(
        pipeline, [{"resize": {"scale": [2, 1], "filter": "linear"}}], np.array([[[0], [1]]], np.float32)
    )
    assert result.ravel().tolist() == [0, 0.25, 0.75, 1]


@pytest.mark.parametrize("scale", [0.37, 0.11, 0.013])
def test_shrinking_does_not_alias(pipeline, scale):
    stripes = np.tile(np.array([0, 1], np.float32), (8, 1000))[..., None]
    result = filtered(pipeline, [{"resize": {"scale": scale, "border": "wrap"}}], stripes)
    assert np.abs(result - 0.5).max() < 0.01


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ({"crop": {"x": 5, "y": 7, "width": 30, "height": 11}}, PICTURE[7:18, 5:35]),
        ({"crop": {"x": 82}}, PICTURE[:, 82:]),
        ("flip", PICTURE[:, ::-1]),
        ({"flip": "vertical"}, PICTURE[::-1]),
        ({"flip": "both"}, PICTURE[::-1, ::-1]),
        ({"rotate": 90}, np.rot90(PICTURE, -1)),
        ({"rotate": 180}, np.rot90(PICTURE, 2)),
        ({"rotate": -450}, np.rot90(PICTURE)),
        *(
            (
                {"pad": {"size": [3, 70], "right": 100, "border": border}},
                np.pad(PICTURE, ((70, 70), (3, 100), (0, 0)), mode),
            )
            for border, mode in PAD_MODES.items()
        ),
        ({"pad": {"top": 2, "color": [1, 0.5, 0]}}, np.vstack([np.full((2, 83, 3), [1, 0.5, 0]), PICTURE])),
    ],
)
def test_pixels_move_unchanged(pipeline, stage, expected):
    np.testing.assert_array_equal(filtered(pipeline, [stage], PICTURE), expected)


@pytest.mark.parametrize("degrees", [17, -140.5])
def test_rotate_agrees_with_scipy(pipeline, degrees):
    result = filtered(
        pipeline, [{"rotate": {"degrees": degrees, "filter": "linear", "expand": False}}], PICTURE
    )
    assert_close(
        result, ndimage.rotate(PICTURE, -degrees, reshape=False, order=1, mode="grid-constant"), 1e-4
    )


def test_cubic_rotation_reproduces_a_parabola(pipeline):
    y, x = np.mgrid[-30:31, -30:31] / 30
    result = filtered(
        pipeline, [{"rotate": {"degrees": 30, "expand": False}}], (x**2)[..., None].astype(np.float32)
    )
    turned = (x * np.cos(np.pi / 6) + y * np.sin(np.pi / 6)) ** 2
    assert_close(result[12:-12, 12:-12, 0], turned[12:-12, 12:-12])


def test_an_expanded_rotation_loses_nothing(pipeline):
    assert filtered(pipeline, [{"rotate": 33}], PICTURE).sum() == pytest.approx(PICTURE.sum(), rel=2e-3)


@pytest.mark.parametrize(
    ("values", "size"),
    [
        ({"width": 20}, (20, 14)),
        ({"scale": 1}, (48, 32)),
        ({"width": 21, "height": 21}, (20, 14)),
        ({"width": 21, "height": 21, "fit": "cover"}, (20, 20)),
        ({"scale": 0.001}, (2, 2)),
    ],
)
def test_resize_rounds_to_even_sides_and_never_past_a_given_one(pipeline, values, size):
    result = filtered(pipeline, [{"resize": {**values, "even": True}}], random_floats(31, 47, 3))
    assert result.shape[1::-1] == size
