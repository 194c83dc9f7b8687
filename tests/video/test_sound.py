"""Sound that a container cannot hold is encoded again, for the same speakers."""

import numpy as np
import pytest

from support.video import convert, ffmpeg, make_clip, needs_ffmpeg, sound, stream

pytestmark = needs_ffmpeg

SPEAKERS = {
    "2.1": "FL FR LFE",
    "3.0": "FL FR FC",
    "quad": "FL FR BL BR",
    "4.0": "FL FR FC BC",
    "5.0": "FL FR FC BL BR",
    "5.1": "FL FR FC LFE BL BR",
    "5.1(side)": "FL FR FC LFE BL BR",
    "6.1": "FL FR FC LFE BC BL BR",
    "7.1": "FL FR FC LFE BL BR SL SR",
}
PITCHES = {
    "FL": 300,
    "FR": 500,
    "FC": 700,
    "LFE": 60,
    "BL": 900,
    "BR": 1100,
    "BC": 1300,
    "SL": 1500,
    "SR": 1700,
}


def clip_for(path, layout, codec):
    tones = "|".join(f"0.3*sin(2*PI*{PITCHES[name]}*t)" for name in SPEAKERS[layout].split())
    sources = ["testsrc2=s=32x32:d=0.4", f"aevalsrc={tones}:c={layout}:s=48000:d=0.4"]
    ffmpeg(
        *[word for each in sources for word in ["-f", "lavfi", "-i", each]],
        "-c:a",
        codec,
        "-strict",
        -2,
        path,
    )
    return path


def pitches_by_speaker(path):
    spectra = np.abs(np.fft.rfft(sound(path), 48000, axis=0)).T
    names = SPEAKERS[stream(path, "a")["channel_layout"]].split()
    return {name: each.argmax() for name, each in zip(names, spectra, strict=True) if each.max() > 1000}


@pytest.mark.parametrize("layout", ["2.1", "3.0", "quad", "4.0", "5.0", "5.1(side)", "7.1"])
@pytest.mark.parametrize(
    ("source", "codec", "name"),
    [("in.mkv", "flac", "out.mov"), ("in.mkv", "flac", "out.webm"), ("in.mov", "pcm_s16le", "out.mkv")],
)
def test_each_speaker_keeps_its_sound(pipeline, tmp_path, layout, source, codec, name):
    result, _ = convert(pipeline, clip_for(tmp_path / source, layout, codec), name)
    if layout in ["5.1(side)", "7.1"] and name == "out.mkv":
        np.testing.assert_array_equal(sound(result), sound(tmp_path / source))
    else:
        assert pitches_by_speaker(result) == {name: PITCHES[name] for name in SPEAKERS[layout].split()}


def test_three_channels_without_names_have_a_centre(pipeline, tmp_path):
    result, _ = convert(pipeline, clip_for(tmp_path / "in.mkv", "3.0", "pcm_s16le"), "out.mp4")
    assert pitches_by_speaker(result) == {"FL": 300, "FR": 500, "FC": 700}


def test_speakers_that_are_mixed_are_named(pipeline, tmp_path):
    assert (
        "mixed into the others"
        in convert(pipeline, clip_for(tmp_path / "in.mkv", "5.1", "flac"), "out.wmv")[1]
    )


@pytest.mark.parametrize(
    ("source", "codec", "name"),
    [
        ("in.avi", "pcm_s16le", "out.mp4"),
        ("in.mkv", "pcm_s24le", "out.mp4"),
        ("in.mxf", "pcm_s16le", "out.mp4"),
        ("in.mkv", "libopus", "out.mov"),
        ("in.mkv", "flac", "out.mov"),
        ("in.mkv", "truehd", "out.mp4"),
        ("in.mkv", "truehd", "out.mov"),
        ("in.m2ts", "pcm_bluray", "out.mkv"),
        ("in.mp4", "aac", "out.mxf"),
        ("in.mkv", "flac", "out.mts"),
    ],
)
def test_sound_that_does_not_fit_is_encoded_again(pipeline, tmp_path, source, codec, name):
    make_clip(tmp_path / source, "-c:a", codec, "-ac", 2, "-strict", -2)
    result, errors = convert(pipeline, source, name)
    assert "is encoded again as" in errors
    heard = sound(result)
    assert heard.shape == (pytest.approx(48000, abs=2500), 2)
    assert np.abs(np.fft.rfft(heard[:, 1], 48000)).argmax() == 440


def test_a_broadcast_that_goes_from_surround_to_stereo(pipeline, tmp_path):
    parts = [make_clip(tmp_path / f"{count}.ts", "-c:a", "ac3", "-ac", count) for count in [6, 2]]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    heard = sound(convert(pipeline, "in.ts", "out.webm")[0]).sum(axis=1)
    assert len(heard) == pytest.approx(96000, abs=2500)
    assert [np.abs(np.fft.rfft(half, 48000)).argmax() for half in [heard[:45000], heard[-45000:]]] == [
        440,
        440,
    ]


def test_copied_aac_that_changes_its_rate_gets_a_warning(pipeline, tmp_path):
    parts = [make_clip(tmp_path / f"{rate}.ts", "-c:a", "aac", "-ar", rate) for rate in [48000, 44100]]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert "changes its rate or channels" in convert(pipeline, "in.ts", "out.mp4")[1]
    assert "warning" not in convert(pipeline, "in.ts", "out.ts")[1]
