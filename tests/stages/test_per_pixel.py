"""Per-pixel stages against their formulas in doubles."""

import itertools

import numpy as np
import pytest
from scipy import stats
from skimage import color

from support.stages import assert_close, filter_all, filtered, random_floats

PICTURE = random_floats(30, 37, 3) * 1.4 - 0.2
V = PICTURE.astype(np.float64)
MATRIX = np.array([[0.5, 0.2, 0.1, 0.05], [-0.3, 1, 0.2, 0], [0, 0.1, 2, -0.1]])


def raised(values, exponent):
    return np.where(values > 0, np.abs(values) ** exponent, values)


def from_srgb(values):
    return np.where(values < 0.04045, values / 12.92, raised((values + 0.055) / 1.055, 2.4))


def to_rec709(values):
    return np.where(values < 0.018, 4.5 * values, 1.099 * raised(values, 0.45) - 0.099)


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ({"exposure": 1.5}, V * 2**1.5),
        ({"exposure": [1, 0, -1]}, V * [2, 1, 0.5]),
        ({"gamma": 2.2}, raised(V, 1 / 2.2)),
        (
            {"levels": {"black": "10%", "white": [0.9, 0.8, 0.7], "gamma": 0.8, "out_white": 2}},
            2 * raised((V - 0.1) / [0.8, 0.7, 0.6], 1.25),
        ),
        ("clamp", V.clip(0, 1)),
        ({"clamp": {"min": 0.2, "max": "200/255"}}, V.clip(0.2, 200 / 255)),
        ("invert", 1 - V),
        ({"threshold": 0.3}, V > 0.3),
        ("grayscale", V @ [[0.2126], [0.7152], [0.0722]]),
        ({"color_matrix": MATRIX.tolist()}, V @ MATRIX[:, :3].T + MATRIX[:, 3]),
        ({"transfer": "linear"}, from_srgb(V)),
        ({"transfer": "rec709"}, to_rec709(V)),
        ({"transfer": {"from": "srgb", "to": "rec709"}}, to_rec709(from_srgb(V))),
    ],
)
def test_follows_its_formula(pipeline, stage, expected):
    assert_close(filtered(pipeline, [stage], PICTURE), expected)


def test_srgb_agrees_with_scikit_image(pipeline):
    picture = PICTURE.clip(0, 1)
    linear = color.rgb2xyz(picture.astype(np.float64)) @ np.linalg.inv(color.colorconv.xyz_from_rgb).T
    assert_close(filtered(pipeline, [{"transfer": "linear"}], picture), linear)
    assert_close(filtered(pipeline, [{"transfer": "srgb"}], linear.astype(np.float32)), picture)


def test_a_threshold_written_in_levels_is_exact(pipeline):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16, 1)
    for level in [0, 3, 77, 128, 254]:
        np.testing.assert_array_equal(
            filtered(pipeline, [{"threshold": f"{level}/255"}], levels), 255 * (levels > level)
        )


def test_colour_values_make_grey_rgb(pipeline):
    assert_close(filtered(pipeline, [{"exposure": [1, 0, -1]}], PICTURE[..., :1]), V[..., :1] * [2, 1, 0.5])


def test_two_values_are_a_mistake_at_their_line(pipeline):
    errors = pipeline("plan", pipeline.config([{"exposure": [1, 2]}]), status=2).stderr
    assert "config.yaml:" in errors and "three" in errors


def rows_of(table):
    return "".join(f"{r:.7f} {g:.7f} {b:.7f}\n" for r, g, b in table.reshape(-1, 3))


def tetrahedral(lattice, picture):
    """Solves for the weights of each simplex of the cell, and takes the one that holds the point."""
    side = len(lattice)
    result = np.zeros(picture.shape)
    for at in np.ndindex(picture.shape[:2]):
        position = picture[at].clip(0, 1) * (side - 1)
        cell = np.minimum(position.astype(int), side - 2)
        for order in itertools.permutations(np.eye(3, dtype=int)):
            corners = np.cumsum([cell, *order], axis=0)
            weights = np.linalg.solve(np.vstack([corners.T, np.ones(4)]), [*position, 1])
            if weights.min() > -1e-9:
                result[at] = weights @ lattice[corners[:, 2], corners[:, 1], corners[:, 0]]
    return result


