"""What the report tells of how the outputs were made."""

import shutil

import numpy as np
import pytest
import tifffile

from support.program import ROOT, contents, noise, save


def test_version_values_weights_and_noise(pipeline, tmp_path):
    save(tmp_path / "in/a.png", np.random.default_rng(0).normal(128, 10, (128, 128)).astype("uint8"))
    report = pipeline.report(
        pipeline.config(["denoise", {"gaussian": "${sigma}"}], vars={"sigma": 1}), "--set", "sigma=2"
    )
    assert (report["version"], "pipeline " + report["program_version"]) == (
        1,
        pipeline("--version").stdout.strip(),
    )
    denoise, gaussian = report["stages"]
    assert (denoise["stage"], denoise["values"]["weights"], denoise["values"]["profile"]) == (
        "denoise",
        "v1",
        "fast",
    )
    assert gaussian["values"] == {
        "sigma": 2,
        "radius": None,
        "border": "clamp",
        "mask": None,
        "channels": None,
    }
    assert report["outputs"][0]["values"]["rounding"] == "nearest"
    assert report["files"][0]["measured"][0]["noise"] == pytest.approx(10 / 255, rel=0.15)


def test_a_weights_file_is_named_and_hashed(pipeline, tmp_path):
    save(tmp_path / "in/a.png", noise())
    shutil.copy(ROOT / "stages/denoise/weights/v1.safetensors", tmp_path / "mine.safetensors")
    [stage] = pipeline.report(pipeline.config([{"denoise": {"weights": "mine.safetensors"}}]))["stages"]
    assert (stage["values"]["weights"], len(stage["file_hashes"]["weights"])) == ("mine.safetensors", 16)


def test_the_reported_stages_make_the_same_bytes(pipeline, tmp_path):
    save(tmp_path / "in/a.png", noise())
    kernel = {"convolve": {"kernel": [[0, 1], [2, 1]], "scale": "1/4"}}
    report = pipeline.report(pipeline.config([kernel, {"median": {"size": [3, 1], "channels": ["R", "B"]}}]))
    stages = [
        {each["stage"]: {name: value for name, value in each["values"].items() if value is not None}}
        for each in report["stages"]
    ]
    pipeline("run", pipeline.config(stages, output="again"))
    assert contents(tmp_path / "again") == contents(tmp_path / "out")


def test_noise_that_is_measured_before_a_projection(pipeline, tmp_path):
    stack = np.random.default_rng(0).normal(1000, 20, (3, 64, 64)).astype("uint16")
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    report = pipeline.report(pipeline.config(["nlm", "project"], input="a.tif"))
    assert report["files"][0]["measured"][0]["noise"] == pytest.approx(20, rel=0.1)
