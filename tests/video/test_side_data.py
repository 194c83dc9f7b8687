"""What a video says beside its frames is kept and stays true, or the run says that it is lost."""

import numpy as np
import pytest
from PIL import Image

from support.program import load, noise, save
from support.video import convert, ffmpeg, make_clip, needs_ffmpeg, probe, samples, stream

pytestmark = needs_ffmpeg

BLUR = [{"gaussian": 1}]
HDR = (
    "log-level=none:colorprim=bt2020:transfer=smpte2084:colormatrix=bt2020nc:max-cll=1000,400:"
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
)


def side_data(path):
    found = probe(path, "-show_streams", "-show_frames", "-read_intervals", "%+#8", "-select_streams", "v")
    holders = [found["streams"][0], found["frames"][0]]
    return {each["side_data_type"]: each for holder in holders for each in holder.get("side_data_list", [])}


def hdr_clip(path):
    return make_clip(path, "-pix_fmt", "yuv420p10le", "-c:v", "libx265", "-x265-params", HDR, seconds=0.2)


def alpha_of(path, decoder):
    data = ffmpeg(
        "-c:v", decoder, "-i", path, "-vsync", "passthrough", "-pix_fmt", "rgba", "-f", "rawvideo", "-"
    )
    return np.frombuffer(data, np.uint8)[3::4].astype(int)


@pytest.mark.parametrize("codec", ["libvpx-vp9", "libvpx"])
def test_the_alpha_of_a_webm_is_kept(pipeline, tmp_path, codec):
    ramp = "format=yuva420p,geq=lum='p(X,Y)':a='4*X'"
    source = make_clip(tmp_path / "in.webm", "-vf", ramp, "-c:v", codec, "-auto-alt-ref", 0, seconds=0.2)
    alpha = alpha_of(source, codec)
    assert np.ptp(alpha) > 200
    convert(pipeline, source, "{frame}.png")
    np.testing.assert_array_equal(load(tmp_path / "1.png")[..., 3].ravel(), alpha[: 64 * 48])
    for name, output, decoder in [("out.webm", {}, "libvpx-vp9"), ("out.mov", {"codec": "prores"}, "prores")]:
        result, _ = convert(pipeline, source, name, ["invert"], **output)
        assert np.abs(alpha_of(result, decoder) - alpha).mean() < 2
    result, errors = convert(pipeline, source, "out.mkv")
    assert "no alpha" in errors and "alpha_mode" not in str(stream(result)).lower()


def test_pictures_with_alpha_make_a_webm_with_alpha(pipeline, tmp_path):
    save(tmp_path / "in/1.png", np.full((16, 16, 4), 100, np.uint8))
    assert np.abs(alpha_of(convert(pipeline, "in", "out.webm")[0], "libvpx-vp9") - 100).max() <= 2


@pytest.mark.parametrize(
    ("name", "codec"),
    [("out.mp4", "hevc"), ("out.ts", "hevc"), ("out.mov", "h264"), ("out.mkv", "ffv1"), ("out.webm", "vp9")],
)
def test_hdr_levels_in_the_bitstream_are_kept(pipeline, tmp_path, name, codec):
    result, errors = convert(pipeline, hdr_clip(tmp_path / "in.mp4"), name, BLUR, codec=codec)
    found = side_data(result)
    light, display = found["Content light level metadata"], found["Mastering display metadata"]
    assert (light["max_content"], light["max_average"]) == (1000, 400)
    values = [np.divide(*map(int, display[key].split("/"))) for key in ["red_x", "green_y", "max_luminance"]]
    assert values == pytest.approx([0.68, 0.69, 1000], rel=1e-4)
    assert stream(result)["color_transfer"] == "smpte2084"
    assert "is written without" not in errors


def test_hdr_data_that_an_output_lacks_is_named(pipeline, tmp_path):
    source = hdr_clip(tmp_path / "in.mp4")
    assert "colour tags, content light level, mastering display" in convert(pipeline, source, "out.y4m")[1]
    assert "8 bits for the input's 10" in convert(pipeline, source, "out.mxf")[1]
    assert "HDR colour tags" in convert(pipeline, source, "{frame}.png")[1]
    assert "is written without" not in convert(pipeline, source, "out.y4m", metadata="strip")[1]
    result, errors = convert(pipeline, source, "out.mp4", [{"transfer": {"to": "linear"}}])
    assert "mastering display" in errors and "Mastering display metadata" not in side_data(result)


@pytest.mark.parametrize("name", ["out.mp4", "out.mov"])
def test_hevc_has_the_tag_that_apples_players_need(pipeline, tmp_path, name):
    result, _ = convert(pipeline, make_clip(tmp_path / "in.mkv", seconds=0.1), name, codec="hevc")
    assert stream(result)["codec_tag_string"] == "hvc1"


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("in.mkv", ["-metadata:s:v", "stereo_mode=left_right"]),
        ("in.mp4", ["-x264-params", "frame-packing=3"]),
    ],
)
@pytest.mark.parametrize("name", ["out.mkv", "out.mp4"])
def test_stereo_is_kept_while_it_is_true(pipeline, tmp_path, source, flags, name):
    make_clip(tmp_path / source, *flags, seconds=0.1)
    result, _ = convert(pipeline, source, name, [{"resize": {"scale": 0.5}}])
    assert "Stereo 3D" in side_data(result) or "Stereoscopic 3D metadata" in side_data(result)
    result, errors = convert(pipeline, source, name, [{"crop": {"width": 32}}])
    assert "stereo layout" in errors and "Stereo" not in str(side_data(result))


