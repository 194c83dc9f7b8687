"""`icc` against Little CMS, as Pillow calls it."""

import io
import runpy
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from support.program import ROOT, load, noise

P3 = runpy.run_path(ROOT / "examples/generate.py")["display_p3_profile"]()
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
INTENTS = ["perceptual", "relative", "saturation", "absolute"]
COLOURS = noise(1, (64, 80, 3))


def fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(65536 * value) for value in values))


def profile_of(kind, space, connection, tags):
    """Version 2, from the ICC's specification."""
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(0.9642, 1, 0.8249), **tags}
    table, body = b"", b""
    start = 132 + 12 * len(tags)
    for name, data in tags.items():
        table += name + struct.pack(">2I", start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    head = struct.pack(">I4xI4s4s4s12x4s28x", start + len(body), 0x02400000, kind, space, connection, b"acsp")
    return (head + fixed(0.9642, 1, 0.8249)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def table_tag(inputs, function, side=9):
    nodes = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * inputs, indexing="ij"), -1).reshape(-1, inputs)
    values = np.rint(65535 * function(nodes).clip(0, 1)).astype(">u2")
    ramp = struct.pack(">2H", 0, 65535)
    head = struct.pack(">4s4x3Bx", b"mft2", inputs, values.shape[1], side) + fixed(*np.eye(3).flat)
    return head + struct.pack(">2H", 2, 2) + ramp * inputs + values.tobytes() + ramp * values.shape[1]


def lab_of(rgb):
    red, green, blue = rgb.T
    return np.stack(
        [
            0.05 + 0.3 * red + 0.55 * green + 0.09 * blue,
            0.5 + 0.22 * (red - green),
            0.5 + 0.12 * (red + green - 2 * blue),
        ],
        -1,
    )


def inks_of(lab):
    lightness, a, b = lab[:, 0], lab[:, 1] - 0.5, lab[:, 2] - 0.5
    return np.stack(
        [1 - lightness - 2 * a, 1 - lightness + 2 * a, 1 - lightness + 2 * b, (1 - lightness) ** 3], -1
    )


