"""`pipeline preview`: what the page holds, and what a browser shows of it."""

import base64
import io
import json
import re

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from support.browser import drive
from support.program import ROOT


def read_page(path):
    elements = re.findall(r'<script type="application/json" id="([^"]+)">(.*?)</script>', path.read_text())
    data = {name: json.loads(text) for name, text in elements}

    def picture(name):
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data[name]))))[..., :3]

    return data["preview"]["samples"], picture


@pytest.fixture
def noisy(tmp_path):
    (tmp_path / "in").mkdir()
    pictures = np.random.default_rng(0).normal(128, 10, (5, 96, 128, 3)).round().astype(np.uint8)
    for number, pixels in enumerate(pictures, 1):
        Image.fromarray(pixels).save(tmp_path / f"in/{number}.png")
    return pictures


def test_the_page_holds_what_a_run_would_write(pipeline, tmp_path, noisy):
    config = pipeline.config([{"save": "early/"}, {"temporal_mean": 1}, {"gaussian": 1}])
    pipeline("preview", config, "--device", "cpu")
    assert sorted(path.name for path in tmp_path.iterdir()) == [config, "in", "preview.html"]
    pipeline("run", config, "--device", "cpu")
    samples, picture = read_page(tmp_path / "preview.html")
    assert [sample["name"] for sample in samples] == ["1.png", "3.png", "5.png"]
    sample, result = samples[1], np.asarray(Image.open(tmp_path / "out/3.png"))
    np.testing.assert_array_equal(picture(sample["before"]), noisy[2])
    np.testing.assert_array_equal(picture(sample["after"]), result)
    removed = noisy[2] - result.astype(float)
    assert 255 * sample["noise_before"] == pytest.approx(10, rel=0.05)
    assert sample["noise_after"] < sample["noise_before"] / 3
    assert 255 * sample["removed_deviation"] == pytest.approx(np.sqrt(np.mean(removed**2)))
    shown = np.clip(127.5 + sample["removed_gain"] * removed, 0, 255)
    np.testing.assert_allclose(picture(sample["removed"]), shown, atol=0.51)


@pytest.mark.parametrize("name", ["amount", "size", "box.size"])
def test_a_sweep_takes_a_variable_or_a_parameter(pipeline, tmp_path, noisy, name):
    config = pipeline.config([{"box": {"size": "${amount}", "border": "wrap"}}], vars={"amount": 9})
    pipeline("preview", config, "--sweep", f"{name}=3, [5,1]", "--count", 1, "-o", "pages/a.html")
    samples, picture = read_page(tmp_path / "pages/a.html")
    assert [sample["label"] for sample in samples] == [f"{name}=3", f"{name}=[5,1]"]
    for sample, size in zip(samples, [(3, 3, 1), (1, 5, 1)], strict=True):
        expected = ndimage.uniform_filter(noisy[0].astype(float), size, mode="wrap")
        np.testing.assert_allclose(picture(sample["after"]), expected, atol=0.51)


def test_videos_volumes_renders_and_large_pictures(pipeline, tmp_path):
    def samples(*flags):
        pipeline("preview", "-s", "gaussian: 1", *flags)
        return read_page(tmp_path / "preview.html")[0]

    clip = samples("-i", ROOT / "examples/lake.mp4", "--frames", "2,5")
    assert [sample["name"] for sample in clip] == ["lake.mp4, frame 2", "lake.mp4, frame 5"]
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(1000, 50, (20, 30, 40)))
    assert samples("-i", "a.npy")[0]["noise_before"] == pytest.approx(50, rel=0.1)
    assert samples("-i", ROOT / "examples/render")[0]["after_gain"]
    Image.new("L", (3048, 20)).save(tmp_path / "wide.png")
    assert [(sample["whole"], sample["x"]) for sample in samples("-i", "wide.png")] == [(False, 500)]


