"""-s, and the advice that a newcomer's first mistakes get."""

import re

import numpy as np
import pytest
import tifffile
from PIL import Image

from support.program import ROOT


@pytest.fixture
def picture(tmp_path):
    (tmp_path / "in").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in/a.png")
    return pixels


def result(tmp_path, name="out/a.png"):
    return np.asarray(Image.open(tmp_path / name))


@pytest.mark.parametrize(
    "flags",
    [
        ["-s", "invert", "-s", "crop: {x: 2, y: 1, width: 5, height: 4}"],
        ["--stage=- invert", "--stage", "crop: {x: ${x}, y: 1, width: 5, height: 4}", "--set", "x=2"],
        ["-s", "[invert, crop: {x: 2, y: 1, width: 5, height: 4}]"],
    ],
)
def test_stages_need_no_config(pipeline, tmp_path, picture, flags):
    pipeline("run", *flags, "-i", "in", "-o", "out")
    np.testing.assert_array_equal(result(tmp_path), 255 - picture[1:5, 2:7])
    config = pipeline.config(["invert", {"crop": {"x": 2, "y": 1, "width": 5, "height": 4}}])
    assert "1 up to date" in pipeline("run", config).stdout


def test_they_follow_a_configs_own_with_paths_from_the_working_folder(pipeline, tmp_path, picture):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs/a.yaml").write_text("{input: ../in, output: ../out, stages: [invert]}")
    pipeline("run", "configs/a.yaml", "-s", "save: middle/", "-s", "flip: vertical")
    np.testing.assert_array_equal(result(tmp_path, "middle/a.png"), 255 - picture)
    np.testing.assert_array_equal(result(tmp_path), 255 - picture[::-1])


def test_a_second_image_is_given_by_its_path(pipeline, tmp_path, picture):
    Image.fromarray(picture // 4).save(tmp_path / "dark.png")
    pipeline("run", "-s", "subtract: dark.png", "-i", "in", "-o", "out")
    np.testing.assert_array_equal(result(tmp_path), picture - picture // 4)


def test_an_empty_list_converts(pipeline, tmp_path, picture):
    pipeline("run", "-s", "[]", "-i", "in", "-o", "out/{stem}.bmp")
    np.testing.assert_array_equal(result(tmp_path, "out/a.bmp"), picture)


def test_shards_get_the_stages(pipeline, picture):
    script = pipeline("submit", "-s", "gaussian: 2", "-i", "in", "-o", "out", "--jobs", 1, "--dry-run").stdout
    assert re.search(r"run'? '--stage=gaussian: 2'", script)


@pytest.mark.parametrize(
    "flags, message",
    [
        ([], "a CONFIG is required, or stages as in -s denoise"),
        (["-s", "invert", "in/a.png"], "'in/a.png' is not a config; put -i before each input"),
        (["-s", "subtract: absent.png"], "absent.png"),
        (["-s", ""], "a stage is a name"),
        (["-s", "gaussian=2"], "put a colon and a space after 'gaussian'"),
        (["-s", "gaussian: {sigma: 1,5}"], "decimal comma"),
        (["-s", "resize: {width: 10"], "-s:1:"),
        (["-s", "blur: 2"], "unknown stage 'blur'; did you mean 'gaussian'? See also 'box' and 'bilateral'"),
        (["-s", "Noise-Reduction"], "did you mean 'denoise'?"),
        (["-s", "convert"], "the output's name picks the format"),
    ],
)
def test_a_mistake_gets_advice(pipeline, tmp_path, picture, flags, message):
    assert message in pipeline("run", *flags, "-i", "in", "-o", "out", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "word, stage",
    [("sharpen", "unsharp"), ("scale", "resize"), ("grey", "grayscale"), ("watermark", "overlay")],
)
def test_a_common_word_finds_its_stage(pipeline, word, stage):
    assert f"did you mean '{stage}'?" in pipeline("stages", word, status=2).stderr


def test_no_common_word_is_a_stage_itself(pipeline):
    table = (ROOT / "runner/batch/config/stage_words.cpp").read_text()
    words = " ".join(re.findall(r'^ +\{"([a-z0-9 ]+)",', table, re.MULTILINE)).split()
    stages = [line.split()[0] for line in pipeline("stages").stdout.splitlines()]
    assert len(words) == len(set(words)) > 100 and not set(words) & set(stages)


def test_camera_raw_gets_the_way_forward(pipeline, tmp_path):
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    mosaic = np.full((64, 64), 9000, np.uint16)
    tifffile.imwrite(tmp_path / "a.dng", mosaic, photometric="cfa", extratags=tags, metadata=None)
    message = pipeline("run", "-s", "invert", "-i", "a.dng", "-o", "out", status=1).stderr
    advice = re.search(r"cannot write \.dng files; .* -o '(\S+tif)'", message)
    pipeline("run", "-s", "invert", "-i", "a.dng", "-o", advice[1])
    assert tifffile.imread(tmp_path / "out/a.tif").shape == (64, 64, 3)
