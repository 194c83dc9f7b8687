"""Pixels come through every format as other programs see them."""

import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageOps

from support.decoders import by_opencv, by_pillow
from support.exr import read_exr, write_exr
from support.program import load, noise, save


def run(pipeline, target, stages=(), status=0, **output):
    """Runs the one file in in/ to `target`, and returns its entry in the report."""
    config = pipeline.config(stages, output={"path": target, **output})
    [file] = pipeline.report(config, "--force", status=status)["files"]
    return file


@pytest.mark.parametrize("extension", ["png", "tif", "bmp", "tga", "sgi", "jp2", "ico"])
def test_colour_under_transparent_pixels_is_kept(pipeline, tmp_path, extension):
    pixels = np.tile(np.array([[[200, 100, 50, 0], [200, 100, 50, 3]]], np.uint8), (32, 16, 1))
    save(tmp_path / "in/a.png", pixels)
    run(pipeline, f"a.{extension}")
    assert np.array_equal(load(tmp_path / f"a.{extension}"), pixels)
    pipeline("run", pipeline.config(input=f"a.{extension}", output="back.png"))
    assert np.array_equal(load(tmp_path / "back.png"), pixels)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize("extension", ["png", "tif", "bmp", "tga", "sgi", "jp2", "dpx", "exr", "iff", "rla"])
def test_each_kind_of_picture_survives_a_round_trip(pipeline, tmp_path, extension, mode):
    pixels = noise(3, (37, 36, len(mode))).squeeze()
    if mode.endswith("A") and extension in ("exr", "iff", "rla"):
        pixels[:, :, -1] = 255  # They store colour times alpha.
    source = save(tmp_path / "in/a.png", pixels)
    run(pipeline, f"a.{extension}")
    pipeline("run", pipeline.config(input=f"a.{extension}", output={"path": "back.png", "type": "uint8"}))
    assert np.array_equal(by_pillow(tmp_path / "back.png"), by_pillow(source))


@pytest.mark.parametrize("extension", ["webp", "avif", "gif", "hdr", "jpg"])
def test_lossy_formats_stay_close(pipeline, tmp_path, extension):
    ramp = np.linspace(40, 200, 64)
    pixels = np.dstack([*np.meshgrid(ramp, ramp), np.full((64, 64), 90)]).astype(np.uint8)
    save(tmp_path / "in/a.png", pixels)
    run(pipeline, f"a.{extension}")
    pipeline("run", pipeline.config(input=f"a.{extension}", output={"path": "back.png", "type": "uint8"}))
    assert np.abs(load(tmp_path / "back.png")[:, :, :3] - pixels.astype(int)).mean() < 4


def test_half_transparent_webp_keeps_its_colour(pipeline, tmp_path):
    pixels = np.full((16, 16, 4), [200, 100, 50, 128], np.uint8)
    (tmp_path / "in").mkdir()
    Image.fromarray(pixels).save(tmp_path / "in/a.webp", lossless=True)
    for target in ("a.png", "a.webp"):
        run(pipeline, target)
        assert np.abs(load(tmp_path / target) - pixels.astype(int)).max() <= 3


def test_a_format_without_alpha_gets_the_picture_over_black(pipeline, tmp_path):
    save(tmp_path / "in/a.png", np.array([[[200, 100, 50, 255], [200, 100, 50, 51]]], np.uint8))
    [warning] = run(pipeline, "a.ppm")["warnings"]
    assert "alpha" in warning
    assert load(tmp_path / "a.ppm").tolist() == [[[200, 100, 50], [40, 20, 10]]]
    save(tmp_path / "in/a.png", np.full((2, 2, 4), 255, np.uint8))
    assert run(pipeline, "a.jpg")["warnings"] == []


@pytest.mark.parametrize("extension", ["png", "tif", "pgm"])
def test_sixteen_bits(pipeline, tmp_path, extension):
    values = np.array([[0, 257, 32896, 65535, 258]], np.uint16)
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / f"in/a.{extension}"), values)
    run(pipeline, f"a.{extension}")
    assert np.array_equal(cv2.imread(str(tmp_path / f"a.{extension}"), cv2.IMREAD_UNCHANGED), values)
    run(pipeline, f"a.{extension}", type="uint8")
    assert load(tmp_path / f"a.{extension}").tolist() == [[0, 1, 128, 255, 1]]