PRESS = profile_of(
    b"prtr",
    b"CMYK",
    b"Lab ",
    {
        b"A2B0": table_tag(4, lambda inks: lab_of((1 - inks[:, :3]) * (1 - 0.9 * inks[:, 3:]))),
        b"A2B1": table_tag(4, lambda inks: lab_of(((1 - inks[:, :3]) * (1 - 0.8 * inks[:, 3:])) ** 1.2)),
        b"B2A0": table_tag(3, inks_of),
    },
)
SCANNER = profile_of(b"scnr", b"RGB ", b"Lab ", {b"A2B0": table_tag(3, lambda rgb: lab_of(rgb**1.3))})
GREY = profile_of(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": struct.pack(">4s4xIH", b"curv", 1, 461)})


def by_library(picture, source, target=SRGB, mode="RGB", intent="perceptual", flags=0):
    source = ImageCms.createProfile("LAB") if picture.mode == "LAB" else io.BytesIO(source)
    return np.array(
        ImageCms.profileToProfile(
            picture, source, io.BytesIO(target), INTENTS.index(intent), mode, flags=flags
        ),
        int,
    )


def converted(pipeline, picture, name, profile, options="srgb", output="out.png", before=()):
    picture.save(pipeline.folder / name, **({"icc_profile": profile} if profile else {}))
    result = pipeline("run", pipeline.config([*before, {"icc": options}], input=name, output=output))
    assert "warning" not in result.stderr
    return Image.open(pipeline.folder / output)


def assert_like(ours, theirs, largest):
    error = np.abs(np.array(ours, int) - theirs)
    assert error.mean() < 0.5 and error.max() <= largest


@pytest.mark.parametrize("intent", INTENTS)
@pytest.mark.parametrize(("profile", "largest"), [(P3, 1), (SCANNER, 12)], ids=["matrix", "table"])
def test_rgb(pipeline, profile, largest, intent):
    picture = Image.fromarray(COLOURS)
    result = converted(pipeline, picture, "a.png", profile, {"intent": intent})
    assert_like(result, by_library(picture, profile, intent=intent, flags=ImageCms.Flags.NOOPTIMIZE), largest)
    assert_like(by_library(result, result.info["icc_profile"]), np.array(result), 1)


def test_to_a_profile_that_the_output_carries_and_that_counts_for_resume(pipeline):
    picture = Image.fromarray(np.dstack([COLOURS, noise(2, (64, 80))]))
    picture.save(pipeline.folder / "a.png")
    for profile in (P3, SRGB):
        (pipeline.folder / "to.icc").write_bytes(profile)
        pipeline("run", pipeline.config([{"icc": "to.icc"}], input="a.png", output="out.tif"))
        result = Image.open(pipeline.folder / "out.tif")
        assert result.info["icc_profile"] == profile
        assert_like(result, by_library(picture, SRGB, profile, "RGBA"), 1)


def test_grey_either_way(pipeline):
    grey = Image.fromarray(COLOURS[..., 0])
    assert_like(converted(pipeline, grey, "a.png", GREY), by_library(grey, GREY), 2)
    (pipeline.folder / "grey.icc").write_bytes(GREY)
    result = converted(pipeline, Image.fromarray(COLOURS), "b.png", P3, "grey.icc", "grey.png")
    assert result.mode == "L" and result.info["icc_profile"] == GREY
    assert_like(result, by_library(Image.fromarray(COLOURS), P3, GREY, "L"), 3)


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
@pytest.mark.parametrize(
    ("intent", "black_point"), [("perceptual", False), ("relative", False), ("relative", True)]
)
def test_from_cmyk(pipeline, name, intent, black_point):
    picture = Image.frombytes("CMYK", (80, 64), noise(3, (64, 80, 4)).tobytes())
    result = converted(pipeline, picture, name, PRESS, {"intent": intent, "black_point": black_point})
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION * black_point
    assert_like(result, by_library(Image.open(pipeline.folder / name), PRESS, intent=intent, flags=flags), 24)


def test_inks_last_through_a_crop_and_not_through_a_grade(pipeline):
    picture = Image.frombytes("CMYK", (80, 64), noise(3, (64, 80, 4)).tobytes())
    result = converted(pipeline, picture, "a.tif", PRESS, before=[{"crop": {"x": 8, "y": 0}}])
    assert_like(result, by_library(picture, PRESS)[:, 8:], 24)
    refusal = pipeline("run", pipeline.config(["invert", "icc"], input="a.tif", output="b.png"), status=1)
    assert "keeps its inks only where" in refusal.stderr


def test_a_save_before_it_gets_rgb_and_inks_without_a_profile_are_a_guess(pipeline):
    picture = Image.frombytes("CMYK", (80, 64), noise(3, (64, 80, 4)).tobytes())
    picture.save(pipeline.folder / "a.tif")
    result = pipeline("run", pipeline.config([{"save": "first.png"}, "icc"], input="a.tif", output="b.png"))
    assert "its CMYK has no profile" in result.stderr
    for name in ("first.png", "b.png"):
        assert_like(load(pipeline.folder / name), np.array(picture.convert("RGB")), 1)


@pytest.mark.parametrize("output", ["out.tif", "out.jpg"])
def test_to_cmyk(pipeline, output):
    (pipeline.folder / "press.icc").write_bytes(PRESS)
    picture = Image.fromarray(COLOURS[:4, :5]).resize((80, 64), Image.Resampling.BILINEAR)
    result = converted(pipeline, picture, "a.png", P3, "press.icc", output)
    assert result.mode == "CMYK" and result.info["icc_profile"] == PRESS
    assert np.abs(np.array(result) - by_library(picture, P3, PRESS, "CMYK")).mean() < (
        0.5 if "tif" in output else 1.5
    )
    refusal = pipeline(
        "run", pipeline.config([{"icc": "press.icc"}], input="a.png", output="b.png"), status=1
    )
    assert "as TIFF or JPEG" in refusal.stderr


def test_from_lab(pipeline):
    to_lab = ImageCms.buildTransform(io.BytesIO(P3), ImageCms.createProfile("LAB"), "RGB", "LAB")
    lab = to_lab.apply(Image.fromarray(COLOURS))
    (pipeline.folder / "p3.icc").write_bytes(P3)
    expected = by_library(lab, None, P3, flags=ImageCms.Flags.NOOPTIMIZE)
    assert_like(converted(pipeline, lab, "a.tif", None, "p3.icc"), expected, 3)
    deep = tifffile.imread(pipeline.folder / "a.tif").astype(np.uint16) * np.uint16([257, 256, 256])
    tifffile.imwrite(pipeline.folder / "b.tif", deep, photometric="cielab")
    pipeline(
        "run", pipeline.config([{"icc": "p3.icc"}], input="b.tif", output={"path": "b.png", "type": "uint8"})
    )
    assert_like(load(pipeline.folder / "b.png"), expected, 3)


def test_real_profiles(pipeline, data):
    count = 0
    for path in sorted((data / "icc-cmyk").glob("*.[jpt][pni][gf]")):
        picture = Image.open(path)
        if "icc_profile" in picture.info:
            pipeline("run", pipeline.config(["icc"], input=str(path), output=f"{path.stem}.png"))
            ours = np.array(Image.open(pipeline.folder / f"{path.stem}.png").convert("RGB"))
            plain = picture if picture.mode in ("CMYK", "L") else picture.convert("RGB")
            assert np.abs(ours - by_library(plain, picture.info["icc_profile"])).mean() < 0.5
            count += 1
    assert count >= 3


@pytest.mark.parametrize(
    ("profile", "stages", "hints"), [(P3, [], True), (SRGB, [], False), (P3, ["icc"], False)], ids=range(3)
)
def test_stripping_a_wide_gamut_profile_gets_a_hint(pipeline, profile, stages, hints):
    Image.fromarray(COLOURS).save(pipeline.folder / "a.png", icc_profile=profile)
    result = pipeline(
        "run", pipeline.config(stages, input="a.png", output={"path": "b.jpg", "metadata": "strip"})
    )
    assert ("wide-gamut" in result.stderr) == hints


def test_damaged_profiles(pipeline):
    (pipeline.folder / "cut.icc").write_bytes(P3[:100])
    Image.fromarray(COLOURS).save(pipeline.folder / "a.png", icc_profile=P3[:200])
    assert (
        "not an ICC profile"
        in pipeline("run", pipeline.config([{"icc": "cut.icc"}], input="a.png"), status=2).stderr
    )
    assert "damaged" in pipeline("run", pipeline.config(["icc"], input="a.png"), status=1).stderr
