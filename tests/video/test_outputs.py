"""Containers, codecs, encoder options and frame rates."""

import struct

import numpy as np
import pytest

from support.exr import write_exr
from support.program import contents, noise, save, save_all
from support.stages import psnr
from support.video import convert, ffmpeg, frame_times, make_clip, needs_ffmpeg, samples, sound, stream

pytestmark = needs_ffmpeg


def likeness(result, source):
    limited = ["-vsync", "passthrough", "-vf", "scale=out_range=tv,format=yuv420p", "-f", "rawvideo", "-"]
    ours, theirs = (np.frombuffer(ffmpeg("-i", path, *limited), np.uint8) for path in [result, source])
    return psnr(ours + 1e-3, theirs)


@pytest.mark.parametrize("codec", ["mpeg1video", "mpeg2video", "mpeg4", "mjpeg", "vp8"])
@pytest.mark.parametrize("source", ["in.ts", "in.mkv"])
def test_older_codecs_work_at_a_good_quality(pipeline, tmp_path, codec, source):
    make_clip(tmp_path / source, size="320x240", rate="30000/1001", seconds=0.5)
    result, _ = convert(pipeline, source, "out.mkv", codec=codec)
    assert likeness(result, tmp_path / source) > 38
    np.testing.assert_allclose(np.diff(frame_times(result)), 1001 / 30000, atol=0.002)


def test_a_folder_of_recordings_keeps_its_names(pipeline, tmp_path):
    names = [
        f"a.{each}" for each in ["MTS", "m2ts", "ts", "mpg", "avi", "flv", "wmv", "ogv", "3gp", "mxf", "y4m"]
    ]
    (tmp_path / "in").mkdir()
    codecs = {
        "a.MTS": ["-c:v", "h264", "-c:a", "ac3", "-mpegts_m2ts_mode", 1],
        "a.3gp": ["-c:v", "h264", "-c:a", "aac"],
        "a.flv": ["-c:a", "aac"],
        "a.ogv": ["-c:v", "libvpx"],
    }
    for name in names:
        make_clip(tmp_path / "in" / name, *codecs.get(name, []), size="160x128")
    convert(pipeline, "in", "out/")
    assert sorted(contents(tmp_path / "out")) == sorted(names)
    for name in names:
        assert likeness(tmp_path / "out" / name, tmp_path / "in" / name) > 35, name
        assert name == "a.y4m" or len(sound(tmp_path / "out" / name)) == pytest.approx(48000, abs=4000), name


@pytest.mark.parametrize(
    ("name", "codec", "options", "expected"),
    [
        ("out.mov", "prores", {"profile": "hq"}, {"profile": "HQ", "pix_fmt": "yuv422p10le"}),
        ("out.mov", "prores", {"profile": 0}, {"profile": "Proxy"}),
        ("out.mov", "prores", "profile=4444", {"profile": "4444"}),
        ("out.mxf", "prores", {"profile": "lt"}, {"profile": "LT"}),
        ("out.mxf", "dnxhd", {}, {"profile": "DNXHR HQ"}),
        ("out.mxf", "dnxhd", {"profile": "dnxhr_hqx"}, {"profile": "DNXHR HQX", "pix_fmt": "yuv422p10le"}),
        (
            "out.mp4",
            "h264",
            {"-profile:v": "baseline", "level": 3.1},
            {"profile": "Constrained Baseline", "level": 31},
        ),
        (
            "out.mp4",
            "hevc",
            {"profile": "main10", "x265-params": "bframes=0"},
            {"profile": "Main 10", "has_b_frames": 0},
        ),
    ],
)
def test_options_reach_the_encoder(pipeline, tmp_path, name, codec, options, expected):
    source = make_clip(tmp_path / "in.mp4", size="256x128", seconds=0.12)
    result, errors = convert(pipeline, source, name, codec=codec, options=options)
    assert {key: stream(result)[key] for key in expected} == expected
    assert likeness(result, source) > 30 and "x265" not in errors