@pytest.mark.parametrize(
    "file",
    [
        b"P5 2 1 1023\n\x00\x00\x03\xff",
        b"P5\r\n# a comment\r\n2 1\r\n15\n\x00\x0f",
        b"P2\n2 1\n100\n0 100\n",
        b"P2\n2 1\n4095\n0 4095\n",
        b"P1\n2 1\n10",
        b"P4\n2 1\n\x80",
    ],
)
def test_every_kind_of_pnm_spans_black_to_white(pipeline, tmp_path, file):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.pnm").write_bytes(file)
    run(pipeline, "a.png")
    assert by_opencv(tmp_path / "a.png")[0, :, 0].tolist() == [0, 1]


def test_pfm_is_the_right_way_up(pipeline, tmp_path):
    pixels = np.random.default_rng(1).random((3, 5, 3), np.float32)
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/a.pfm"), pixels)
    for target in ("a.tif", "a.pfm"):
        run(pipeline, target)
        assert np.array_equal(cv2.imread(str(tmp_path / target), cv2.IMREAD_UNCHANGED), pixels)


@pytest.mark.parametrize("stages", [[], [{"gaussian": 0.01}]])
@pytest.mark.parametrize("top_down", [False, True])
def test_bmp_three_pixels_wide(pipeline, tmp_path, top_down, stages):
    pixels = noise(1, (4, 3, 3))
    path = save(tmp_path / "in/a.bmp", pixels[::-1] if top_down else pixels)
    if top_down:
        path.write_bytes(path.read_bytes()[:22] + struct.pack("<i", -4) + path.read_bytes()[26:])
    run(pipeline, "a.bmp", stages)
    assert np.array_equal(load(tmp_path / "a.bmp"), pixels)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif"])
def test_stages_see_the_picture_upright(pipeline, tmp_path, extension):
    (tmp_path / "in").mkdir()
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        Image.fromarray(noise(orientation, (70, 90, 3))).save(
            tmp_path / f"in/{orientation}.{extension}", exif=exif
        )
    for target in ("png", "tif", "bmp"):
        crop = {"crop": {"x": 1, "y": 2, "width": 60, "height": 50}}
        pipeline("run", pipeline.config([crop], output=f"out/{{stem}}.{target}"))
        for orientation in range(1, 9):
            expected = by_pillow(tmp_path / f"in/{orientation}.{extension}")[2:52, 1:61]
            assert np.array_equal(by_pillow(tmp_path / f"out/{orientation}.{target}"), expected), orientation


def test_a_turned_jpeg_is_not_turned_again(pipeline, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    (tmp_path / "in").mkdir()
    Image.new("RGB", (40, 20)).save(tmp_path / "in/a.jpg", exif=exif, xmp=b'<x tiff:Orientation="6"/>')
    run(pipeline, "a.jpg")
    with Image.open(tmp_path / "a.jpg") as result:
        assert result.info["xmp"] == b'<x tiff:Orientation="1"/>'
        assert ImageOps.exif_transpose(result).size == (20, 40)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">", "compression": "zlib"},
        {"tile": (16, 16)},
        {"planarconfig": "separate"},
        {"bigtiff": True},
    ],
)
def test_tiff_of_any_type_keeps_its_extra_channels(pipeline, tmp_path, dtype, layout):
    pixels = (np.random.default_rng(1).random((20, 33, 6)) * 127).astype(dtype)
    stored = np.moveaxis(pixels, -1, 0) if "planarconfig" in layout else pixels
    (tmp_path / "in").mkdir()
    options = {"planarconfig": "contig", **layout}
    tifffile.imwrite(
        tmp_path / "in/a.tif", stored, photometric="rgb", extrasamples=[0] * 3, metadata=None, **options
    )
    run(pipeline, "a.tif")
    result = tifffile.imread(tmp_path / "a.tif")
    assert result.dtype == pixels.dtype
    assert np.array_equal(result, pixels)


def test_extra_channels_are_kept_or_get_a_warning(pipeline, tmp_path):
    values = np.random.default_rng(1).random((7, 4, 5))
    names = ["R", "G", "B", "A", "Z", "normal.x", "normal.y"]
    channels = {name: values[i].astype("<f4" if name == "Z" else "<f2") for i, name in enumerate(names)}
    write_exr(tmp_path / "in/a.exr", channels)
    run(pipeline, "a.exr", compression="none")
    result = read_exr(tmp_path / "a.exr").channels
    assert {name: rows.tobytes() for name, rows in result.items()} == {
        name: rows.tobytes() for name, rows in channels.items()
    }
    assert "lacks the other 3 channels" in str(run(pipeline, "a.png")["warnings"])


