"""`check` against goldens, and against another device."""

import json
import shutil

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from support.program import DEVICE, ROOT, contents, load, noise, save, save_all


def picture(seed, channels=3):
    """Blotches with edges, which a blur changes visibly."""
    return ndimage.zoom(noise(seed, (6, 8, channels)), (8, 8, 1), order=0)


@pytest.fixture
def config(pipeline, tmp_path):
    save(tmp_path / "in/a.png", picture(0, 4))
    save(tmp_path / "in/b.png", picture(1))
    tifffile.imwrite(tmp_path / "in/c.tif", picture(2).astype(np.float32) / 50, photometric="rgb")
    name = pipeline.config([{"gaussian": "${sigma}"}], vars={"sigma": 2}, check={"golden": "golden"})
    assert "3 added" in pipeline("check", name, "--update").stdout
    return name


def failures(pipeline, *arguments):
    report = json.loads(pipeline("check", *arguments, "--json", status=1).stdout)
    return {file["name"]: file["reason"] for file in report["files"] if file["status"] == "failed"}


def test_every_shipped_config_matches_its_goldens(pipeline):
    configs = sorted((ROOT / "configs").glob("*.yaml"))
    assert configs
    assert pipeline("check", *configs).stdout.count(" passed\n") == len(configs)


def test_goldens_are_the_outputs_and_real_outputs_are_untouched(pipeline, tmp_path, config):
    assert "3 passed" in pipeline("check", config).stdout
    assert not (tmp_path / "out").exists()
    pipeline("run", config)
    assert "3 passed" in pipeline("compare", "golden", "out", "--max-error", 0).stdout


def test_sigma_2_to_2_2_fails_and_update_says_what_changed(pipeline, tmp_path, config):
    text = pipeline("check", config, "--set", "sigma=2.2", status=1).stdout
    assert all(f"failed  {name}: " in text for name in ["a.png", "b.png", "c.tif"])

    before = contents(tmp_path / "golden")
    assert "3 passed" in pipeline("check", config, "--update").stdout
    assert contents(tmp_path / "golden") == before

    (tmp_path / "in/b.png").rename(tmp_path / "in/d.png")
    text = pipeline("check", config, "--set", "sigma=2.2", "--update").stdout
    assert all(words in text for words in ["changed a.png: ", "added   d.png", "removed b.png"])
    pipeline("check", config, "--set", "sigma=2.2")


def edit_png(change):
    return lambda path: save(path, change(load(path)))


def edit_tiff(change):
    return lambda path: tifffile.imwrite(path, change(tifffile.imread(path)), photometric="rgb")


def with_sample(index, value):
    def change(pixels):
        pixels[index] = value
        return pixels

    return change


@pytest.mark.parametrize(
    ("name", "plant", "words"),
    [
        ("b.png", edit_png(lambda pixels: pixels[:-1]), "the size differs"),
        ("b.png", edit_png(lambda pixels: pixels[..., 0]), "the channel count differs"),
        ("c.tif", edit_tiff(lambda pixels: pixels.astype(np.float64)), "the pixel type differs"),
        ("c.tif", edit_tiff(with_sample((3, 4, 1), np.nan)), "NaN or infinity on one side only"),
        ("c.tif", edit_tiff(with_sample((3, 4, 1), np.inf)), "NaN or infinity on one side only"),
        (
            "a.png",
            edit_png(lambda pixels: pixels ^ np.array([0, 0, 0, 2], np.uint8)),
            "only the alpha differs",
        ),
        ("b.png", lambda path: path.unlink(), "is missing"),
        ("b.png", lambda path: path.write_bytes(path.read_bytes()[:200]), "is unreadable"),
        ("old/e.png", lambda path: save(path, noise()), "is left over"),
    ],
)
def test_these_fail_whatever_the_tolerance(pipeline, tmp_path, config, name, plant, words):
    plant(tmp_path / "golden" / name)
    found = failures(pipeline, config, "--max-error", 1000, "--max-fraction", 1)
    assert list(found) == [name]
    assert words in found[name]


def test_a_check_that_compared_nothing_fails(pipeline, tmp_path, config):
    for folder in ["in", "golden"]:
        shutil.rmtree(tmp_path / folder)
        (tmp_path / folder).mkdir()
    assert failures(pipeline, config) == {config: "nothing was compared"}


def test_an_unreadable_input_fails_and_keeps_its_golden(pipeline, tmp_path, config):
    (tmp_path / "in/b.png").write_text("x")
    assert list(failures(pipeline, config, "--update")) == ["b.png"]
    assert (tmp_path / "golden/b.png").exists()


