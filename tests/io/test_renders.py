"""OpenEXR as renderers write it, against OpenEXR's own Python module; and DPX depths, against FFmpeg."""

import subprocess

import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image

from support.program import ROOT, load, noise, save
from support.video import needs_ffmpeg

HEIGHT, WIDTH = 24, 32
IDS = np.uint32([0, 7, 2**24, 2**24 + 1, 0x7FC00001, 0xFFFFFFFF])


def floats(seed, dtype=np.float16, shape=(HEIGHT, WIDTH)):
    return np.random.default_rng(seed).random(shape).astype(dtype)


def rgb(seed, **options):
    return {name: floats(seed + c, **options) for c, name in enumerate("RGB")}


def ids(shape=(HEIGHT, WIDTH)):
    return np.random.default_rng(9).choice(IDS, shape)


def box(left, top, width, height):
    return (np.int32([left, top]), np.int32([left + width - 1, top + height - 1]))


def window_of(part, name="dataWindow"):
    return np.concatenate(part.header[name]).tolist()


def write(path, channels, **header):
    path.parent.mkdir(exist_ok=True)
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, **header}, dict(channels)).write(str(path))


def parts_of(path):
    return OpenEXR.File(str(path), separate_channels=True).parts


def write_parts(path):
    """The beauty is not first, and each part has a window and a method of its own."""
    depth = floats(5, np.float32, (10, 12))
    depth[0, 0] = np.inf
    shown = {"displayWindow": box(0, 0, WIDTH, HEIGHT)}
    parts = [
        ("depth", {"Z": depth, "object": ids((10, 12))}, box(25, -3, 12, 10), OpenEXR.RLE_COMPRESSION),
        ("diffuse", rgb(10), box(0, 0, WIDTH, HEIGHT), OpenEXR.PIZ_COMPRESSION),
        (
            "rgba",
            rgb(0) | {"A": np.ones((HEIGHT, WIDTH), np.float16)},
            box(0, 0, WIDTH, HEIGHT),
            OpenEXR.ZIPS_COMPRESSION,
        ),
    ]
    path.parent.mkdir(exist_ok=True)
    OpenEXR.File(
        [
            OpenEXR.Part(
                {**shown, "dataWindow": window, "compression": method, "note": f"of {name}"}, channels, name
            )
            for name, channels, window, method in parts
        ]
    ).write(str(path))


def changed_channels(before, after):
    """Having checked that the parts, windows, names and types are the same."""
    changed = set()
    for index, (old, new) in enumerate(zip(parts_of(before), parts_of(after), strict=True)):
        assert (old.name(), window_of(old), set(old.channels)) == (
            new.name(),
            window_of(new),
            set(new.channels),
        )
        assert window_of(old, "displayWindow") == window_of(new, "displayWindow")
        for name, channel in old.channels.items():
            assert channel.pixels.dtype == new.channels[name].pixels.dtype
            if channel.pixels.tobytes() != new.channels[name].pixels.tobytes():
                changed.add((index, name))
    return changed


@pytest.mark.parametrize(
    ("stages", "part"),
    [([], None), ([{"exposure": 1}], 2), ([{"gaussian": {"sigma": 1, "channels": "diffuse"}}], 1)],
)
def test_parts_come_back_as_they_were(pipeline, tmp_path, stages, part):
    write_parts(tmp_path / "in/a.exr")
    result = pipeline("run", pipeline.config(stages, output={"path": "out", "compression": "keep"}))
    assert "warning" not in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"config.yaml", "in", "out"}
    expected = set() if part is None else {(part, name) for name in "RGB"}
    assert changed_channels(tmp_path / "in/a.exr", tmp_path / "out/a.exr") == expected
    for old, new in zip(parts_of(tmp_path / "in/a.exr"), parts_of(tmp_path / "out/a.exr"), strict=True):
        assert (old.compression(), old.header["note"]) == (new.compression(), new.header["note"])