@pytest.mark.parametrize("extension", ["tif", "png", "gif", "webp"])
def test_further_pages_and_frames_are_refused(pipeline, tmp_path, extension):
    first, second = (Image.fromarray(noise(seed)) for seed in (1, 2))
    (tmp_path / "in").mkdir()
    first.save(tmp_path / f"in/a.{extension}", save_all=True, append_images=[second])
    assert "split it" in run(pipeline, "a.png", status=1)["error"]
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize("stages", [[], [{"exposure": 0.0001}]])
def test_openexr_windows(pipeline, tmp_path, stages):
    grey = (np.arange(12).reshape(3, 4) / 16).astype("<f2")
    write_exr(tmp_path / "in/a.exr", {"Y": grey}, origin=(-1, 2), display=(0, 1, 4, 3))
    run(pipeline, "a.exr", stages, compression="none")
    result = read_exr(tmp_path / "a.exr")
    assert (result.box("dataWindow"), result.box("displayWindow")) == ((-1, 2, 2, 4), (0, 1, 4, 3))
    assert np.array_equal(result.channels["Y"], grey)

    shown = np.zeros((3, 5), "<f2")
    shown[1:, :3] = grey[:2, 1:]
    run(pipeline, "a.tif", stages)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), shown)
    run(pipeline, "a.png", stages, type="uint8")
    assert np.abs(load(tmp_path / "a.png") - 255 * shown).max() <= 0.6
    run(pipeline, "a.exr", [*stages, {"rotate": 180}], compression="none")
    assert np.array_equal(read_exr(tmp_path / "a.exr").channels["Y"], shown[::-1, ::-1])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_nan_and_infinity(pipeline, tmp_path, dtype):
    pixels = np.array([[np.nan, np.inf, -np.inf, 0.5, np.nan]], dtype)
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in/a.tif", pixels)
    [warning] = run(pipeline, "a.tif")["warnings"]
    assert "2 NaN, 2 infinite" in warning
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), pixels, equal_nan=True)
    [warning] = run(pipeline, "a.tif", [{"rotate": 180}])["warnings"]
    assert "2 NaN, 2 infinite" in warning
    assert tifffile.imread(tmp_path / "a.tif").tolist() == [[0, 0.5, -65504, 65504, 0]]


def artwork():
    flat = Image.new("RGB", (1280, 720), (20, 90, 160))
    text = Image.new("RGB", (1280, 720), "white")
    for line in range(50):
        ImageDraw.Draw(text).text(
            (10, 14 * line), f"{line} the quick brown fox jumps over the lazy dog " * 5, "black"
        )
    checks = (np.indices((720, 1280, 1)).sum(axis=0) % 2 * [255, 90, 10]).astype(np.uint8)
    return {
        "flat": np.array(flat),
        "text": np.array(text),
        "checks": checks,
        "tiles": np.tile(noise(), (60, 80, 1)),
    }


@pytest.mark.parametrize("stages", [[], [{"rotate": 180}]])
def test_artwork_does_not_balloon(pipeline, tmp_path, stages):
    sources = {name: save(tmp_path / f"in/{name}.png", pixels) for name, pixels in artwork().items()}
    pipeline("run", pipeline.config(stages))
    for name, source in sources.items():
        result = tmp_path / f"out/{name}.png"
        assert np.array_equal(load(result), load(source)[::-1, ::-1] if stages else load(source))
        assert result.stat().st_size < 1.5 * source.stat().st_size, name


@pytest.mark.parametrize("extension", ["png", "tif", "exr"])
def test_compression_orders_the_sizes(pipeline, tmp_path, extension):
    pixels = cv2.GaussianBlur(noise(1, (200, 300, 3)), (0, 0), 3)
    save(tmp_path / "in/a.png", pixels)
    sizes = []
    for compression in ("none", "fast", "small"):
        run(pipeline, f"a.{extension}", compression=compression)
        sizes.append((tmp_path / f"a.{extension}").stat().st_size)
    assert sizes[0] > sizes[1] >= sizes[2]
