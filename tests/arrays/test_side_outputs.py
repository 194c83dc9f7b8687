"""A stage's second results as outputs of the config. What they hold is tested with their stages."""

import nibabel
import numpy as np
import pytest

from support.arrays import assert_same, load_array, numbers, save_array
from support.program import contents, load, noise, save

VOLUME = numbers((5, 6, 7))
NLML = {"noise": 12, "patch": 3, "search": 3, "neighbors": 5}


def search(**values):
    return {"patch_search": {"patch": 3, "search": 3, "keep": 2, **values}}


def test_a_noise_map_is_an_output_like_a_save(pipeline, tmp_path):
    save_array(tmp_path / "in/a.nii.gz", VOLUME)

    def config(path):
        return pipeline.config([{"nlml": {**NLML, "noise_map": path}}])

    assert "maps/a.nii.gz (5x6x7, float)" in pipeline("plan", config("maps")).stdout
    assert pipeline.report(config("maps"))["files"][0]["outputs"] == ["maps/a.nii.gz", "out/a.nii.gz"]
    assert_same(load_array(tmp_path / "maps/a.nii.gz"), np.full(VOLUME.shape, 12, "float32"))
    np.testing.assert_array_equal(nibabel.load(tmp_path / "maps/a.nii.gz").affine, np.diag([2, 3, 4, 1]))

    # Another path for the map leaves the image up to date.
    written = (tmp_path / "out/a.nii.gz").stat().st_ino
    pipeline("run", config("maps/{stem}.mat"))
    assert (tmp_path / "out/a.nii.gz").stat().st_ino == written
    assert pipeline.report(config("maps/{stem}.mat"))["files"][0]["status"] == "up_to_date"
    assert "are both named" in pipeline("run", config("out"), status=2).stderr
    assert "is the input" in pipeline("run", config("in"), status=2).stderr
    assert "cannot be a video" in pipeline("run", config("map.mp4"), status=2).stderr


def test_a_pictures_noise_map(pipeline, tmp_path):
    save(tmp_path / "in/a.png", noise(shape=(6, 7)))
    for path in ["map.png", "map.npy"]:
        pipeline("run", pipeline.config([{"nlml": {**NLML, "noise": 0.2, "noise_map": path}}]))
    assert_same(load(tmp_path / "map.png"), np.full((6, 7), 13107, "uint16"))
    assert_same(np.load(tmp_path / "map.npy"), np.full((6, 7), 0.2, "float32"))


@pytest.mark.parametrize("extension", ["npy", "nii", "mat"])
@pytest.mark.parametrize("shape", [(6, 7), (5, 6, 7), (5, 6, 7, 2)])
def test_the_matches_are_the_last_index(pipeline, tmp_path, extension, shape):
    array = numbers(shape)
    save_array(tmp_path / f"in/a.{extension}", array)
    pipeline("run", pipeline.config([search(keep="all", distances="ssd.npy", values="values")], output=None))
    assert not (tmp_path / "out").exists()
    values = load_array(tmp_path / f"values/a.{extension}")
    assert values.shape == np.load(tmp_path / "ssd.npy").shape == (*shape, 3 ** min(len(shape), 3))
    # A voxel's own patch is the one at distance 0.
    own = np.take_along_axis(values, np.load(tmp_path / "ssd.npy").argmin(-1)[..., None], -1)
    assert_same(own[..., 0], array.astype("float32"))


def test_one_match_is_still_an_index(pipeline, tmp_path):
    save_array(tmp_path / "in/a.npy", VOLUME)
    pipeline("run", pipeline.config([search(keep=1, values="values.npy")]))
    assert np.load(tmp_path / "values.npy").shape == (5, 6, 7, 1)
    assert_same(np.load(tmp_path / "out/a.npy"), VOLUME)


def test_the_two_results_are_told_apart_on_resuming(pipeline, tmp_path):
    save_array(tmp_path / "in/a.npy", VOLUME)
    pipeline("run", pipeline.config([search(distances="a.npy", values="b.npy")], output=None))
    distances = np.load(tmp_path / "a.npy")
    pipeline("run", pipeline.config([search(distances="b.npy", values="a.npy")], output=None))
    assert_same(np.load(tmp_path / "b.npy"), distances)


def test_side_outputs_have_goldens(pipeline, tmp_path):
    save_array(tmp_path / "in/a.nii", VOLUME)
    config = pipeline.config(
        [search(distances="out/d.nii", values="out/v.mat")], output=None, check={"golden": "g"}
    )
    pipeline("check", config, "--update")
    assert list(contents(tmp_path / "g")) == ["d.nii", "goldens.json", "v.mat.npy"]
    pipeline("check", config)
    pipeline("check", config, "--against", "cpu")


def test_a_search_without_a_path_is_a_config_error(pipeline, tmp_path):
    save_array(tmp_path / "in/a.npy", VOLUME)
    assert (
        "give a path to distances or values" in pipeline("run", pipeline.config([search()]), status=2).stderr
    )


def test_a_search_too_large_for_memory_is_refused_with_its_size(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    np.lib.format.open_memmap(tmp_path / "in/a.npy", "w+", "uint8", (1024, 1024, 1024))  # A sparse file.
    config = pipeline.config([search(search=15, keep="all", distances="ssd")], output=None)
    for command in ["plan", "run"]:
        assert "is 13.2 TiB (1024x1024x1024x3375, float)" in pipeline(command, config, status=1).stderr
    save_array(tmp_path / "in/a.npy", VOLUME)
    assert "run.memory is 1" in pipeline("run", config, "--memory", "1M", status=1).stderr
    assert not (tmp_path / "ssd").exists()