def test_a_part_can_be_chosen_and_a_picture_gets_the_beauty(pipeline, tmp_path):
    write_parts(tmp_path / "in/a.exr")
    stages = [{"save": {"path": "beauty.png", "type": "uint8"}}, {"channels": "diffuse"}]
    pipeline("run", pipeline.config(stages))
    assert np.abs(load(tmp_path / "beauty.png")[..., 0] - 255 * floats(0).astype(float)).max() < 0.51
    (part,) = parts_of(tmp_path / "out/a.exr")
    np.testing.assert_array_equal(part.channels["R"].pixels[3:, :WIDTH], floats(10))


def test_an_unknown_attribute_of_a_later_part_is_not_lost_in_place(pipeline, tmp_path):
    write_parts(tmp_path / "in/a.exr")
    whole = (tmp_path / "in/a.exr").read_bytes()
    (tmp_path / "in/a.exr").write_bytes(b"note\0studio\0".join(whole.rsplit(b"note\0string\0", 1)))
    config = pipeline.config([{"exposure": 1}], output=None)
    assert "attribute note" in pipeline("run", config, "--in-place", status=1).stderr


def test_a_file_of_parts_that_is_cut_off_fails(pipeline, tmp_path):
    write_parts(tmp_path / "in/a.exr")
    (tmp_path / "in/a.exr").write_bytes((tmp_path / "in/a.exr").read_bytes()[:-50])
    pipeline("run", pipeline.config(), status=1)
    assert not (tmp_path / "out/a.exr").exists()


@pytest.mark.parametrize("output", [{}, {"type": "half"}, {"compression": "dwaa"}, {"metadata": "strip"}])
def test_ids_are_never_blended_or_rounded(pipeline, tmp_path, output):
    hashes = floats(3, np.float32) * 1e20
    write(tmp_path / "in/a.exr", rgb(0, dtype=np.float32) | {"object": ids(), "crypto00.R": hashes})
    stages = [{"gaussian": 1}, {"resize": {"scale": 2}}]
    pipeline("run", pipeline.config(stages, output={"path": "out", **output}))
    channels = parts_of(tmp_path / "out/a.exr")[0].channels
    assert channels["R"].pixels.dtype == (np.float16 if "type" in output else np.float32)
    for name, values in {"object": ids(), "crypto00.R": hashes}.items():
        np.testing.assert_array_equal(channels[name].pixels, values.repeat(2, 0).repeat(2, 1), strict=True)


def test_large_integers_are_not_rounded_for_a_tiff(pipeline, tmp_path):
    write(tmp_path / "in/a.exr", rgb(0) | {"object": ids()})
    assert "large integers" in pipeline("run", pipeline.config(output="a.tif"), status=1).stderr


@pytest.mark.parametrize(
    "method", ["none", "rle", "zips", "zip", "piz", "pxr24", "b44", "b44a", "dwaa", "dwab"]
)
def test_each_method_by_name_and_kept(pipeline, tmp_path, method):
    ramp = np.linspace(0.2, 0.8, HEIGHT * WIDTH, dtype=np.float16).reshape(HEIGHT, WIDTH)
    write(tmp_path / "in/a.exr", dict.fromkeys("RGB", ramp))
    pipeline("run", pipeline.config(output={"path": "out", "compression": method}))
    pipeline("run", pipeline.config(input="out", output={"path": "again", "compression": "keep"}))
    (part,) = parts_of(tmp_path / "again/a.exr")
    assert part.compression().name == f"{method.upper().replace('NONE', 'NO')}_COMPRESSION"
    np.testing.assert_allclose(part.channels["G"].pixels, ramp, atol=0.02 if method[0] in "bd" else 0)


def test_a_method_of_openexr_is_refused_for_a_png(pipeline):
    config = pipeline.config(output={"path": "a.png", "compression": "piz"})
    assert "a method of OpenEXR" in pipeline("run", config, status=2).stderr


