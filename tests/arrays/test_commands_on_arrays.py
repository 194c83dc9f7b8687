"""Discovery, resuming, plan, check and compare, on volumes and matrices."""

import json

import nibabel
import numpy as np
import pytest
from skimage import metrics

from support.arrays import INDEXED_FORMATS, assert_same, load_array, numbers, refusal, run_on, save_array
from support.program import ROOT, contents, load

DOUBLE = [{"exposure": 1}]
VOLUME = numbers((3, 4, 5))


def statuses(report):
    return [file["status"] for file in report["files"]]


def test_a_folder_gives_its_arrays_but_not_its_text(pipeline, tmp_path):
    for name in ["a.1.nii.gz", "b.npy", "c.mat", "notes.txt", "table.csv"]:
        save_array(tmp_path / "in" / name, VOLUME[0])
    (tmp_path / "in/other.tar.gz").write_text("other")
    run_on(pipeline, "in", "out/{stem}-clean.{ext}")
    assert list(contents(tmp_path / "out")) == ["a.1-clean.nii.gz", "b-clean.npy", "c-clean.mat"]
    run_on(pipeline, "in/*", "all")
    assert list(contents(tmp_path / "all")) == ["a.1.nii.gz", "b.npy", "c.mat"]
    run_on(pipeline, "in/a.#.nii.gz", "frames/{frame:03}.nii.gz")
    assert list(contents(tmp_path / "frames")) == ["001.nii.gz"]


def test_resume_and_in_place(pipeline, tmp_path):
    names = [f"{index}.{extension}" for index, extension in enumerate([*INDEXED_FORMATS, "tif"])]
    for name in names:
        save_array(tmp_path / "in" / name, VOLUME)
    for output, flags in [("out", []), ("in", ["--in-place"])]:
        config = pipeline.config(DOUBLE, output=output)
        assert set(statuses(pipeline.report(config, "--volume", *flags))) == {"done"}
        assert set(statuses(pipeline.report(config, "--volume", *flags))) == {"up_to_date"}
        for name in names:
            assert_same(load_array(tmp_path / output / name), 2 * VOLUME)
    assert contents(tmp_path / "in") == contents(tmp_path / "out")


def test_plan_shows_the_files_own_types(pipeline, tmp_path):
    save_array(tmp_path / "in/a.nii.gz", numbers((3, 4, 5, 2)))
    text = pipeline(
        "plan", pipeline.config([{"save": {"path": "first.npy", "type": "double"}}, *DOUBLE])
    ).stdout
    for part in ["a.nii.gz (3x4x5x2, int16)", "first.npy (3x4x5x2, double)", "out/a.nii.gz (3x4x5x2, int16)"]:
        assert part in text
    assert not (tmp_path / "out").exists()


def test_a_type_that_the_format_lacks_is_a_config_error(pipeline):
    assert "cannot hold half" in run_on(pipeline, "in", "b.nii.gz", type="half", status=2).stderr


def test_temporal_stages_are_refused(pipeline, tmp_path):
    assert "neighbouring frames" in refusal(
        pipeline, save_array(tmp_path / "a.nii", numbers((3, 4, 5, 6))), "temporal_mean"
    )


def test_a_videos_frames_as_arrays(pipeline, tmp_path):
    config = pipeline.config(
        [{"save": "{frame}.npy"}], input=str(ROOT / "examples/lake.mp4"), output="{frame}.png"
    )
    pipeline("run", config, "--frames", 2)
    assert_same(np.load(tmp_path / "2.npy"), load(tmp_path / "2.png"))
    pipeline("check", config, "--frames", 2, "--against", "cpu")


def test_goldens(pipeline, tmp_path):
    inputs = {
        "a.nii.gz": numbers((3, 4, 5, 2)),
        "b.mat": VOLUME,
        "c.csv": numbers((4, 5), "float64"),
        "d.tif": VOLUME,
    }
    for name, array in inputs.items():
        save_array(tmp_path / "in" / name, array)
    config = pipeline.config(
        DOUBLE, input={"path": ["in", "in/c.csv"], "volume": True}, check={"golden": "golden"}
    )
    pipeline("check", config, status=1)
    pipeline("check", config, "--update", "--html", "added.html")
    assert list(contents(tmp_path / "golden")) == [
        "a.nii.gz",
        "b.mat.npy",
        "c.csv.npy",
        "d.tif.npy",
        "goldens.json",
    ]
    assert_same(load_array(tmp_path / "golden/a.nii.gz"), 2 * inputs["a.nii.gz"])
    pipeline("check", config)
    pipeline("check", config, "--against", "cpu")

    inputs["a.nii.gz"][2, 1, 3, 1] += 1
    save_array(tmp_path / "in/a.nii.gz", inputs["a.nii.gz"])
    result = pipeline("check", config, "--html", "page.html", status=1)
    assert "most at [2, 1, 3, 1]" in result.stdout and "max error 2," in result.stdout
    pipeline("check", config, "--max-error", 2)
    (tmp_path / "in/b.mat").unlink()
    assert "left over" in pipeline("check", config, "--max-error", 2, status=1).stdout


def test_compare_measures_in_own_units(pipeline, tmp_path):
    expected = numbers((20, 30), "float64") * 10 - 200
    actual = expected + np.random.default_rng(1).normal(0, 30, expected.shape)
    save_array(tmp_path / "a.nii", expected)
    save_array(tmp_path / "b.csv", actual)
    [case] = json.loads(pipeline("compare", "a.nii", "b.csv", "--json", status=1).stdout)["files"]
    span = np.ptp(expected)
    assert case["range"] == pytest.approx(span)
    assert case["max_error"] == pytest.approx(np.abs(expected - actual).max())
    assert case["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(expected, actual, data_range=span))
    assert case["ssim"] == pytest.approx(metrics.structural_similarity(expected, actual, data_range=span))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_compare_forgives_only_rounding_at_any_scale(pipeline, tmp_path, scale):
    volume = numbers((3, 4, 5), "float64") * scale
    save_array(tmp_path / "a.npy", volume)
    pipeline("compare", "a.npy", save_array(tmp_path / "b.mat", volume.astype("float32")))
    pipeline("compare", "a.npy", save_array(tmp_path / "c.npy", volume * 1.01), status=1)


def test_compare_sees_size_and_geometry(pipeline, tmp_path):
    save_array(tmp_path / "a.nii", VOLUME)
    assert (
        "size differs"
        in pipeline("compare", "a.nii", save_array(tmp_path / "b.npy", VOLUME.T), status=1).stdout
    )
    nibabel.Nifti1Image(VOLUME, np.diag([-2, 3, 4, 1])).to_filename(tmp_path / "flipped.nii")
    assert "position in space differs" in pipeline("compare", "a.nii", "flipped.nii", status=1).stdout
