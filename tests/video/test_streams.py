"""What a video keeps on its way through, as FFmpeg's programs see it."""

import numpy as np
import pytest

from support.program import contents, load, noise, save
from support.video import (
    audio_packets,
    convert,
    ffmpeg,
    frame_times,
    make_clip,
    needs_ffmpeg,
    probe,
    samples,
    stream,
)

pytestmark = needs_ffmpeg

TAGS = ["pix_fmt", "color_range", "color_space", "color_transfer", "color_primaries", "sample_aspect_ratio"]
BT709 = ["-vf", "setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709"]
BLUR = [{"gaussian": 1}]
UNCHANGED = [{"clamp": {"min": -9, "max": 9}}]


def tags(path):
    return {key: stream(path).get(key) for key in TAGS}


def test_a_real_film_keeps_its_frames_times_tags_and_sound(pipeline, data):
    source = data / "video/bigbuckbunny.mp4"
    result, _ = convert(pipeline, source, "out.mp4", BLUR, preset="ultrafast")
    assert len(frame_times(source)) == 132
    assert frame_times(result) == frame_times(source)
    assert tags(result) == tags(source)
    assert audio_packets(result) == audio_packets(source)


@pytest.mark.parametrize("stages", [[], UNCHANGED])
def test_limited_range_red_keeps_its_levels_and_tags(pipeline, tmp_path, stages):
    planes = np.repeat([63, 102, 240], [16 * 16, 8 * 8, 8 * 8]).astype(np.uint8)
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", "16x16", "-i", "-"]
    ffmpeg(*raw, *BT709, "-c:v", "ffv1", tmp_path / "red.mkv", stdin=planes.tobytes())
    result, _ = convert(pipeline, "red.mkv", "out.mkv", stages, codec="ffv1")
    np.testing.assert_array_equal(samples(result, "yuv420p"), planes)
    assert tags(result) == tags(tmp_path / "red.mkv")
    assert stream(result)["color_space"] == "bt709"
    convert(pipeline, "red.mkv", "frames/{frame}.png", stages)
    assert np.abs(load(tmp_path / "frames/1.png").astype(int) - [255, 0, 0]).max() <= 1


@pytest.mark.parametrize(
    ("matrix", "red", "blue"),
    [("bt709", 0.2126, 0.0722), ("smpte170m", 0.299, 0.114), ("bt2020nc", 0.2627, 0.0593)],
)
@pytest.mark.parametrize("full", [False, True])
def test_the_streams_own_matrix_and_range_give_the_colours(pipeline, tmp_path, matrix, red, blue, full):
    rgb = noise(1, (10, 12, 3)) / 255
    luma = rgb @ [red, 1 - red - blue, blue]
    chroma = np.stack([(rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)])
    planes = np.vstack([[luma * 1023 if full else 64 + luma * 876], 512 + chroma * (1023 if full else 896)])
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv444p10le", "-s", "12x10", "-i", "-"]
    tagged = ["-vf", f"setparams=range={'pc' if full else 'tv'}:colorspace={matrix}", "-c:v", "ffv1"]
    ffmpeg(*raw, *tagged, tmp_path / "in.mkv", stdin=planes.round().clip(0, 1023).astype("<u2").tobytes())
    convert(pipeline, "in.mkv", "{frame}.png", UNCHANGED, type="uint8")
    assert np.abs(load(tmp_path / "1.png") - 255 * rgb).max() <= 1
    result, _ = convert(pipeline, "in.mkv", "out.mkv", UNCHANGED, codec="ffv1")
    np.testing.assert_array_equal(samples(result, "yuv444p10le"), samples(tmp_path / "in.mkv", "yuv444p10le"))


@pytest.mark.parametrize("name", ["out.mp4", "out.mov"])
def test_uneven_and_fractional_times_are_kept(pipeline, tmp_path, name):
    uneven = make_clip(
        tmp_path / "uneven.mp4",
        "-vf",
        "select='lt(n,2)+between(n,25,26)',setpts='if(eq(N,1),2,PTS)'",
        "-vsync",
        "passthrough",
        "-bf",
        0,
        rate="50",
    )
    assert frame_times(uneven)[:3] == [0, 0.04, 0.5]
    for source in [uneven, make_clip(tmp_path / "film.mp4", rate="24000/1001")]:
        result, _ = convert(pipeline, source, name, BLUR)
        assert frame_times(result) == frame_times(source)
        assert audio_packets(result) == audio_packets(source)


