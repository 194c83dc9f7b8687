"""Recordings that were cut, joined or started late give the frames that FFmpeg gives. Damaged ones fail."""

import numpy as np
import pytest

from support.program import contents, load
from support.stages import psnr
from support.video import (
    convert,
    duration,
    ffmpeg,
    frame_times,
    make_clip,
    needs_ffmpeg,
    probe,
    samples,
    sound,
    stream,
    write_y4m,
)

pytestmark = needs_ffmpeg

OPEN_GOP = [
    "-c:v",
    "libx264",
    "-x264-params",
    "repeat-headers=1:open-gop=1:keyint=12:min-keyint=12:bframes=3:b-adapt=0:scenecut=0",
]
OPEN_HEVC = ["-c:v", "libx265", "-x265-params", "log-level=none:keyint=12:min-keyint=12:bframes=3:b-adapt=0"]
H264 = ["-c:v", "libx264", "-g", 12]
MPEG2 = ["-c:v", "mpeg2video", "-bf", 2, "-q:v", 4]


def frames(path):
    return samples(path, "yuv420p").reshape(-1, 64 * 48 * 3 // 2)


def assert_frames_are_ffmpegs(pipeline, source, *flags):
    result, errors = convert(pipeline, source, "out.mkv", (), "--force", *flags, codec="ffv1")
    np.testing.assert_array_equal(frames(result), frames(source))
    return result, errors


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.ts"])
@pytest.mark.parametrize("codec", [OPEN_GOP, OPEN_HEVC, MPEG2], ids=["h264", "hevc", "mpeg2"])
def test_a_cut_at_an_open_group_of_pictures(pipeline, tmp_path, name, codec):
    whole = make_clip(tmp_path / "whole.mp4", *codec, seconds=3)
    ffmpeg("-ss", 1.1, "-i", whole, "-c", "copy", tmp_path / name)
    for threads in [1, 4]:
        assert_frames_are_ffmpegs(pipeline, tmp_path / name, "--threads", threads)


@pytest.mark.parametrize("codec", [H264, OPEN_GOP, MPEG2], ids=["closed", "open", "mpeg2"])
def test_a_broadcast_that_starts_between_key_frames(pipeline, tmp_path, codec):
    path = make_clip(tmp_path / "a.ts", *codec, seconds=3)
    start = int(probe(path, "-show_packets", "-select_streams", "v")["packets"][16]["pos"])
    path.write_bytes(path.read_bytes()[start:])
    assert "starts between two key frames" in assert_frames_are_ffmpegs(pipeline, path)[1]


@pytest.mark.parametrize(
    ("extension", "codec", "offsets"),
    [
        ("ts", H264, [0, 0, 0]),
        ("ts", H264, [0, 1, 2]),
        ("ts", OPEN_HEVC, [0, 0]),
        ("ts", MPEG2, [100, 5000, 7]),
        ("m2ts", H264, [0, 0]),
        ("mpg", MPEG2, [0, 0, 0]),
    ],
)
def test_joined_recordings_play_one_after_the_other(pipeline, tmp_path, extension, codec, offsets):
    parts = [
        make_clip(
            tmp_path / f"{index}.{extension}",
            *codec,
            "-vf",
            f"hue=h={90 * index}",
            "-output_ts_offset",
            1 + offset,
        )
        for index, offset in enumerate(offsets)
    ]
    source = joined(tmp_path / f"joined.{extension}", *parts)
    result, _ = assert_frames_are_ffmpegs(pipeline, source)
    np.testing.assert_allclose(np.diff(frame_times(result)), np.full(25 * len(parts) - 1, 0.04), atol=0.002)
    for name in ["out.mp4", "out.webm"]:
        result, _ = convert(pipeline, source, name)
        assert duration(result) == pytest.approx(len(parts), abs=0.1)
        assert len(sound(result)) / 48000 == pytest.approx(len(parts), abs=0.1)


def test_a_size_that_changes_part_way(pipeline, tmp_path):
    source = joined(
        tmp_path / "in.ts",
        make_clip(tmp_path / "a.ts", *H264),
        make_clip(tmp_path / "b.ts", *H264, size="96x80"),
    )
    result, errors = convert(pipeline, source, "out.mkv", [{"temporal_median": 0}], codec="ffv1")
    assert "frames of 96x80 are scaled to 64x48" in errors
    assert psnr(frames(result), frames(source)) > 35
    convert(pipeline, source, "frames/{frame}.png")
    assert [load(tmp_path / f"frames/{number}.png").shape[:2] for number in [25, 26]] == [(48, 64), (80, 96)]
    assert "would be lost" in convert(pipeline, source, "in.ts", (), "--in-place", status=1)[1]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", []), ("a.mp4", OPEN_GOP), ("a.mkv", []), ("a.ts", H264), ("a.ts", MPEG2), ("a.mpg", MPEG2)],
)
@pytest.mark.parametrize("index", [0, 12, 49])
def test_a_damaged_frame_fails(pipeline, tmp_path, name, codec, index):
    path = make_clip(tmp_path / name, "-an", "-vf", "noise=alls=40:allf=t", *codec, size="160x120", seconds=2)
    packets = probe(path, "-show_packets")["packets"]
    packet = next(each for each in packets[index:] + packets[::-1] if "pos" in each)
    middle = int(packet["pos"]) + int(packet["size"]) * 3 // 4
    data = bytearray(path.read_bytes())
    data[middle : middle + 200] = bytes(200)
    path.write_bytes(data)
    for threads in [1, 4]:
        _, errors = convert(
            pipeline, name, "out/a.mp4", (), "--threads", threads, status=1, preset="ultrafast"
        )
        assert "damaged" in errors and contents(tmp_path / "out") == {}