@pytest.mark.parametrize("scale", [0.5, 2])
def test_overscan_survives_resize(pipeline, tmp_path, scale):
    grey = floats(0, np.float32)
    write(
        tmp_path / "in/a.exr",
        {"Y": grey},
        dataWindow=box(-4, -2, WIDTH, HEIGHT),
        displayWindow=box(0, 0, 20, 16),
    )
    stages = [{"resize": {"width": int(20 * scale), "border": "shrink"}}, {"save": "shown.tif"}]
    pipeline("run", pipeline.config(stages))
    (part,) = parts_of(tmp_path / "out/a.exr")
    assert window_of(part) == [-4 * scale, -2 * scale, 28 * scale - 1, 22 * scale - 1]
    assert window_of(part, "displayWindow") == [0, 0, 20 * scale - 1, 16 * scale - 1]
    size = (int(WIDTH * scale), int(HEIGHT * scale))
    np.testing.assert_allclose(
        part.channels["Y"].pixels, Image.fromarray(grey).resize(size, Image.Resampling.LANCZOS), atol=1e-5
    )
    assert tifffile.imread(tmp_path / "shown.tif").shape == (16 * scale, 20 * scale)


def test_overscan_stays_aligned_at_any_scale(pipeline, tmp_path):
    across = np.tile(np.arange(-5, WIDTH - 5, dtype=np.float32) + 0.5, (HEIGHT, 1))
    write(
        tmp_path / "in/a.exr",
        {"Y": across},
        dataWindow=box(-5, 3, WIDTH, HEIGHT),
        displayWindow=box(0, 0, 20, 20),
    )
    pipeline("run", pipeline.config([{"resize": {"width": 27, "filter": "linear"}}]))
    (part,) = parts_of(tmp_path / "out/a.exr")
    left, top, right, _ = window_of(part)
    assert (left, top, right) == (-7, 0, 35)
    expected = (np.arange(left, right + 1) + 0.5) * 20 / 27
    np.testing.assert_allclose(part.channels["Y"].pixels[15, 1:-1], expected[1:-1], atol=1e-4)


@pytest.mark.parametrize("scale", [0.5, 1.7])
def test_antiring_leaves_no_ring_around_a_highlight(pipeline, tmp_path, scale):
    grey = np.tile(np.linspace(0.1, 0.2, WIDTH, dtype=np.float32), (HEIGHT, 1))
    grey[12, 16] = 1000
    write(tmp_path / "in/a.exr", {"Y": grey})
    results = []
    for antiring in (False, True):
        pipeline("run", pipeline.config([{"resize": {"scale": scale, "antiring": antiring}}]))
        results.append(parts_of(tmp_path / "out/a.exr")[0].channels["Y"].pixels)
    plain, limited = results
    assert plain.min() < -1 and limited.min() >= np.float32(0.1)
    assert limited.max() == plain.max() and (limited > 0.2).sum() <= 16
    np.testing.assert_allclose(limited[0, 3:-3], plain[0, 3:-3], atol=1e-6)


def test_the_sample_renders_are_denoised_and_all_else_stays(pipeline, tmp_path, data):
    pipeline("run", pipeline.config(["denoise"], input=str(data / "renders")))
    # The box has no lights, so its beauty is black, and only its diffuse layer shows anything.
    room = "cornellBox_CryptoWildcard.0001.exr"
    for name in [room, "multichannel.exr", "multipart.0001.exr"]:
        changed = changed_channels(data / "renders" / name, tmp_path / "out" / name)
        assert changed == {(0, c) for c in "RGB"} or (name == room and not changed)
    assert set(parts_of(tmp_path / "out/Flowers.exr")[0].channels) == set("RGB")

    for path in sorted((tmp_path / "out").glob("*.exr")):
        values = ["--set", "width=400", "--set", "layer=diffuse" if path.name == room else "layer=rgb"]
        pipeline("run", ROOT / "configs/dailies.yaml", "-i", path, "-o", f"{path.stem}/review.jpg", *values)
        picture = load(tmp_path / path.stem / "review.jpg")
        assert picture.shape[1] in (128, 400) and picture[30:-30].std() > 20


