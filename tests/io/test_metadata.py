"""Metadata survives by default, and nothing of the moment gets into a file."""

import struct
import time

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from support.decoders import png_chunks
from support.exr import read_exr, write_exr
from support.program import contents, noise, save

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- a note --></x:xmpmeta>'
BLUR = [{"gaussian": 1}]


def photograph(path, size=(40, 30), **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Lens & Co"
    exif[ExifTags.Base.DateTime] = "2001:02:03 04:05:06"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FNumber: 2.8, ExifTags.Base.ExifImageWidth: size[0]}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 12.5)}
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".png":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", XMP.decode())
    if path.suffix == ".tif":
        exif[ExifTags.Base.XMLPacket] = XMP
    picture = Image.fromarray(noise(1, (size[1], size[0], 3)))
    picture.save(path, exif=exif.tobytes(), icc_profile=PROFILE, dpi=(300, 150), xmp=XMP, **options)


def warnings_of(pipeline, stages, output):
    [file] = pipeline.report(pipeline.config(stages, output=output))["files"]
    return file["warnings"]


@pytest.mark.parametrize("target", ["png", "jpg", "tif"])
@pytest.mark.parametrize("source", ["png", "jpg", "tif"])
def test_metadata_crosses_between_formats(pipeline, tmp_path, source, target):
    photograph(tmp_path / f"in/a.{source}", (640, 480))  # Large enough for a GPU's codecs.
    assert warnings_of(pipeline, BLUR, f"a.{target}") == []
    with Image.open(tmp_path / f"a.{target}") as result:
        exif = result.getexif()
        assert result.info["icc_profile"] == PROFILE
        assert result.info["xmp"] == XMP
        assert [round(float(each)) for each in result.info["dpi"]] == [300, 150]
        assert (exif[ExifTags.Base.Make], exif[ExifTags.Base.DateTime]) == (
            "Lens & Co",
            "2001:02:03 04:05:06",
        )
        assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FNumber] == pytest.approx(2.8)
        assert exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] == (51, 30, 12.5)


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "exr", "dpx"])
def test_strip(pipeline, tmp_path, extension):
    photograph(tmp_path / "in/a.jpg", comment="Lens & Co")
    assert warnings_of(pipeline, [], {"path": f"a.{extension}", "metadata": "strip"}) == []
    file = (tmp_path / f"a.{extension}").read_bytes()
    assert not any(trace in file for trace in (b"Lens", b"2001", b"xmpmeta", b"acsp", b"iCCP"))


def test_jpeg_keeps_its_exif_block_comment_and_subsampling(pipeline, tmp_path):
    photograph(tmp_path / "in/a.jpg", comment="take 3", subsampling="4:2:2")
    warnings_of(pipeline, BLUR, "a.jpg")
    with Image.open(tmp_path / "in/a.jpg") as before, Image.open(tmp_path / "a.jpg") as after:
        assert (after.info["exif"], after.info["comment"]) == (before.info["exif"], b"take 3")
        assert vars(after)["layer"] == vars(before)["layer"]


def test_exif_follows_a_new_size(pipeline, tmp_path):
    photograph(tmp_path / "in/a.jpg")
    warnings_of(pipeline, [{"resize": {"width": 20}}], "a.jpg")
    with Image.open(tmp_path / "a.jpg") as result:
        assert result.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExifImageWidth] == 20


