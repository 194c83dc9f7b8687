"""Which channels a stage changes, and what becomes of a render's data and IDs."""

import numpy as np
import pytest
from scipy import ndimage

from support.exr import read_exr, write_exr
from support.program import load, noise, save
from support.stages import assert_close, filtered, random_floats

COLOUR = ["R", "G", "B"]
DIFFUSE, SPECULAR = ([f"{layer}.{name}" for name in COLOUR] for layer in ("diffuse", "specular"))
DATA = ["Z", "N.X", "N.Y", "N.Z", "motion.R", "motion.G"]
IDS = ["CryptoObject00.R", "CryptoObject00.G", "CryptoObject00.B", "CryptoObject00.A", "objectID"]
NAMES = [*COLOUR, "A", *DIFFUSE, *SPECULAR, *DATA, *IDS]
RENDER = {name: random_floats(24, 30, seed=seed) for seed, name in enumerate(NAMES)}
RENDER["A"][:] = 1
RENDER["Z"][0, :3] = np.inf, np.nan, -0.0
RENDER["CryptoObject00.R"][1, :2] = 3e38, 1e-42
UNCOMPRESSED = {"path": "out/", "compression": "none"}


def through(pipeline, stages, channels=RENDER):
    write_exr(pipeline.folder / "in/a.exr", channels)
    pipeline("run", pipeline.config(stages, output=UNCOMPRESSED), "--force")
    return read_exr(pipeline.folder / "out/a.exr").channels


def changed(result):
    assert set(result) == set(RENDER)
    return {name for name in result if result[name].tobytes() != RENDER[name].tobytes()} - {"A"}


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ({"exposure": 1}, COLOUR),
        ("grayscale", COLOUR),
        ("denoise", COLOUR),
        ({"subtract": 0.1}, COLOUR),
        ({"text": "a"}, COLOUR),
        ({"gaussian": 1}, COLOUR + DIFFUSE + SPECULAR),
        ({"nlm": {"noise": 0.3}}, COLOUR + DIFFUSE + SPECULAR),
        ({"denoise": {"channels": "diffuse"}}, DIFFUSE),
        ({"exposure": {"stops": 1, "channels": ["R", "SPEC*"]}}, ["R", *SPECULAR]),
        ({"median": {"size": 3, "channels": "N"}}, ["N.X", "N.Y", "N.Z"]),
        ({"multiply": {"image": 2, "channels": "Z"}}, ["Z"]),
    ],
)
def test_all_else_stays_bit_for_bit(pipeline, stage, expected):
    assert changed(through(pipeline, [stage])) == set(expected)


def test_depth_is_no_colour(pipeline):
    channels = {name: np.full((4, 4), 10, np.float16) for name in [*COLOUR, "Z"]}
    result = through(pipeline, [{"exposure": 1}], channels)
    assert {name: plane[0, 0] for name, plane in result.items()} == {"R": 20, "G": 20, "B": 20, "Z": 10}


def test_each_layer_is_filtered_as_a_picture(pipeline):
    result = through(pipeline, [{"box": 3}])
    for name in COLOUR + DIFFUSE + SPECULAR:
        assert_close(result[name], ndimage.uniform_filter(RENDER[name], 3, mode="nearest"))


@pytest.mark.parametrize(
    ("stage", "move"),
    [
        ("flip", np.fliplr),
        ({"rotate": 180}, lambda plane: plane[::-1, ::-1]),
        ({"crop": {"x": 1, "y": 0, "width": 9, "height": 7}}, lambda plane: plane[:7, 1:10]),
    ],
)
def test_moving_pixels_keeps_every_bit(pipeline, stage, move):
    result = through(pipeline, [stage])
    for name in NAMES:
        assert result[name].tobytes() == move(RENDER[name]).tobytes(), name


def test_resizing_blends_data_and_never_ids(pipeline):
    result = through(pipeline, [{"resize": {"scale": "1/3", "filter": "box"}}])
    for name in IDS:
        assert np.array_equal(result[name], RENDER[name][1::3, 1::3])
    assert_close(result["N.X"], RENDER["N.X"].reshape(8, 3, 10, 3).mean((1, 3)))
    assert result["Z"][0, 0] > 1e30


@pytest.mark.parametrize("stage", [{"nlm": {"search": 5}}, {"resize": {"scale": 0.6}}, {"rotate": 20}])
def test_cryptomatte_keeps_its_ids(pipeline, data, stage):
    def ids(stages):
        source = str(data / "renders/cornellBox_CryptoWildcard.0001.exr")
        pipeline(
            "run", pipeline.config(stages, input=source, output=UNCOMPRESSED | {"path": "a.exr"}), "--force"
        )
        planes = read_exr(pipeline.folder / "a.exr").channels
        ranks = [name for name in planes if name.lower().endswith(("00.r", "00.red"))]
        assert ranks
        return {value for name in ranks for value in np.unique(planes[name])} - {0}

    assert ids([stage]) == ids([])


def test_the_channels_stage_makes_a_picture_of_a_layer(pipeline):
    result = through(pipeline, [{"channels": ["diffuse", "A", "Z"]}])
    assert set(result) == {*COLOUR, "A", "Z"}
    for name, source in zip([*COLOUR, "Z"], [*DIFFUSE, "Z"], strict=True):
        assert result[name].tobytes() == RENDER[source].tobytes()
    picture = random_floats(5, 6, 3)
    assert np.array_equal(filtered(pipeline, [{"channels": ["B", "G", "R"]}], picture), picture[..., ::-1])
    assert np.array_equal(filtered(pipeline, [{"channels": "G"}], picture), picture[..., 1:2])


def test_a_render_becomes_a_png_of_its_beauty(pipeline):
    write_exr(pipeline.folder / "in/a.exr", RENDER)
    result = pipeline("run", pipeline.config(output={"path": "out/{stem}.png", "type": "uint8"}))
    beauty = np.dstack([RENDER[name] for name in [*COLOUR, "A"]])
    assert np.abs(load(pipeline.folder / "out/a.png") - 255 * beauty).max() <= 0.501
    assert "channel" in result.stderr


def test_an_unknown_channel_fails_and_names_those_there(pipeline):
    write_exr(pipeline.folder / "in/a.exr", RENDER)
    said = pipeline("run", pipeline.config([{"gaussian": {"sigma": 1, "channels": "sss"}}]), status=1).stderr
    assert "sss" in said and "diffuse" in said


def test_alpha_alone_can_be_filtered(pipeline):
    picture = noise(0, (12, 16, 4))
    save(pipeline.folder / "in/a.png", picture)
    pipeline("run", pipeline.config([{"erode": {"size": 3, "channels": "A"}}]))
    expected = np.dstack([picture[..., :3], ndimage.minimum_filter(picture[..., 3], 3, mode="nearest")])
    assert np.array_equal(load(pipeline.folder / "out/a.png"), expected)


def test_premultiply_and_unpremultiply(pipeline):
    picture = noise(0, (12, 16, 4))
    save(pipeline.folder / "in/a.png", picture)
    pipeline("run", pipeline.config(["premultiply"]))
    expected = np.dstack([picture[..., :3] / 255 * picture[..., 3:], picture[..., 3]])
    assert np.abs(load(pipeline.folder / "out/a.png") - expected).max() <= 0.501

    render = {name: random_floats(9, 8, seed=seed) + np.float32(0.1) for seed, name in enumerate("RGBA")}
    result = through(pipeline, ["unpremultiply", {"add": 0.25}, "premultiply"], render)
    assert_close(result["G"], render["G"] + 0.25 * render["A"])
