"""Stages that read a second image, against NumPy."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from support.exr import read_exr, write_exr
from support.program import ROOT, contents, load, noise, save, save_all
from support.stages import assert_close, psnr, random_floats

PICTURE, DARK, FLAT = (random_floats(37, 45, 3, seed=seed) + np.float32(0.1) for seed in range(3))
GREY = random_floats(37, 45, 1, seed=3)


def with_images(pipeline, stages, picture=PICTURE, flags=(), **images):
    for name, image in {"picture": picture, **images}.items():
        photometric = "minisblack" if image.shape[2] == 1 else "rgb"
        tifffile.imwrite(
            pipeline.folder / f"{name}.tif", image.squeeze(), photometric=photometric, metadata=None
        )
    paths = {name: f"{name}.tif" for name in images}
    pipeline(
        "run", pipeline.config(stages, input="picture.tif", output="out.tif", images=paths), "--force", *flags
    )
    return np.atleast_3d(tifffile.imread(pipeline.folder / "out.tif"))


OPERATIONS = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide}


@pytest.mark.parametrize("name", OPERATIONS)
def test_arithmetic(pipeline, name):
    levels = (noise(0, PICTURE.shape).astype(np.uint16) + 1) * 255
    for other, values in ((DARK, DARK), (GREY + 1, GREY + 1), (levels, levels / 65535)):
        assert_close(with_images(pipeline, [{name: "other"}], other=other), OPERATIONS[name](PICTURE, values))
    for number, value in ((2, 2), ("51/255", 0.2), ([1, 0.5, -4], [1, 0.5, -4])):
        assert_close(with_images(pipeline, [{name: number}]), OPERATIONS[name](PICTURE, value))


def test_division_by_zero_gives_zero(pipeline):
    holes = np.where(GREY < 0.3, 0, FLAT)
    result = with_images(pipeline, [{"divide": "flat"}], flat=holes)
    assert_close(result, np.where(holes == 0, 0, PICTURE / FLAT))
    assert not with_images(pipeline, [{"divide": 0}]).any()


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]])
def test_calibration_is_one_pass(pipeline, flags):
    stages = [
        {"subtract": "dark"},
        {"multiply": 2},
        {"divide": {"image": "flat", "normalize": True}},
        "invert",
    ]
    result = with_images(pipeline, stages, flags=flags, dark=DARK, flat=FLAT)
    assert_close(result, 1 - (PICTURE - DARK) * 2 / (FLAT / FLAT.mean()))
    assert pipeline("plan", "config.yaml").stdout.count("> store") == 1


def test_a_flat_may_be_calibrated_first(pipeline):
    stages = [
        {"keep": "light"},
        {"use": "flat"},
        {"add": "dark"},
        {"keep": "gain"},
        {"use": "light"},
        {"divide": {"image": "gain", "normalize": True}},
    ]
    gain = FLAT + DARK
    assert_close(with_images(pipeline, stages, dark=DARK, flat=FLAT), PICTURE / gain * gain.mean())


@pytest.mark.parametrize("seed", range(6))
def test_random_chains(pipeline, seed):
    random = np.random.default_rng(seed)
    named = {"dark": DARK, "flat": FLAT}
    stages, expected = [], PICTURE.astype(float)
    for step in range(14):
        kind = random.choice(["add", "subtract", "multiply", "blend", "keep", "use", "invert", "box"])
        name, scope = str(random.choice(list(named))), {}
        other, before = named[name], expected
        if kind == "keep":
            stages.append({"keep": f"kept{step}"})
            named[f"kept{step}"] = expected
            continue
        if kind == "use":
            stages.append({"use": name})
            expected = other
            continue
        if kind == "invert":
            expected = 1 - expected
        elif kind == "box":
            scope, expected = {"size": 3}, ndimage.uniform_filter(expected, (3, 3, 1), mode="nearest")
        elif kind == "blend":
            scope, expected = {"image": name, "amount": 0.3}, 0.7 * expected + 0.3 * other
        else:
            scope, expected = {"image": name}, OPERATIONS[kind](expected, other)
        if random.random() < 0.3:
            scope["mask"], expected = "grey", before + GREY * (expected - before)
        if random.random() < 0.3:
            scope["channels"], expected = ["R", "B"], np.where([1, 0, 1], expected, before)
        stages.append({str(kind): scope})
    assert_close(with_images(pipeline, stages, dark=DARK, flat=FLAT, grey=GREY), expected, 1e-4)


def test_a_kept_image_outlives_a_stage_that_reads_neighbours(pipeline):
    save_all(pipeline.folder / "in", "1.png", "2.png", "3.png")
    stages = [{"keep": "own"}, {"temporal_mean": 1}, {"blend": {"image": "own", "amount": 0.25}}]
    pipeline("run", pipeline.config(stages))
    expected = 0.75 * np.mean([noise(seed) for seed in range(3)], 0) + 0.25 * noise(1)
    assert np.abs(load(pipeline.folder / "out/2.png") - expected).max() <= 0.501


def test_a_denoiser_is_as_good_inside_a_mask(pipeline):
    lake = load(ROOT / "examples/noisy/lake.0001.png")[:100, :120]
    mask = np.zeros((100, 120, 1), np.uint8)
    mask[20:70, 30:75] = 255
    for name in ("denoise", "nlm", "bm3d"):
        whole = with_images(pipeline, [name], lake)
        masked = with_images(pipeline, [{name: {"mask": "inside"}}], lake, inside=mask)
        assert psnr(whole, lake) < 40
        assert np.array_equal(masked, np.where(mask > 0, whole, lake))


def test_a_volume_takes_its_own_mask(pipeline):
    volume = random_floats(6, 7, 8) * 900
    mask = (random_floats(6, 7, 8, seed=1) > 0.5).astype(np.uint8)
    for folder, array in (("in", volume), ("masks", mask)):
        (pipeline.folder / folder).mkdir()
        np.save(pipeline.folder / folder / "a.npy", array)
    stages = [{"box": {"size": 3, "mask": "brain"}}]
    pipeline("run", pipeline.config(stages, images={"brain": "masks/{stem}.npy"}))
    expected = np.where(mask, ndimage.uniform_filter(volume, 3, mode="nearest"), volume)
    assert_close(np.load(pipeline.folder / "out/a.npy"), expected)


def test_a_mask_of_zeros_and_ones_in_a_picture_gets_a_warning(pipeline):
    save_all(pipeline.folder / "in", "a.png")
    save(pipeline.folder / "mask.png", np.ones((12, 16), np.uint8))
    config = pipeline.config([{"invert": {"mask": "m"}}], images={"m": "mask.png"})
    assert "a mask is full at 255" in pipeline("run", config).stderr


@pytest.mark.parametrize(
    ("position", "left", "top"), [("top-left", 3, 2), ("center", 17, 14), ("bottom-right", 31, 27)]
)
@pytest.mark.parametrize("channels", [3, 4])
def test_overlay_agrees_with_pillow(pipeline, position, left, top, channels):
    below, logo = noise(1, (37, 45, channels)), noise(2, (8, 11, 4))
    below[..., 3:] |= 128
    save(pipeline.folder / "in/a.png", below)
    save(pipeline.folder / "logo.png", logo)
    stages = [{"overlay": {"image": "logo", "position": position, "margin": [3, 2]}}]
    pipeline("run", pipeline.config(stages, images={"logo": "logo.png"}))
    expected = Image.fromarray(below).convert("RGBA")
    expected.alpha_composite(Image.fromarray(logo), (left, top))
    assert np.abs(load(pipeline.folder / "out/a.png") - np.array(expected, int)[..., :channels]).max() <= 1


@pytest.mark.parametrize(("origin", "size"), [((-4, -3), (18, 28)), ((5, 2), (4, 6))])
def test_a_logo_lies_in_the_corner_of_the_display_window(pipeline, origin, size):
    write_exr(pipeline.folder / "a.exr", {"Y": np.zeros(size, np.float32)}, origin, (0, 0, 19, 11))
    save(pipeline.folder / "logo.png", np.full((2, 3), 255, np.uint8))
    stages = [{"overlay": {"image": "logo", "margin": 1}}, {"save": {"path": "b.exr", "compression": "none"}}]
    pipeline("run", pipeline.config(stages, input="a.exr", output="b.png", images={"logo": "logo.png"}))
    expected = [(y, x) for y in (9, 10) for x in (16, 17, 18)]
    np.testing.assert_array_equal(np.argwhere(load(pipeline.folder / "b.png")), expected)
    render = read_exr(pipeline.folder / "b.exr")
    left, top, *_ = render.box("dataWindow")
    assert (left, top) == (min(origin[0], 0), min(origin[1], 0)) and render.box("displayWindow") == (
        0,
        0,
        19,
        11,
    )
    np.testing.assert_array_equal(np.argwhere(render.channels["Y"]) + np.array([top, left]), expected)


def test_text_agrees_with_pillow(pipeline):
    def ink(picture):
        rows, columns = np.nonzero(picture > 127)
        return np.array([rows.std(), columns.std(), np.sqrt(picture.sum() / 255)])

    save(pipeline.folder / "in/sh#t%d.0042.png", np.zeros((80, 520), np.uint8))
    stages = [
        {"text": {"text": "{stem} é/{frame:03} {{x}}", "size": 32, "position": "top-left", "margin": 9}}
    ]
    pipeline("run", pipeline.config(stages))
    font = ImageFont.truetype(ROOT / "stages/images/font/DejaVuSans.ttf", 32)
    expected = Image.new("L", (520, 80))
    ImageDraw.Draw(expected).text((9, 9), "sh#t%d.0042 é/042 {x}", 255, font)
    result = load(pipeline.folder / "out/sh#t%d.0042.png")
    np.testing.assert_allclose(ink(result), ink(np.array(expected)), rtol=0.04)


def test_each_frame_of_a_video_gets_its_number(pipeline):
    stages = [{"multiply": 0}, {"text": "{frame}"}]
    pipeline("run", pipeline.config(stages, input=str(ROOT / "examples/lake.mp4"), output="out/{frame}.png"))
    assert len(set(contents(pipeline.folder / "out").values())) == 6


def test_a_missing_or_unfit_partner_fails_its_file_alone(pipeline):
    save_all(pipeline.folder / "in", "a.png", "b.png", "c.png")
    save_all(pipeline.folder / "darks", "a.png")
    save(pipeline.folder / "darks/c.png", noise(0, (5, 6, 3)))
    config = pipeline.config([{"subtract": "dark"}], images={"dark": "darks/{stem}.png"})
    lines = pipeline("run", config, status=1).stderr.splitlines()
    assert any("in/b.png" in line and "darks/b.png" in line for line in lines)
    assert any("in/c.png" in line and "darks/c.png" in line and "6x5" in line for line in lines)
    assert list(contents(pipeline.folder / "out")) == ["a.png"]


@pytest.mark.parametrize("path", ["darks/a.png", "darks/{stem}.png"])
def test_a_changed_partner_redoes_its_files(pipeline, path):
    save_all(pipeline.folder / "in", "a.png")
    save_all(pipeline.folder / "darks", "a.png")
    config = pipeline.config([{"subtract": "dark"}], images={"dark": path})
    pipeline("run", config)
    written = (pipeline.folder / "out/a.png").stat().st_ino
    pipeline("run", config)
    assert (pipeline.folder / "out/a.png").stat().st_ino == written
    save(pipeline.folder / "darks/a.png", np.zeros((12, 16, 3), np.uint8))
    pipeline("run", config)
    assert np.array_equal(load(pipeline.folder / "out/a.png"), noise(0))


@pytest.mark.parametrize("path", ["darks/a.png", "darks/{stem}.png"])
def test_a_partner_is_never_overwritten(pipeline, path):
    save_all(pipeline.folder / "in", "a.png")
    save_all(pipeline.folder / "darks", "a.png")
    before = contents(pipeline.folder / "darks")
    config = pipeline.config([{"subtract": "dark"}], images={"dark": path}, output="darks")
    result = pipeline("run", config, "--force", status=None)
    assert result.returncode != 0 and "darks/a.png" in result.stderr
    assert contents(pipeline.folder / "darks") == before


def test_a_dark_frame_among_the_inputs_is_not_filtered(pipeline):
    save_all(pipeline.folder / "in", "a.png", "dark.png")
    config = pipeline.config([{"subtract": "dark"}], images={"dark": "in/dark.png"})
    pipeline("run", config, "-o", "in", "--in-place")
    assert np.array_equal(load(pipeline.folder / "in/dark.png"), noise(1))
    assert np.array_equal(load(pipeline.folder / "in/a.png"), (noise(0).astype(int) - noise(1)).clip(0))


@pytest.mark.parametrize(
    ("stages", "images", "cause"),
    [
        ([{"subtract": "drak"}], {"dark": "in/a.png"}, "dark"),
        ([{"subtract": "dark"}], {"dark": "nowhere.png"}, "nowhere.png"),
        ([{"use": "later"}, {"keep": "later"}], {}, "no image is named"),
        ([{"keep": "dark"}], {"dark": "in/a.png"}, "already the name"),
        ([{"add": "0,5"}], {}, "decimal point"),
        ([{"resize": {"scale": 2, "mask": "m"}}], {"m": "in/a.png"}, "mask"),
        ([{"text": "{nothing}"}], {}, "nothing"),
        ([{"text": {"text": "a", "font": "in/a.png"}}], {}, "cannot use"),
    ],
)
def test_config_errors(pipeline, stages, images, cause):
    save_all(pipeline.folder / "in", "a.png")
    assert cause in pipeline("run", pipeline.config(stages, images=images), status=2).stderr
    assert not (pipeline.folder / "out").exists()
