"""`colorspace` against OpenColorIO's own CPU processor."""

import io
import json
import shutil
import struct
import subprocess

import numpy as np
import OpenEXR
import PyOpenColorIO as ocio
import pytest
from PIL import Image, ImageCms

from support.exr import read_attributes, write_exr
from support.program import ROOT, load, noise, save
from support.stages import filtered
from support.video import needs_ffmpeg

ACES_1 = "ocio://studio-config-v2.2.0_aces-v1.3_ocio-v2.4"
ACES_2 = "ocio://studio-config-v4.0.0_aces-v2.0_ocio-v2.5"
SMALL = str(ROOT / "examples/looks/aces.ocio")
AP0 = (0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767)


@pytest.fixture(autouse=True)
def without_config_from_environment(monkeypatch):
    monkeypatch.delenv("OCIO", raising=False)


def require(pipeline, config):
    stage = {"colorspace": {"to": "ACEScg", "config": config}}
    result = pipeline("plan", pipeline.config([stage], input=str(ROOT / "examples/lake.png")), status=None)
    if "is too old" in result.stderr or "Could not find" in result.stderr:
        pytest.skip("this OpenColorIO is too old for the config")


def scene_colours():
    """From deep shade to the sun, at every saturation, with greys, zeros and negative values."""
    random = np.random.default_rng(1)
    saturations = np.linspace(0, 2.5, 160)[:, None, None]
    colours = 0.18 * 2 ** (
        random.uniform(-9, 9, (160, 200, 1)) + saturations * random.normal(size=(160, 200, 3))
    )
    colours[-8:] *= random.choice([1, 1, 0, -0.02], (8, 200, 3))
    return colours.astype(np.float32)


def code_values():
    return np.random.default_rng(2).random((100, 120, 3), np.float32)


def by_library(config, picture, options):
    config = ocio.Config.CreateFromFile(config)
    if "to" in options:
        processor = config.getProcessor(
            ocio.LookTransform(options["from"], options["to"], options.get("look", ""))
        )
    else:
        viewer = ocio.LegacyViewingPipeline()
        viewer.setDisplayViewTransform(
            ocio.DisplayViewTransform(options["from"], options["display"], options["view"])
        )
        viewer.setLooksOverrideEnabled("look" in options)
        viewer.setLooksOverride(options.get("look", ""))
        processor = viewer.getProcessor(config)
    result = picture.astype(np.float32)
    processor.getDefaultCPUProcessor().applyRGB(result)
    return result


def levels_off(pipeline, config, picture, options):
    """Relative above 1."""
    ours = filtered(pipeline, [{"colorspace": {**options, "config": config}}], picture)
    theirs = by_library(config, picture, options)
    return 255 * np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1)


@pytest.mark.parametrize(
    ("config", "options"),
    [
        (ACES_2, {"display": "sRGB - Display", "view": "ACES 2.0 - SDR 100 nits (Rec.709)"}),
        (ACES_2, {"display": "Display P3 - Display", "view": "ACES 2.0 - SDR 100 nits (P3 D65)"}),
        (ACES_2, {"display": "Rec.2100-PQ - Display", "view": "ACES 2.0 - HDR 1000 nits (P3 D65)"}),
        (ACES_2, {"display": "Rec.2100-HLG - Display", "view": "ACES 2.0 - HDR 1000 nits (P3 D65)"}),
        (ACES_2, {"display": "sRGB - Display", "view": "Un-tone-mapped"}),
        (ACES_1, {"display": "sRGB - Display", "view": "ACES 1.0 - SDR Video"}),
        (
            ACES_1,
            {"display": "Rec.2100-PQ - Display", "view": "ACES 1.1 - HDR Video (1000 nits & Rec.2020 lim)"},
        ),
        (ACES_2, {"to": "ARRI LogC3 (EI800)"}),
        (ACES_2, {"to": "S-Log3 S-Gamut3.Cine"}),
        (ACES_2, {"to": "CanonLog3 CinemaGamut D55"}),
        (ACES_2, {"to": "Rec.2100-PQ - Display"}),
        (ACES_2, {"to": "srgb_tx"}),
        (SMALL, {"display": "sRGB", "view": "ACES 1.0", "look": "gamut"}),
        (SMALL, {"display": "sRGB", "view": "Warm", "look": "grade"}),
        (SMALL, {"to": "ACEScct", "look": "grade"}),
    ],
)
def test_from_acescg_within_a_level(pipeline, config, options):
    require(pipeline, config)
    assert levels_off(pipeline, config, scene_colours(), {"from": "ACEScg", **options}).max() < 1


@pytest.mark.parametrize("source", ["ARRI LogC4", "V-Log V-Gamut", "Rec.2100-PQ - Display", "g22_rec709"])
def test_code_values_to_a_view(pipeline, source):
    require(pipeline, ACES_2)
    options = {"from": source, "display": "sRGB - Display", "view": "ACES 2.0 - SDR 100 nits (Rec.709)"}
    assert levels_off(pipeline, ACES_2, code_values(), options).max() < 1