def test_closed_captions_are_kept(pipeline, tmp_path):
    raw = make_clip(tmp_path / "plain.m2v", "-an", seconds=0.2).read_bytes()
    captions, first_slice = b"\0\0\1\xb2GA94\3\x41\xff\xfc\xc8\xe9\xff", b"\0\0\1\1"
    (tmp_path / "in.m2v").write_bytes(raw.replace(first_slice, captions + first_slice))
    ffmpeg("-fflags", "+genpts", "-i", tmp_path / "in.m2v", "-c", "copy", tmp_path / "in.ts")
    result, errors = convert(pipeline, "in.ts", "out.mp4", BLUR)
    assert "warning" not in errors and result.read_bytes().count(b"GA94\3\x41") == 5
    assert "closed captions" in convert(pipeline, "in.ts", "out.webm")[1]


def test_a_crop_in_the_container_is_applied(pipeline, tmp_path):
    data = make_clip(
        tmp_path / "in.mkv", "-c:v", "ffv1", "-color_range", "tv", "-write_crc32", 0, seconds=0.1
    ).read_bytes()
    # PixelCropBottom of 8 in place of FlagInterlaced and the colour element's start, which are as long.
    start = data.index(b"\xb0\x81\x40\xba\x81\x30") + 6
    colour = data.index(b"\x55\xb0", start)
    length = colour + 3 + (data[colour + 2] & 0x7F) - start
    crop = b"\x54\xaa\x81\x08\xec" + bytes([0x80 | length - 6]) + bytes(length - 6)
    (tmp_path / "in.mkv").write_bytes(data[:start] + crop + data[start + length :])
    result, errors = convert(pipeline, "in.mkv", "out.mkv", codec="ffv1")
    if stream(result)["height"] == 48:
        assert "Frame Cropping" not in side_data(tmp_path / "in.mkv")
        pytest.skip("FFmpeg reads a container's crop from release 7.1 on")
    assert "cropped as the file asks" in errors
    np.testing.assert_array_equal(
        samples(result, "gray").reshape(-1, 40, 64),
        samples(tmp_path / "in.mkv", "gray").reshape(3, -1, 64)[:, :40],
    )


@pytest.mark.parametrize("name", ["out.mov", "out.mp4", "out.mkv"])
def test_a_phones_tags_are_kept(pipeline, tmp_path, name):
    tags = {
        "com.apple.quicktime.make": "Apple",
        "com.apple.quicktime.location.ISO6709": "+48.8577+002.2950/",
        "title": "A; film",
    }
    flags = [word for key, value in tags.items() for word in ["-metadata", f"{key}={value}"]]
    source = make_clip(
        tmp_path / "in.mov",
        *flags,
        "-metadata",
        "creation_time=2020-01-02T03:04:05Z",
        "-movflags",
        "use_metadata_tags",
        seconds=0.1,
    )
    result, errors = convert(pipeline, source, name, BLUR)
    found = {key.lower(): value for key, value in probe(result, "-show_format")["format"]["tags"].items()}
    assert {key: found[key.lower()] for key in tags} == tags and "warning" not in errors
    assert found["creation_time"].startswith("2020-01-02T03:04:05")
    assert b"Apple" not in convert(pipeline, source, name, metadata="strip")[0].read_bytes()
    assert "tag com.apple.quicktime.make" in convert(pipeline, source, "out.ts")[1]


@pytest.mark.parametrize(
    ("aspect", "stage", "expected"),
    [
        ("16/15", {"resize": {"width": 960, "height": 720, "fit": "stretch"}}, "1:1"),
        ("32/27", {"rotate": 90}, "27:32"),
        ("16/15", {"resize": {"scale": [0.5, 1]}}, "32:15"),
        ("16/15", {"resize": {"width": 333, "even": True}}, "16:15"),
        ("1", {"resize": {"width": 333}}, "1:1"),
        ("16/15", {"crop": {"width": 100}}, "16:15"),
    ],
)
@pytest.mark.parametrize("name", ["out.mp4", "out.y4m"])
def test_the_pixel_aspect_follows_the_stages(pipeline, tmp_path, aspect, stage, expected, name):
    source = make_clip(tmp_path / "in.y4m", "-vf", f"setsar={aspect}", size="720x576", seconds=0.04)
    result, _ = convert(pipeline, source, name, [stage], preset="ultrafast")
    assert stream(result)["sample_aspect_ratio"] == expected


def test_the_pixel_aspect_goes_between_pictures_and_videos(pipeline, tmp_path):
    Image.fromarray(noise()).save(tmp_path / "1.tif", dpi=(100, 200))
    result, _ = convert(pipeline, "1.tif", "out.mp4")
    assert stream(result)["sample_aspect_ratio"] == "2:1"
    assert "pixel aspect of 2" in convert(pipeline, result, "frames/{frame}.png")[1]