@pytest.mark.parametrize(
    ("name", "stages"), [("out.mp4", UNCHANGED), ("out.mkv", UNCHANGED), ("out.mp4", [{"crop": {}}])]
)
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_clip_displays_as_the_source_did(pipeline, tmp_path, name, stages, degrees):
    flat = make_clip(tmp_path / "flat.mp4", seconds=0.1)
    source = tmp_path / "turned.mp4"
    if b"display_rotation" in ffmpeg("-h", "full"):
        ffmpeg("-display_rotation", degrees, "-i", flat, "-c", "copy", source)
    else:
        ffmpeg("-i", flat, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", source)
    assert np.abs(samples(source, "gray") - samples(flat, "gray")).mean() > 20
    result, _ = convert(pipeline, source, name, stages, crf=5)
    assert np.abs(samples(result, "gray") - samples(source, "gray")).mean() < 2


def test_depth_aspect_and_odd_sizes_are_kept(pipeline, tmp_path):
    source = make_clip(
        tmp_path / "in.mkv",
        "-vf",
        "scale=65:47,setsar=4/3",
        "-pix_fmt",
        "yuv420p10le",
        "-c:v",
        "ffv1",
        seconds=0.2,
    )
    lossless, _ = convert(pipeline, source, "out.mkv", codec="ffv1")
    np.testing.assert_array_equal(samples(lossless, "yuv420p10le"), samples(source, "yuv420p10le"))
    blurred, _ = convert(pipeline, source, "blurred.mkv", BLUR, codec="ffv1")
    assert tags(blurred) == tags(source)
    lossy, errors = convert(pipeline, source, "out.mp4", BLUR)
    assert [stream(lossy)[key] for key in ["width", "height", "pix_fmt", "sample_aspect_ratio"]] == [
        65,
        47,
        "yuv444p10le",
        "4:3",
    ]
    assert "written as yuv444p10le" in errors


def with_subtitles_and_chapters(folder):
    (folder / "text.srt").write_text("1\n00:00:00,200 --> 00:00:00,600\nHello\n")
    chapters = "".join(
        f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={start + 500}\ntitle=At {start}\n"
        for start in [0, 500]
    )
    (folder / "tags.txt").write_text(f";FFMETADATA1\ntitle=A film\n{chapters}")
    more = [
        "-i",
        folder / "text.srt",
        "-i",
        folder / "tags.txt",
        "-map_metadata",
        3,
        "-c:s",
        "srt",
        "-c:a",
        "ac3",
    ]
    return make_clip(folder / "in.mkv", *more, "-metadata:s:a", "language=spa")


@pytest.mark.parametrize(
    ("name", "audio"), [("out.mkv", "ac3"), ("out.mp4", "ac3"), ("out.mov", "ac3"), ("out.webm", "opus")]
)
def test_sound_subtitles_chapters_and_tags_are_carried(pipeline, tmp_path, name, audio):
    source = with_subtitles_and_chapters(tmp_path)
    result, errors = convert(pipeline, source, name, BLUR)
    assert stream(result, "a")["codec_name"] == audio
    assert stream(result, "a")["tags"]["language"] == "spa"
    assert ("(ac3) is encoded again" in errors) == (audio != "ac3")
    tone = np.frombuffer(ffmpeg("-i", result, "-ar", 48000, "-f", "f32le", "-"), np.float32)
    assert len(tone) == pytest.approx(48000, abs=2000)
    assert np.abs(np.fft.rfft(tone, 48000)).argmax() == 440
    assert b"Hello" in ffmpeg("-i", result, "-f", "srt", "-")
    found = probe(result, "-show_chapters", "-show_format")
    assert [chapter["tags"]["title"] for chapter in found["chapters"]] == ["At 0", "At 500"]
    assert found["format"]["tags"]["title"] == "A film"


def test_a_stream_that_is_left_out_is_named_and_never_lost_in_place(pipeline, tmp_path):
    source = make_clip(tmp_path / "two.mkv", "-map", 0, "-map", 0, seconds=0.2)
    before = source.read_bytes()
    assert "stream 1 (h264) is left out" in convert(pipeline, source, "out.mkv")[1]
    assert "would be lost" in convert(pipeline, source, "two.mkv", (), "--in-place", status=1)[1]
    assert source.read_bytes() == before


def test_a_range_cuts_the_sound_to_match(pipeline, tmp_path):
    source = make_clip(tmp_path / "in.mp4", seconds=6)
    result, _ = convert(pipeline, source, "out.mp4", (), "--frames", "26-50", crf=0)
    assert frame_times(result) == pytest.approx(np.arange(25) / 25)
    np.testing.assert_array_equal(
        samples(result, "yuv420p"), samples(source, "yuv420p").reshape(150, -1)[25:50].ravel()
    )
    wanted = [packet for time, packet in audio_packets(source) if 1 - 1024 / 48000 < time < 2]
    assert [packet for _, packet in audio_packets(result)] == wanted
    _, errors = convert(pipeline, source, "late.mp4", (), "--frames", "140-160", status=1)
    assert "the video has 150 frames" in errors and not (tmp_path / "late.mp4").exists()


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.mp4", []), ("a.mp4", ["-movflags", "faststart"]), ("a.mkv", []), ("a.webm", []), ("a.avi", [])],
)
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_cut_off_video_fails_alone_and_leaves_nothing(pipeline, tmp_path, name, flags, share):
    (tmp_path / "in").mkdir()
    make_clip(tmp_path / "in/good.mkv", seconds=0.2)
    path = make_clip(tmp_path / "in" / name, *flags, seconds=2)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    _, errors = convert(pipeline, "in", "out/{stem}.mp4", BLUR, status=1, preset="ultrafast")
    assert name in errors
    assert list(contents(tmp_path / "out")) == ["good.mp4"]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_images_make_a_lossless_video_at_the_rate_asked(pipeline, tmp_path, channels):
    frames = [noise(seed, (12, 16, channels)) for seed in range(3)]
    for number, frame in zip([1, 2, 10], frames, strict=True):
        save(tmp_path / f"in/{number}.png", frame.squeeze())
    result, _ = convert(pipeline, "in", "out.mkv", codec="ffv1", fps=29.97)
    np.testing.assert_array_equal(
        samples(result, "rgba" if channels == 4 else "rgb24"),
        np.ravel(np.repeat(frames, 3 if channels == 1 else 1, 3)),
    )
    assert stream(result)["r_frame_rate"] == "30000/1001"


def test_images_make_a_video_that_players_show_in_their_colours(pipeline, tmp_path):
    save(tmp_path / "in/1.png", np.full((16, 16, 3), [200, 40, 90], np.uint8))
    result, _ = convert(pipeline, "in", "out.mp4")
    assert [stream(result)[key] for key in ["codec_name", "pix_fmt", "color_space"]] == [
        "h264",
        "yuv420p",
        "bt709",
    ]
    assert np.abs(samples(result, "rgb24").reshape(-1, 3) - [200, 40, 90]).max() <= 3