def own_config(folder, transform):
    shutil.copy(ROOT / "examples/looks/warm.cube", folder)
    (folder / "own.ocio").write_text(
        "ocio_profile_version: 2\nsearch_path: .\nroles: {default: plain}\ncolorspaces:\n"
        "  - !<ColorSpace> {name: plain, encoding: sdr-video}\n"
        f"  - !<ColorSpace> {{name: made, from_scene_reference: {transform}}}\n"
    )
    return str(folder / "own.ocio")


@pytest.mark.parametrize(
    "transform",
    [
        "!<FileTransform> {src: warm.cube, interpolation: linear}",
        "!<FileTransform> {src: warm.cube, interpolation: tetrahedral, direction: inverse}",
        "!<RangeTransform> {min_in_value: 0.1, max_in_value: 0.7, min_out_value: 0.2, max_out_value: 0.9}",
        "!<ExponentTransform> {value: [2.2, 1.8, 1, 1]}",
        "!<ExponentTransform> {value: 2.2, direction: inverse}",
        "!<CDLTransform> {slope: [1.2, 1, 0.8], offset: [0, 0.1, -0.1], sat: 1.4, style: asc}",
        "!<GradingPrimaryTransform> {style: log, contrast: {rgb: [1.1, 1, 0.9], master: 1}, saturation: 1.2}",
        "!<MatrixTransform> {matrix: [1, 0.2, 0, 0, 0, 1, 0, 0, 0.1, 0, 1, 0, 0, 0, 0, 1],"
        " offset: [0.1, 0, 0, 0], direction: inverse}",
    ],
)
def test_each_kind_of_transform(pipeline, transform):
    config = own_config(pipeline.folder, transform)
    assert levels_off(pipeline, config, code_values(), {"from": "plain", "to": "made"}).max() < 0.5


def test_a_table_that_is_off_says_so(pipeline):
    config = own_config(pipeline.folder, "!<FixedFunctionTransform> {style: RGB_TO_HSV}")
    save(pipeline.folder / "in/a.png", noise())
    stage = {"colorspace": {"from": "plain", "to": "made", "config": config}}
    assert "3-D table, which is off by up to" in pipeline("run", pipeline.config([stage])).stderr


def write_render(path, **extra):
    colours = scene_colours()[40:56, :24]
    channels = {name: colours[..., c].copy() for c, name in enumerate("RGB")}
    write_exr(path, channels | {"A": np.ones((16, 24), np.float32)}, extra=extra)
    return colours


def test_the_source_is_the_files_tag_or_else_the_working_space(pipeline):
    colours = write_render(
        pipeline.folder / "in/tagged.exr", chromaticities=("chromaticities", struct.pack("<8f", *AP0))
    )
    write_render(pipeline.folder / "in/named.exr", colorInteropID=("string", b"lin_rec709_scene"))
    write_render(pipeline.folder / "in/plain.exr")
    view = {"display": "sRGB", "view": "ACES 1.0"}
    config = pipeline.config(
        [{"colorspace": {**view, "config": SMALL}}], output={"path": "out/{stem}.png", "type": "uint8"}
    )
    messages = pipeline("run", config).stderr
    assert messages.count("taken as ACEScg") == 1 and "unconverted" not in messages
    for name, space in {"tagged": "ACES2065-1", "named": "Linear Rec.709", "plain": "ACEScg"}.items():
        expected = by_library(SMALL, colours, {"from": space, **view}).clip(0, 1)
        assert np.abs(load(pipeline.folder / f"out/{name}.png")[..., :3] - 255 * expected).max() < 0.7


def test_a_source_that_cannot_be_known_is_asked_for(pipeline):
    save(pipeline.folder / "in/a.png", noise()[..., 0].astype(np.uint16) * 257)
    result = pipeline("run", pipeline.config([{"colorspace": {"to": "ACEScg", "config": SMALL}}]), status=1)
    assert "give `from`" in result.stderr


def test_an_exr_names_its_space_for_the_next_run(pipeline):
    colours = write_render(pipeline.folder / "in/a.exr")
    for source, space, output in [("ACEScg", "ACEScct", "log"), ("auto", "ACES2065-1", "out")]:
        stage = {"colorspace": {"from": source, "to": space, "config": SMALL}}
        pipeline("run", pipeline.config([stage], input="in" if output == "log" else "log", output=output))
    attributes, _ = read_attributes((pipeline.folder / "out/a.exr").read_bytes())
    assert attributes["colorInteropID"][1] == b"lin_ap0_scene"
    np.testing.assert_allclose(struct.unpack("<8f", attributes["chromaticities"][1]), AP0, atol=1e-6)
    result = OpenEXR.File(str(pipeline.folder / "out/a.exr")).channels()["RGBA"].pixels[..., :3]
    np.testing.assert_allclose(
        result, by_library(SMALL, colours, {"from": "ACEScg", "to": "ACES2065-1"}), 1e-3, 1e-5
    )