@pytest.mark.parametrize("codec", [OPEN_GOP, OPEN_HEVC])
@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])  # AVI holds start codes in place of lengths.
def test_zeros_inside_a_picture_fail_even_if_they_decode(pipeline, tmp_path, name, codec):
    tag = ["-vtag", "HEVC"] if (name, codec) == ("a.avi", OPEN_HEVC) else []
    path = make_clip(tmp_path / name, "-an", "-vf", "noise=alls=60:allf=t", *codec, *tag, size="160x120")
    whole = path.read_bytes()
    packet = max(probe(path, "-show_packets")["packets"], key=lambda each: int(each["size"]))
    end = int(packet["pos"]) + int(packet["size"])
    for start in range(end - 30, end - 300, -45):
        path.write_bytes(whole[:start] + bytes(20) + b"\x55" + whole[start + 21 :])
        assert "damaged" in convert(pipeline, name, "out/a.y4m", status=1)[1]


@pytest.mark.parametrize(("first", "end"), [(5, 6), (10, 12), (11, 12), (13, 14), (20, 30)])
def test_a_transport_stream_that_lacks_frames_fails(pipeline, tmp_path, first, end):
    path = make_clip(tmp_path / "a.ts", "-an", *H264, "-bf", 0, seconds=2)
    starts = [int(packet["pos"]) for packet in probe(path, "-show_packets")["packets"]]
    data = path.read_bytes()
    # The packets' counter has four bits, and cannot show a loss that brings it back to the same value.
    end += data[starts[first] + 3] % 16 == data[starts[end] + 3] % 16
    path.write_bytes(data[: starts[first]] + data[starts[end] :])
    assert "damaged" in convert(pipeline, path, "out.mp4", status=1)[1]


def test_a_frame_that_others_refer_to_is_missed(pipeline, tmp_path):
    path = make_clip(tmp_path / "a.flv", "-an", "-c:v", "libx264", "-x264-params", "b-adapt=0", seconds=2)
    starts = [int(packet["pos"]) for packet in probe(path, "-show_packets")["packets"]]
    path.write_bytes(path.read_bytes()[: starts[9]] + path.read_bytes()[starts[13] :])
    assert "damaged" in convert(pipeline, path, "out.mp4", status=1)[1]


def test_a_transport_stream_that_ends_inside_a_packet_gets_a_warning(pipeline, tmp_path):
    path = make_clip(tmp_path / "a.ts", *H264)
    path.write_bytes(path.read_bytes() + path.read_bytes()[:100])
    assert "may be cut off" in convert(pipeline, path, "out.mp4")[1]


@pytest.mark.parametrize("missing", [1, 200, 384, 387])
def test_a_y4m_file_that_is_cut_inside_a_frame_fails(pipeline, tmp_path, missing):
    path = write_y4m(tmp_path / "a.y4m", 3)
    path.write_bytes(path.read_bytes()[:-missing])
    result, errors = convert(pipeline, path, "out.mkv", status=1)
    assert "cut off" in errors and not result.exists()


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm"])
@pytest.mark.parametrize("source", ["in.ts", "in.mkv"])
def test_a_clock_that_starts_at_ten_hours(pipeline, tmp_path, source, name):
    result, _ = convert(pipeline, make_clip(tmp_path / source, "-output_ts_offset", 36000), name)
    assert duration(result) == pytest.approx(1, abs=0.1)
    assert frame_times(result)[0] < 0.05