def test_png_keeps_its_text_and_gamma(pipeline, tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text("Title", "Harbour")
    info.add_text("Comment", "at dawn " * 20, zip=True)
    info.add(b"gAMA", struct.pack(">I", 45455))
    (tmp_path / "in").mkdir()
    Image.fromarray(noise()).save(tmp_path / "in/a.png", pnginfo=info)
    warnings_of(pipeline, BLUR, "a.png")
    before, after = png_chunks(tmp_path / "in/a.png"), png_chunks(tmp_path / "a.png")
    assert all(after[kind] == before[kind] for kind in (b"tEXt", b"zTXt", b"gAMA"))


@pytest.mark.parametrize(
    ("stages", "target", "cause"),
    [
        ([], "a.bmp", "BMP"),
        ([], "a.exr", "OpenEXR"),
        (["grayscale"], "a.png", ""),
        ([{"transfer": {"from": "srgb", "to": "linear"}}], "a.png", "colour space"),
    ],
)
def test_one_warning_for_a_profile_that_is_left_out(pipeline, tmp_path, stages, target, cause):
    photograph(tmp_path / "in/a.png")
    [warning] = warnings_of(pipeline, stages, target)
    assert "ICC profile" in warning and cause in warning
    assert b"iCCP" not in (tmp_path / target).read_bytes()


def test_geotiff_position_is_kept_until_pixels_move(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    tifffile.imwrite(
        tmp_path / "in/a.tif", noise(), byteorder=">", extratags=[(33550, "d", 3, (30.0, 30.0, 0.0))]
    )
    assert warnings_of(pipeline, BLUR, "a.tif") == []
    with tifffile.TiffFile(tmp_path / "a.tif") as result:
        assert result.pages.first.tags[33550].value == (30, 30, 0)
    [warning] = warnings_of(pipeline, [{"rotate": 90}], "a.tif")
    assert "GeoTIFF" in warning


def test_openexr_attributes_and_timecode(pipeline, tmp_path):
    extra = {
        "timeCode": ("timecode", struct.pack("<2I", 0x01020304, 0)),
        "framesPerSecond": ("rational", struct.pack("<iI", 24000, 1001)),
        "chromaticities": ("chromaticities", struct.pack("<8f", *np.linspace(0.1, 0.8, 8))),
        "worldToCamera": ("m44f", struct.pack("<16f", *range(16))),
        "owner": ("string", b"Studio"),
        "capDate": ("string", b"2001:02:03 04:05:06"),
        "shot/take": ("int", struct.pack("<i", 12)),
        "pixelAspectRatio": ("float", struct.pack("<f", 2)),
    }
    write_exr(tmp_path / "in/a.exr", {name: np.ones((4, 4), "<f2") for name in "RGB"}, extra=extra)
    warnings_of(pipeline, BLUR, {"path": "a.exr", "compression": "none"})
    attributes = read_exr(tmp_path / "a.exr").attributes
    assert {name: attributes.get(name) for name in extra} == extra


def test_dpx_timecode_and_transfer(pipeline, tmp_path):
    save(tmp_path / "a.png", noise())
    pipeline("run", pipeline.config(input="a.png", output="in/a.dpx"))
    file = bytearray((tmp_path / "in/a.dpx").read_bytes())
    order = ">" if file[:4] == b"SDPX" else "<"
    struct.pack_into(order + "I", file, 1920, 0x01020304)
    struct.pack_into(order + "f", file, 1724, 24)
    file[801] = 3  # Logarithmic.
    (tmp_path / "in/a.dpx").write_bytes(file)
    warnings_of(pipeline, BLUR, "a.dpx")
    result = (tmp_path / "a.dpx").read_bytes()
    assert (result[1920:1924], result[1724:1728], result[801]) == (file[1920:1924], file[1724:1728], 3)


def test_bytes_depend_on_neither_the_clock_nor_the_threads_nor_the_folder(pipeline, tmp_path):
    save(tmp_path / "in/a.png", noise(1, (200, 120, 3)))
    photograph(tmp_path / "in/b.jpg", (64, 48))
    extensions = [
        "jpg",
        "tif",
        "exr",
        "bmp",
        "ppm",
        "dpx",
        "tga",
        "webp",
        "gif",
        "hdr",
        "jp2",
        "sgi",
        "rla",
        "iff",
    ]
    for folder, threads in (("first", 1), ("the second", 5)):
        saves = [{"save": f"{folder}/{{stem}}.{extension}"} for extension in [*extensions, "ico", "avif"]]
        stages = [*BLUR, *saves, "grayscale", {"save": f"{folder}/{{stem}}.fits"}]
        pipeline("run", pipeline.config(stages, output=f"{folder}/{{stem}}.png"), "--threads", threads)
        time.sleep(1.1 if threads == 1 else 0)
    first, second = contents(tmp_path / "first"), contents(tmp_path / "the second")
    assert len(first) == 36
    assert [name for name in first if first[name] != second[name]] == []
    today = [time.strftime(pattern).encode() for pattern in ("%Y:%m:%d", "%Y-%m-%d", "%b %d")]
    assert [name for name, file in first.items() if any(date in file for date in today)] == []
