"""Videos as parts of a batch. These need no program but ours."""

import shutil

import numpy as np
import pytest

from support.program import DEVICE, ROOT, contents, load, noise, save, save_all

CLIP = ROOT / "examples/lake.mp4"
FRAMES = 6


def test_frames_keep_their_order_and_bytes_however_the_work_is_spread(pipeline, tmp_path):
    frames = [noise(seed) for seed in range(40)]
    for number, frame in enumerate(frames):
        save(tmp_path / f"in/{number}.png", frame)
    config = pipeline.config([{"temporal_median": 1}], output={"path": "out.mkv", "codec": "ffv1"})
    pipeline("run", pipeline.config(name="pack.yaml", output={"path": "in.mkv", "codec": "ffv1"}))
    results = set()
    variations = [
        ["--threads", 1, "--streams", 1],
        ["--threads", 8, "--streams", 8],
        ["--memory", "1K"],
        ["-i", "in.mkv"],
    ]
    for flags in variations + ([["-i", "in.mkv", "--device", "cuda:0,0"]] if DEVICE != "cpu" else []):
        pipeline("run", config, "--force", *flags)
        results.add((("in.mkv" in flags), (tmp_path / "out.mkv").read_bytes()))
        pipeline("run", pipeline.config(name="unpack.yaml", input="out.mkv", output="frames/{frame}.png"))
        for number in range(1, 39):
            np.testing.assert_array_equal(
                load(tmp_path / f"frames/{number + 1}.png"), np.median(frames[number - 1 : number + 2], 0)
            )
    assert len(results) == 2


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10"])
def test_this_device_converts_colours_as_the_cpu_does(pipeline, tmp_path, pixel_format):
    stages = [{"resize": {"width": 77, "height": 45, "fit": "stretch"}}]
    config = pipeline.config(
        stages, input=str(CLIP), output={"path": "a.mkv", "codec": "ffv1", "pixel_format": pixel_format}
    )
    unpack = pipeline.config(name="unpack.yaml", output={"path": "x/{frame}.png", "type": "uint8"})
    for name, device in [("a", DEVICE), ("b", "cpu")]:
        pipeline("run", config, "-o", f"{name}.mkv", "--device", device)
        pipeline("run", unpack, "-i", f"{name}.mkv", "-o", name + "/{frame}.png", "--device", device)
    pipeline("run", pipeline.config(stages, name="direct.yaml", input=str(CLIP), output="direct/{frame}.png"))
    pipeline("compare", "a", "b", "--max-error", "3/255", "--min-psnr", 55)
    pipeline("compare", "a", "direct", "--min-psnr", 30)


@pytest.mark.skipif(DEVICE == "cpu", reason="PIPELINE_TEST_DEVICE names no GPU")
@pytest.mark.parametrize(
    ("codec", "pixel_format", "height", "stages", "flags"),
    [
        ("h264", "yuv420p", 198, [], []),
        ("h264", "yuv420p", 198, [{"gaussian": 1}], []),
        ("h264", "yuv420p", 198, [{"temporal_mean": 1}], ["--device", "cuda:0,0"]),
        ("h264", "yuv420p", 198, [{"gaussian": 1}], ["--device-memory", "1M"]),
        ("hevc", "yuv420p10", 198, [{"temporal_mean": 1}], []),
        ("hevc", "yuv444p", 198, [{"gaussian": 1}], []),
        ("hevc", "yuv420p12", 198, [{"gaussian": 1}], []),
        ("vp9", "yuv420p", 199, [{"gaussian": 1}], []),
    ],
)
def test_nvdec_gives_the_frames_of_the_cpus_decoder(
    pipeline, tmp_path, codec, pixel_format, height, stages, flags
):
    clip = {"path": "clip.mkv", "codec": codec, "pixel_format": pixel_format}
    resize = {"resize": {"width": 326, "height": height, "fit": "cover"}}
    pipeline("run", pipeline.config([resize], input=str(CLIP), output=clip), "--device", "cpu")
    for decoder in ["nvdec", "cpu"]:
        source = {"path": "clip.mkv", "decoder": decoder}
        pipeline("run", pipeline.config(stages, input=source, output=decoder + "/{frame}.png"), *flags)
    assert len(contents(tmp_path / "cpu")) == FRAMES
    assert contents(tmp_path / "nvdec") == contents(tmp_path / "cpu")