def test_a_hyperstack_shows_each_channel_of_its_middle_slice(pipeline, tmp_path):
    stack = ROOT / "examples/cells/dish.tif"
    pipeline("preview", "-s", "multiply: {image: 0.5, channels: 1}", "-i", stack, "--count", 2)
    samples, _ = read_page(tmp_path / "preview.html")
    names = [f"dish.tif, time {time}, slice 3, channel {channel}" for time in (1, 3) for channel in (0, 1)]
    assert [sample["name"] for sample in samples] == names
    removed = 0.5 * tifffile.imread(stack)[2, 2, 1]
    assert [sample["removed_deviation"] for sample in samples[2:]] == [
        0,
        pytest.approx(np.sqrt(np.mean(removed**2))),
    ]
    pipeline("preview", "-s", "temporal_mean", "-s", "project", "-i", stack)
    assert "leave out `project`" in read_page(tmp_path / "preview.html")[0][0]["warnings"][0]


def test_a_scan_shows_the_middle_of_its_middle_volume(pipeline, tmp_path):
    scan = np.random.default_rng(0).normal(1000, 50, (5, 6, 7, 9)).astype(np.float32)
    np.save(tmp_path / "a.npy", scan)
    pipeline("preview", "-s", "mppca", "-i", "a.npy")
    [sample], picture = read_page(tmp_path / "preview.html")
    shown = picture(sample["before"])[..., 1] * 2 ** ((picture(sample["before_gain"])[..., 0] - 128.0) / 4)
    middle = scan[2, :, :, 4]
    np.testing.assert_allclose(shown, 255 * (middle - middle.min()) / np.ptp(middle), atol=0.6)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--sweep", "sigma"], "write NAME=A,B,C"),
        (["--sweep", "sigma=1,,2"], "write NAME=A,B,C"),
        (["--sweep", "sigam=1,2"], "did you mean 'sigma'?"),
        (["--sweep", "sigma=1,-2"], "-2 is out of range"),
        (["--sweep", "sigma=1,2", "-s", "unsharp"], "write gaussian.sigma or unsharp.sigma"),
        (["-o", "in/1.png"], "its name ends in .html"),
    ],
)
def test_a_mistake_writes_no_page(pipeline, tmp_path, noisy, flags, message):
    assert message in pipeline("preview", "-s", "gaussian: 1", "-i", "in", *flags, status=2).stderr
    assert not list(tmp_path.glob("*.html"))


def test_the_page_in_a_browser(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    name = "<b onclick=x>&amp;<!--data-->.png"
    Image.new("RGB", (40, 30), (100, 50, 20)).save(tmp_path / "in" / name)
    (tmp_path / "in/bad.png").write_text("no picture")
    flags = ["-s", "multiply: 1", "-i", "in", "--sweep", "image=0.5,2"]
    assert "bad.png" in pipeline("preview", *flags, status=1).stderr
    seen = drive(
        tmp_path / "preview.html",
        """
        await shown();
        const at = (x, y) => [...canvas.getContext("2d")
            .getImageData(canvas.width * x, canvas.height * y, 1, 1).data].slice(0, 3);
        const seen = {name: text("name"), panes: [at(0.25, 0.25), at(0.75, 0.25), at(0.25, 0.75)]};
        byId("show-slider").click();
        byId("values").lastChild.click();
        await shown();
        set("split", 0.9);
        seen.before = middle();
        set("split", 0.1);
        seen.after = middle();
        byId("show-heat").click();
        seen.removed = middle();
        byId("actual-size").click();
        byId("zoom-in").click();
        seen.zoom = text("zoom");
        seen.figures = text("figures");
        rows().find((row) => row.title === "bad.png").click();
        seen.failure = [text("reason") !== "", byId("viewer").hidden];
        return seen;
        """,
    )
    assert seen["name"] == name
    assert seen["panes"] == [[100, 50, 20], [50, 25, 10], [200, 100, 40]]
    assert (seen["before"], seen["after"]) == ([100, 50, 20], [200, 100, 40])
    assert seen["removed"][0] < seen["removed"][1] < seen["removed"][2] < 128
    assert seen["zoom"] == "200%" and "Removed (RMS)65.6/255" in seen["figures"]
    assert seen["failure"] == [True, True]