def test_options_are_part_of_the_recipe_and_beat_the_default_quality(pipeline, tmp_path):
    source = make_clip(tmp_path / "in.mp4", "-an", size="320x240")
    for codec, coarse in [("h264", {"b": "50k"}), ("mpeg4", {"q": 20})]:
        sizes = [
            convert(pipeline, source, "out.mp4", codec=codec, options=each)[0].stat().st_size
            for each in [{}, coarse]
        ]
        assert sizes[1] < sizes[0] / 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"profil": "hq"}, "did you mean 'profile'"),
        ({"profile": "best"}, "does not take profile: best"),
        (["hq"], "as in {profile: hq}"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(pipeline, tmp_path, options, cause):
    save_all(tmp_path / "in", "1.png")
    assert cause in convert(pipeline, "in", "out.mov", status=2, codec="prores", options=options)[1]


@pytest.mark.parametrize("rate", [(24, 1), (24000, 1001)])
def test_frames_tell_their_rate_unless_fps_does(pipeline, tmp_path, rate):
    tag = {"framesPerSecond": ("rational", struct.pack("<iI", *rate))}
    for number in range(3):
        write_exr(tmp_path / f"{number}.exr", dict.fromkeys("RGB", np.zeros((16, 16), "<f2")), extra=tag)
    for flags, expected in [
        ([], "{}/{}".format(*rate)),
        (["--fps", 25], "25/1"),
        (["--fps", "30000/1001"], "30000/1001"),
    ]:
        assert stream(convert(pipeline, "#.exr", "out.mp4", (), *flags)[0])["r_frame_rate"] == expected
    assert "keeps its 29.97 frames" in convert(pipeline, "out.mp4", "again.mp4", (), "--fps", 50)[1]


def test_two_sequences_in_one_video_get_a_warning(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.1.png", "a.2.png", "b.1.png", "b.2.png")
    assert "warning: in/a.1.png: 2 sequences are joined" in convert(pipeline, "in", "out.mp4", (), "-q")[1]
    assert "warning" not in convert(pipeline, "in/a.#.png", "a.mp4")[1]


def test_a_new_codec_under_the_old_name_gets_a_warning_and_a_master_is_not_replaced(pipeline, tmp_path):
    source = make_clip(tmp_path / "a.mov", "-c:v", "prores", seconds=0.1)
    before = source.read_bytes()
    assert "its prores video becomes h264" in convert(pipeline, source, "out/")[1]
    assert "becomes" not in convert(pipeline, source, "out/", codec="prores")[1]
    assert "would be lost" in convert(pipeline, source, "a.mov", (), "--in-place", status=1)[1]
    assert source.read_bytes() == before


def test_pictures_of_two_depths_make_one_video(pipeline, tmp_path):
    save(tmp_path / "in/1.png", np.full((16, 16), 100, np.uint8))
    save(tmp_path / "in/2.png", np.full((16, 16), 100 * 257, np.uint16))
    assert np.abs(samples(convert(pipeline, "in", "out.y4m")[0], "rgb24") - 100).max() <= 2


def test_uneven_times_in_a_format_without_any_get_a_warning(pipeline, tmp_path):
    source = make_clip(tmp_path / "in.mkv", "-vf", "select='not(between(n,5,15))'", "-vsync", "passthrough")
    assert "uneven times" in convert(pipeline, source, "out.y4m")[1]


def test_an_open_range_of_pictures_runs_to_the_last_and_names_gaps(pipeline, tmp_path):
    for number in [1, 2, 3, 4, 6]:
        save(tmp_path / f"in/{number}.png", noise(number))
    assert "frame 5 is missing" in convert(pipeline, "in", "out/", (), "--frames", "3-", status=1)[1]
    assert list(contents(tmp_path / "out")) == ["3.png", "4.png", "6.png"]
    convert(pipeline, "in", "even/", (), "--frames", "2-x2")
    assert list(contents(tmp_path / "even")) == ["2.png", "4.png", "6.png"]
    assert "run from 1 to 6" in convert(pipeline, "in", "none/", (), "--frames", "7-", status=2)[1]