def test_converting_another_layer_leaves_the_main_one_and_its_tag(pipeline):
    source = ROOT / "examples/render/lake.1001.exr"
    stage = {"colorspace": {"to": "ACEScct", "channels": "emission", "config": SMALL}}
    pipeline("run", pipeline.config([stage], input=str(source), output="a.exr"))
    before, after = OpenEXR.File(str(source)), OpenEXR.File(str(pipeline.folder / "a.exr"))
    assert after.header()["chromaticities"] == before.header()["chromaticities"]
    np.testing.assert_array_equal(after.channels()["RGBA"].pixels, before.channels()["RGBA"].pixels)
    expected = by_library(SMALL, before.channels()["emission"].pixels, {"from": "ACEScg", "to": "ACEScct"})
    np.testing.assert_allclose(after.channels()["emission"].pixels, expected, atol=1e-3)


@needs_ffmpeg
def test_outputs_carry_the_displays_tags(pipeline):
    require(pipeline, "ocio://default")
    write_render(pipeline.folder / "in/a.exr")
    stages = [
        {"keep": "scene"},
        {"colorspace": {"from": "ACEScg", "display": "Display P3"}},
        {"save": {"path": "{output}/p3.jpg", "metadata": "strip"}},
        {"use": "scene"},
        {"colorspace": {"from": "ACEScg", "display": "Rec.2100-PQ"}},
        {"save": "{output}/pq.mp4"},
        {"save": "{output}/pq.tif"},
    ]
    result = pipeline("run", pipeline.config(stages), "-o", "made/pq.png")
    assert "TIFF cannot say which colour space" in result.stderr
    made = pipeline.folder / "made"
    profile = ImageCms.ImageCmsProfile(io.BytesIO(Image.open(made / "p3.jpg").info["icc_profile"])).profile
    np.testing.assert_allclose(profile.red_colorant[0], (0.5151, 0.2412, -0.0011), atol=3e-4)
    assert b"cICP\x09\x10\x00\x01" in (made / "pq.png").read_bytes()
    probe = subprocess.run(
        ["ffprobe", "-show_streams", "-of", "json", made / "pq.mp4"], capture_output=True, check=True
    )
    stream = json.loads(probe.stdout)["streams"][0]
    assert [stream[f"color_{key}"] for key in ("primaries", "transfer", "space")] == [
        "bt2020",
        "smpte2084",
        "bt2020nc",
    ]


@pytest.mark.parametrize("source", ["plain", "auto"])
def test_the_config_from_the_environment_and_its_tables_count_for_resume(pipeline, monkeypatch, source):
    monkeypatch.setenv("OCIO", own_config(pipeline.folder, "!<FileTransform> {src: warm.cube}"))
    write_render(pipeline.folder / "in/a.exr", colorSpace=("string", b"plain"))
    config = pipeline.config([{"colorspace": {"from": source, "to": "made"}}])
    output = pipeline.folder / "out/a.exr"

    def is_made_again():
        before = output.stat().st_ino if output.exists() else None
        pipeline("run", config)
        return output.stat().st_ino != before

    assert is_made_again() and not is_made_again()
    for name, old, new in [
        ("warm.cube", "0.0000", "0.0100"),
        ("own.ocio", "warm.cube", "warm.cube, interpolation: best"),
    ]:
        (pipeline.folder / name).write_text((pipeline.folder / name).read_text().replace(old, new))
        assert is_made_again() and not is_made_again()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give `to`, or else `display` and `view`"),
        ({"to": "ACEScgg"}, "did you mean 'ACEScg'"),
        ({"display": "sRGB", "view": "Filmic"}, "it has ACES 1.0, Warm"),
        ({"to": "ACEScg", "look": "none such"}, "none such"),
        ({"to": "ACEScg", "config": "new.ocio"}, "is too old for"),
        ({"to": "ACEScg", "config": "config.yaml"}, "cannot read"),
    ],
)
def test_mistakes(pipeline, options, message):
    (pipeline.folder / "new.ocio").write_text("ocio_profile_version: 2.99\n")
    result = pipeline("run", pipeline.config([{"colorspace": {"config": SMALL, **options}}]), status=2)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("stages", "output", "hints"),
    [
        ([], "a.jpg", True),
        ([], "a.mp4", True),
        ([], "a.tif", False),
        ([{"transfer": "srgb"}], "a.jpg", False),
        ([{"gamma": 2.2}], "a.jpg", False),
    ],
)
def test_linear_light_in_a_file_for_display_gets_a_hint(pipeline, stages, output, hints):
    write_render(pipeline.folder / "in/a.exr")
    assert ("unconverted" in pipeline("run", pipeline.config(stages, output=output)).stderr) == hints