def test_default_tolerance_is_rounding(pipeline, tmp_path, config):
    edit_png(lambda pixels: pixels ^ 1)(tmp_path / "golden/a.png")
    edit_tiff(lambda pixels: pixels + np.float32(1e-4))(tmp_path / "golden/c.tif")
    pipeline("check", config)
    edit_png(lambda pixels: with_sample((5, 9, 0), pixels[5, 9, 0] ^ 2)(pixels))(tmp_path / "golden/b.png")
    edit_tiff(lambda pixels: pixels + np.float32(1 / 255))(tmp_path / "golden/c.tif")
    found = failures(pipeline, config)
    assert list(found) == ["b.png", "c.tif"]
    assert "most at (9, 5)" in found["b.png"]


def test_lossy_outputs_are_compared_before_encoding(pipeline, tmp_path):
    save(tmp_path / "in/a.png", noise())
    for flags in [["--update"], []]:
        output = {"path": "out/{stem}.jpg", "quality": 5}
        pipeline("check", pipeline.config(output=output, check={"golden": "golden", "max_error": 0}), *flags)
    assert np.array_equal(load(tmp_path / "golden/a.jpg.png"), noise())


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("a.jpg", {"quality": 5}, "quality was 92, and is now 5"),
        ("a.jpg", {"metadata": "strip"}, "metadata was keep, and is now strip"),
        ("a.mp4", {"crf": 40}, "crf was not set, and is now 40"),
        ("a.mp4", {"fps": 30}, "fps was 25, and is now 30"),
    ],
)
def test_goldens_guard_what_the_encoder_is_told(pipeline, tmp_path, name, change, words):
    save(tmp_path / "in/a.png", noise())
    output = {"path": f"out/{name}", "quality": 92}
    pipeline("check", pipeline.config(output=output, check="golden"), "--update")
    config = pipeline.config(output=output | change, check="golden")
    assert list(failures(pipeline, config, "--max-error", 1).values()) == [words]
    assert "1 changed" in pipeline("check", config, "--update").stdout
    pipeline("check", config)


def test_two_outputs_do_not_share_a_golden(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.jpg", "a.jpg.png")
    (reason,) = failures(pipeline, pipeline.config(check="golden"), "--update").values()
    assert "would both have the golden 'a.jpg.png'" in reason


def test_each_save_has_a_golden(pipeline, tmp_path):
    save(tmp_path / "in/a.png", picture(0, 4))
    stages = [{"save": "out/full/{stem}.exr"}, {"box": 3}, {"save": "out/flat/{stem}.jpg"}]
    pipeline("check", pipeline.config(stages, output="out/final", check="golden"), "--update")
    assert list(contents(tmp_path / "golden")) == [
        "final/a.png",
        "flat/a.jpg.tif",
        "full/a.exr",
        "goldens.json",
    ]
    pipeline("check", "config.yaml", "--max-error", 0)


def test_update_destroys_nothing_that_it_did_not_write(pipeline, tmp_path, config):
    save(tmp_path / "golden/holiday.png", noise())
    assert list(failures(pipeline, config, "--update")) == ["holiday.png"]
    assert (tmp_path / "golden/holiday.png").exists()
    for folder in ["in", "out", "."]:
        assert (
            "a folder of their own"
            in pipeline("check", config, "--update", "--golden", folder, status=2).stderr
        )


def test_goldens_of_a_later_release_are_refused(pipeline, tmp_path, config):
    (tmp_path / "golden/goldens.json").write_text('{"version": 3}')
    assert "later release" in pipeline("check", config, status=2).stderr


def test_several_configs(pipeline, tmp_path, config):
    other = pipeline.config([{"box": 3}], name="other.yaml", check="golden/other")
    text = pipeline("check", other, config, status=1).stdout
    assert "other.yaml: 3 failed" in text and "config.yaml: 3 passed" in text
    pipeline("check", other, "--update")
    pipeline("check", config, other)
    assert "no goldens" in pipeline("check", config, pipeline.config(name="bare.yaml"), status=2).stderr


def test_against_the_cpu_needs_no_goldens(pipeline, tmp_path, config):
    shutil.rmtree(tmp_path / "golden")
    result = pipeline("check", pipeline.config([{"gaussian": 2}, {"unsharp": 1}]), "--against", "cpu")
    assert "3 passed" in result.stdout
    assert "against cpu" in result.stderr


@pytest.mark.skipif(DEVICE == "cpu", reason="PIPELINE_TEST_DEVICE names no GPU")
@pytest.mark.parametrize("stage", [{"gaussian": 1}, {"temporal_mean": 1}])
def test_the_gpus_codecs_agree_with_the_hosts(pipeline, tmp_path, stage):
    large = ndimage.zoom(noise(0, (16, 20, 3)), (32, 32, 1), order=1)  # Enough for a card's codecs.
    for name in ["a.jpg", "b.png", "c.bmp"]:
        save(tmp_path / "in" / name, large)
    shutil.copy(ROOT / "examples/lake.mp4", tmp_path / "in")
    config = pipeline.config([stage], input={"path": "in", "decoder": "nvdec"})
    assert "9 passed" in pipeline("check", config, "--against", "cpu").stdout
