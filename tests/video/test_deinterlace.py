"""Interlaced video, and the stage that makes it progressive."""

import numpy as np
import pytest

from support.program import load, noise, save
from support.stages import psnr
from support.video import convert, ffmpeg, make_clip, needs_ffmpeg, probe, samples, stream


def interlaced(path, order, *codec):
    """A frame holds two of the 50 pictures of each second."""
    weave = f"scale=96:64,format=yuv444p,tinterlace=interleave_{order},setfield={order[0]}ff"
    return make_clip(path, "-an", "-vf", weave, *codec, size="320x240", rate="50", seconds=0.4)


@needs_ffmpeg
@pytest.mark.parametrize("order", ["top", "bottom"])
def test_it_gives_what_bwdif_gives_in_the_streams_own_order(pipeline, tmp_path, order):
    woven = interlaced(tmp_path / "woven.y4m", order)
    ffmpeg("-i", woven, "-pix_fmt", "bgr0", "-c:v", "ffv1", tmp_path / "in.mkv")
    result, errors = convert(pipeline, "in.mkv", "out.mkv", ["deinterlace"], codec="ffv1")
    assert "warning" not in errors and stream(result)["field_order"] == "progressive"
    bwdif = ffmpeg(
        "-i", tmp_path / "in.mkv", "-vf", "format=gbrp,bwdif=0", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    )
    # FFmpeg rounds as it goes, and has other rules at the edges and for the first and last frame.
    inner = np.s_[1:-1, 4:-4]
    ours, before, expected = (
        each.reshape(10, 64, -1)[inner]
        for each in [
            samples(result, "rgb24"),
            samples(tmp_path / "in.mkv", "rgb24"),
            np.frombuffer(bwdif, np.uint8),
        ]
    )
    assert np.abs(ours - expected).max() <= 2 < np.abs(before - expected).max() / 20


@pytest.mark.parametrize(("order", "kept"), [("top", 0), ("bottom", 1)])
def test_a_still_scene_keeps_all_its_rows_and_a_lone_picture_one_field(pipeline, tmp_path, order, kept):
    for name in ["still.1", "still.2", "still.3", "lone"]:
        save(tmp_path / f"in/{name}.png", noise())
    convert(pipeline, "in", "out/", [{"deinterlace": order}])
    for number in [1, 2, 3]:
        np.testing.assert_array_equal(load(tmp_path / f"out/still.{number}.png"), noise())
    lone = load(tmp_path / "out/lone.png")
    np.testing.assert_array_equal(lone[kept::2], noise()[kept::2])
    assert psnr(lone[1 - kept :: 2], noise()[1 - kept :: 2]) < 15


def test_each_field_of_4_2_0_keeps_its_own_colour(pipeline, tmp_path):
    red, blue = [81, 90, 240], [41, 240, 110]
    planes = [
        np.tile(np.repeat([red[plane], blue[plane]], side), side // 2)
        for plane, side in enumerate([16, 8, 8])
    ]
    frame = np.concatenate(planes).astype(np.uint8).tobytes()
    (tmp_path / "in.y4m").write_bytes(b"YUV4MPEG2 W16 H16 F25:1 It A1:1 C420mpeg2\nFRAME\n" + frame)
    convert(pipeline, "in.y4m", "{frame}.png", ["deinterlace"])
    assert np.abs(load(tmp_path / "1.png").astype(int) - [255, 0, 0]).max() <= 2
    result, errors = convert(pipeline, "in.y4m", "out.y4m", [{"clamp": {"min": -9, "max": 9}}])
    assert result.read_bytes().endswith(frame) and "put `deinterlace` first" in errors


@needs_ffmpeg
@pytest.mark.parametrize("name", ["out.mp4", "out.mxf", "out.y4m"])
def test_the_field_order_of_an_output_is_true(pipeline, tmp_path, name):
    source = interlaced(
        tmp_path / "in.ts", "top", "-c:v", "mpeg2video", "-pix_fmt", "yuv420p", "-flags", "+ildct+ilme"
    )
    for stages, marks in [
        ([], (1, 1)),
        ([{"flip": "vertical"}], (1, 0)),
        ([{"crop": {"y": 1, "height": 60}}], (1, 0)),
        (["deinterlace"], (0, 0)),
    ]:
        frame = probe(convert(pipeline, source, name, stages)[0], "-show_frames")["frames"][0]
        assert (frame["interlaced_frame"], frame["top_field_first"]) == marks, stages


@needs_ffmpeg
def test_what_it_cannot_know_or_do_is_said(pipeline, tmp_path):
    plain = make_clip(tmp_path / "plain.y4m", seconds=0.2)
    result, errors = convert(pipeline, plain, "out.y4m", ["deinterlace"])
    assert "marked as progressive are left alone" in errors
    assert psnr(samples(result, "gray") + 0.01, samples(plain, "gray")) > 50
    stages = [{"resize": {"scale": 0.5}}, "deinterlace"]
    assert (
        "put `deinterlace` before it"
        in convert(pipeline, interlaced(tmp_path / "in.y4m", "top"), "out.y4m", stages, status=1)[1]
    )