@pytest.mark.parametrize(("source", "audio"), [("in.mp4", "aac"), ("in.mov", "pcm_s16le")])
@pytest.mark.parametrize("name", ["out.mkv", "out.mp4", "out.webm", "out.mxf"])
def test_what_a_trim_has_hidden_stays_hidden(pipeline, tmp_path, source, audio, name):
    whole = make_clip(
        tmp_path / f"whole-{source}", "-af", "volume=0:enable='lt(t,2.5)'", "-c:a", audio, seconds=3
    )
    ffmpeg("-ss", 2, "-i", whole, "-c", "copy", tmp_path / source)
    result, _ = convert(pipeline, source, name)
    assert len(frame_times(result)) == 25 and frame_times(result)[0] < 0.03
    heard = sound(result)[:, 0]
    assert len(heard) / 48000 == pytest.approx(1, abs=0.06)
    assert np.argmax(np.abs(heard) > 0.05) / 48000 == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("source", "rate", "start", "moved"),
    [
        ("in.mov", "25", "01:00:00:20", "01:00:01:05"),
        ("in.mov", "30000/1001", "00:00:59;25", "00:01:00;07"),
        ("in.mxf", "25", "10:00:00:00", "10:00:00:10"),
    ],
)
@pytest.mark.parametrize("name", ["out.mov", "out.mkv", "out.mxf"])
def test_a_range_starts_at_its_own_timecode(pipeline, tmp_path, source, rate, start, moved, name):
    make_clip(tmp_path / source, "-timecode", start, rate=rate)
    for flags, expected in [([], start), (["--frames", "11-20"], moved)]:
        result, _ = convert(pipeline, source, name, (), *flags)
        found = probe(result, "-show_streams", "-show_format")
        tags = [each.get("tags", {}) for each in [found["format"], *found["streams"]]]
        assert {value for each in tags for key, value in each.items() if key.lower() == "timecode"} == {
            expected
        }


@pytest.mark.parametrize("name", ["out.mov", "out.mkv", "out.mxf", "out.mp4"])
def test_the_reel_name_is_kept_or_its_loss_is_told(pipeline, tmp_path, name):
    make_clip(tmp_path / "in.mov", "-timecode", "01:00:00:00", "-metadata:s:v", "reel_name=A001")
    result, run = convert(pipeline, "in.mov", name)
    tags = [stream.get("tags", {}) for stream in probe(result, "-show_streams")["streams"]]
    reels = {value for each in tags for key, value in each.items() if key.lower() == "reel_name"}
    assert (reels, "reel name" in run) == ((set(), True) if name == "out.mp4" else ({"A001"}, False))


def test_a_range_cuts_pcm_to_the_sample(pipeline, tmp_path):
    source = make_clip(tmp_path / "in.mov", "-c:a", "pcm_s16le")
    result, _ = convert(pipeline, source, "out.mov", (), "--frames", "11-20")
    np.testing.assert_array_equal(sound(result), sound(source)[19200:38400])


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", ["-g", 12]),
        ("a.mp4", OPEN_GOP),
        ("a.ts", OPEN_HEVC),
        ("a.ts", MPEG2),
        ("a.mpg", MPEG2),
        ("a.mkv", ["-x264-params", "intra-refresh=1:keyint=12"]),
        ("a.mkv", ["-g", 12, "-vf", "setpts='N*N/30+N'", "-vsync", "passthrough"]),
        ("a.webm", ["-g", 12]),
        ("a.avi", ["-bf", 2]),
        ("a.y4m", []),
    ],
)
def test_an_open_range_gives_the_frames_of_a_whole_run(pipeline, tmp_path, name, codec):
    sources = [make_clip(tmp_path / name, *codec, seconds=3)]
    if name.endswith(("mp4", "ts")):
        sources.append(tmp_path / f"cut-{name}")
        ffmpeg("-ss", 0.7, "-i", sources[0], "-c", "copy", sources[1])
    stages = [{"temporal_mean": 1}]
    for source in sources:
        whole = frames(convert(pipeline, source, "whole.y4m", stages)[0])
        for first in [13, 14, 38, len(whole)]:
            part, _ = convert(pipeline, source, "part.y4m", stages, "--frames", f"{first}-")
            np.testing.assert_array_equal(frames(part), whole[first - 1 :])
    _, errors = convert(pipeline, source, "late.y4m", (), "--frames", "90-", status=1)
    assert f"frame 90 is missing: the video has {len(whole)} frames" in errors


def test_a_range_does_not_decode_from_the_start(pipeline, tmp_path):
    path = make_clip(tmp_path / "a.mp4", "-g", 12, seconds=2)
    expected = frames(path)[29:]
    packet = probe(path, "-show_packets", "-select_streams", "v")["packets"][12]
    data = bytearray(path.read_bytes())
    data[int(packet["pos"]) + 30 : int(packet["pos"]) + 230] = bytes(200)
    path.write_bytes(data)
    convert(pipeline, path, "all.mkv", status=1)
    result, _ = convert(pipeline, path, "out.mkv", (), "--frames", "30-", codec="ffv1")
    np.testing.assert_array_equal(frames(result), expected)
    assert stream(result, "a") and duration(result) == pytest.approx(21 / 25, abs=0.05)