def test_luminance_and_chroma(pipeline, tmp_path, data):
    source = data / "openexr/Rec709_YC.exr"
    result = pipeline("run", pipeline.config(input=str(source), output={"path": "a.tif", "type": "float"}))
    assert "colour model" in result.stderr
    ours = tifffile.imread(tmp_path / "a.tif")
    stored = {name: channel.pixels.astype(float) for name, channel in parts_of(source)[0].channels.items()}
    luminance = ours @ [0.2126, 0.7152, 0.0722]
    assert np.median(np.abs(luminance / stored["Y"] - 1)) < 1e-3
    for c, name in [(0, "RY"), (2, "BY")]:
        ratios = (ours[..., c] / luminance - 1)[::2, ::2]
        assert np.median(np.abs(ratios - stored[name].flat[: ratios.size].reshape(ratios.shape))) < 2e-3


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("shape", [(6, 8, 3), (6, 7, 3), (6, 7, 4), (6, 12), (5, 7)])
@needs_ffmpeg
def test_dpx_at_ten_and_twelve_bits_from_any_input(pipeline, tmp_path, bits, shape):
    pixels = noise(0, shape)
    save(tmp_path / "in/a.png", pixels)
    pipeline("run", pipeline.config(output={"path": "a.dpx", "bits": bits}))
    assert (tmp_path / "a.dpx").read_bytes()[803] == bits
    if bits == 10 and pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    layout = {(): "gray", (3,): "gbrp", (4,): "gbrap"}[pixels.shape[2:]]
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        tmp_path / "a.dpx",
        "-f",
        "rawvideo",
        "-pix_fmt",
        f"{layout}{bits}le",
        "-",
    ]
    planes = np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, "<u2").reshape(
        -1, *shape[:2]
    )
    seen = planes[0] if layout == "gray" else np.dstack([planes[2], planes[0], planes[1], *planes[3:]])
    assert np.abs(seen - pixels / 255 * (2**bits - 1)).max() <= 0.52
    pipeline("run", pipeline.config(input="a.dpx", output={"path": "back.png", "type": "uint8"}))
    np.testing.assert_array_equal(load(tmp_path / "back.png"), pixels)


def test_bits_that_a_format_lacks(pipeline, tmp_path):
    save(tmp_path / "in/a.png", noise())
    assert (
        "cannot hold 10 bits"
        in pipeline("run", pipeline.config(output={"path": "a.png", "bits": 10}), status=1).stderr
    )
    assert (
        "10 or 12" in pipeline("run", pipeline.config(output={"path": "a.dpx", "bits": 11}), status=2).stderr
    )


def test_camera_raw_as_linear_light(pipeline, tmp_path):
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Maker"), (272, "s", 0, "Model")]
    tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    mosaic = np.tile(np.uint16([4000, 8000, 16000]).repeat(32), (64, 1))
    tifffile.imwrite(tmp_path / "a.dng", mosaic, photometric="cfa", extratags=tags, metadata=None)

    def steps(raw):
        pipeline("run", pipeline.config(input={"path": "a.dng", "raw": raw}, output="a.exr"))
        part = parts_of(tmp_path / "a.exr")[0]
        green = part.channels["G"].pixels[32, 16::32]
        return green[1:] / green[:-1], part.header.get("colorInteropID")

    assert steps("srgb")[0].max() < 1.5
    for raw, space in {"linear": "lin_rec709_scene", "aces": "lin_ap0_scene"}.items():
        ratios, stated = steps(raw)
        assert stated == space and np.allclose(ratios, 2, atol=0.01)