def test_a_rerun_makes_only_what_changed(pipeline, tmp_path):
    shutil.copy(CLIP, tmp_path / "a.mp4")
    config = pipeline.config(
        [{"temporal_mean": 1}, {"save": "frames/{frame:02}.png"}], input="a.mp4", output="out.mp4"
    )
    pipeline("run", config)
    first = contents(tmp_path / "frames")
    assert len(first) == FRAMES
    times = {path: path.stat().st_mtime_ns for path in [tmp_path / "out.mp4", tmp_path / "frames/01.png"]}
    (tmp_path / "frames/03.png").unlink()
    pipeline("run", config)
    assert contents(tmp_path / "frames") == first
    assert times == {path: path.stat().st_mtime_ns for path in times}

    plain = pipeline.config(input="a.mp4", output="out.mp4")
    assert [pipeline.report(plain, *flags)["counts"]["done"] for flags in [[], [], ["--frames", "2-3"]]] == [
        1,
        0,
        1,
    ]


def test_a_video_from_images_is_made_again_when_one_changes_and_not_at_all_when_one_is_bad(
    pipeline, tmp_path
):
    save_all(tmp_path / "in", "1.png", "2.png", "3.png")
    config = pipeline.config(output="out/film.mp4")
    assert [pipeline.report(config)["counts"]["done"] for _ in range(2)] == [3, 0]
    save(tmp_path / "in/2.png", noise(9))
    assert pipeline.report(config)["counts"]["done"] == 3
    (tmp_path / "out/film.mp4").unlink()
    (tmp_path / "in/3.png").write_bytes(b"not a picture")
    assert "3.png" in pipeline("run", config, status=1).stderr
    assert contents(tmp_path / "out") == {}


def test_a_video_in_place_is_filtered_once(pipeline, tmp_path):
    shutil.copy(CLIP, tmp_path / "a.mp4")
    config = pipeline.config(["invert"], input="a.mp4", output="a.mp4")
    assert "--in-place" in pipeline("run", config, status=2).stderr
    assert [pipeline.report(config, "--in-place")["counts"]["done"] for _ in range(2)] == [1, 0]
    assert (tmp_path / "a.mp4").read_bytes() != CLIP.read_bytes()


def test_a_folder_may_mix_videos_and_images(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    shutil.copy(CLIP, tmp_path / "in/b: it's & more.MP4")
    pipeline("run", pipeline.config(["invert"]))
    assert list(contents(tmp_path / "out")) == ["a.png", "b: it's & more.MP4"]
    assert pipeline.report(pipeline.config(output="stills/{stem}.jpg"))["counts"]["passed_over"] == 1


@pytest.mark.parametrize(
    ("output", "status", "cause"),
    [
        ({"path": "a.png"}, 2, "is a video, and an output is one image"),
        ({"path": "a.mp4", "codec": "h246"}, 2, "no video encoder named 'h246'"),
        ({"path": "a.mp4", "pixel_format": "yuv42"}, 2, "no pixel format named"),
        ({"path": "a.webm", "codec": "h264"}, 1, "cannot put libx264 into .webm"),
        ({"path": "a.mkv", "codec": "ffv1", "crf": 3}, 1, "ffv1 does not take crf"),
    ],
)
def test_a_setting_that_cannot_work_is_named(pipeline, tmp_path, output, status, cause):
    assert cause in pipeline("run", pipeline.config(input=str(CLIP), output=output), status=status).stderr
    assert list(contents(tmp_path)) == ["config.yaml"]


def test_a_playlist_under_a_videos_name_is_not_followed(pipeline, tmp_path):
    shutil.copy(CLIP, tmp_path / "other.mp4")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "not a video" in pipeline("run", pipeline.config(input="a.mp4", output="b.mp4"), status=1).stderr


def test_check_compares_frames_before_they_are_encoded(pipeline, tmp_path):
    def config(sigma):
        return pipeline.config(
            [{"nlm": {"frames": 1, "search": 3}}, {"gaussian": sigma}],
            input=str(CLIP),
            output="a.mp4",
            check={"golden": "golden"},
        )

    pipeline("check", config(2), "--update")
    assert len(list((tmp_path / "golden/a.mp4").glob("*.png"))) == FRAMES
    pipeline("check", config(2))
    pipeline("check", config(2), "--against", "cpu")
    assert "a.mp4/frame 000004" in pipeline("check", config(2.2), status=1).stdout
    assert not (tmp_path / "a.mp4").exists()