LATTICE = np.random.default_rng(2).random((4, 4, 4, 3))
CURVES = np.random.default_rng(3).random((6, 3))
CLEAN_CUBE = f'TITLE "A # test"\nLUT_3D_SIZE 4\n{rows_of(LATTICE)}'


def through_curves(picture, low, high):
    return np.dstack([np.interp(picture[..., c], np.linspace(low, high, 6), CURVES[:, c]) for c in range(3)])


def looked_up(pipeline, text):
    (pipeline.folder / "look.cube").write_bytes(text.encode())
    return filtered(pipeline, [{"lut": "look.cube"}], PICTURE[:9])


def test_luts(pipeline):
    assert_close(looked_up(pipeline, CLEAN_CUBE), tetrahedral(LATTICE, V[:9]))
    ranged = f"DOMAIN_MIN -1 -1 -1\nDOMAIN_MAX 1 1 1\nLUT_1D_SIZE 6\n{rows_of(CURVES)}"
    assert_close(looked_up(pipeline, ranged), through_curves(V[:9], -1, 1))
    both = f"LUT_1D_SIZE 6\nLUT_1D_INPUT_RANGE 0 2\nLUT_3D_SIZE 4\n{rows_of(CURVES)}{rows_of(LATTICE)}"
    assert_close(looked_up(pipeline, both), tetrahedral(LATTICE, through_curves(V[:9], 0, 2)))


def test_a_cube_as_editors_save_it(pipeline):
    messy = "\ufeff# by hand\n" + CLEAN_CUBE.lower().replace(" ", "\t ").replace("\n", " \r\n\r\n").rstrip()
    np.testing.assert_array_equal(looked_up(pipeline, messy), looked_up(pipeline, CLEAN_CUBE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN_CUBE.replace(".", ","), "line 3: numbers take a decimal point"),
        (CLEAN_CUBE + "0 0 0\n", "64 rows of numbers, and there are 65"),
        (CLEAN_CUBE + "0 0\n", "line 67: expected 3 numbers, found 2"),
        (CLEAN_CUBE.replace("SIZE 4", "SIZE 4000"), "from 2 to 256"),
        (CLEAN_CUBE + "0 nan 0\n", "`nan` is not a finite number"),
        ("My look\n" + CLEAN_CUBE, "line 1: `MY` is not a keyword"),
        ("", "no LUT_1D_SIZE or LUT_3D_SIZE"),
    ],
    ids=range(7),
)
def test_a_bad_cube_is_refused_with_its_cause(pipeline, text, cause):
    (pipeline.folder / "look.cube").write_text(text)
    assert cause in pipeline("plan", pipeline.config([{"lut": "look.cube"}]), status=2).stderr


def test_noise_is_normal_and_independent(pipeline):
    zeros = np.zeros((200, 200, 3), np.float32)
    first, second = filter_all(pipeline, [{"add_noise": 0.1}], [zeros, zeros])
    assert stats.kstest(first.ravel(), stats.norm(0, 0.1).cdf).pvalue > 0.001
    reseeded = filtered(pipeline, [{"add_noise": {"noise": 0.1, "seed": 1}}], zeros)
    for other in [
        second,
        reseeded,
        first.transpose(1, 0, 2),
        *(np.roll(first, 1, axis) for axis in range(3)),
    ]:
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.02
    np.testing.assert_array_equal(filtered(pipeline, [{"add_noise": 0.1}], zeros), first)


def test_rician_noise(pipeline):
    result = filtered(
        pipeline, [{"add_noise": {"noise": 0.1, "model": "rician"}}], np.full((200, 200, 1), 0.15, np.float32)
    )
    assert stats.kstest(result.ravel(), stats.rice(1.5, scale=0.1).cdf).pvalue > 0.001
