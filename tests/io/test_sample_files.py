"""With no stages, each public sample file comes out with the pixels that another decoder sees in it."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
import tifffile
from PIL import Image

from support.decoders import as_rgba, by_opencv, by_pillow, by_tifffile, png_chunks
from support.exr import read_attributes, read_exr

REFUSED = {
    "shapes_multi_color.tif": "several pages",
    "shapes_multi_size.tif": "several pages",
    "shapes_tiled_multi.tif": "several pages",
}


def report_of(pipeline, config):
    pipeline("run", config, "--force", "--report", "report.json", status=None)
    return json.loads((pipeline.folder / "report.json").read_text())


def convert(pipeline, source, extension="{ext}", **output):
    """Returns the inputs that were converted, having checked that the others are those the docs list."""
    config = pipeline.config(input=str(source), output={"path": f"out/{{stem}}.{extension}", **output})
    done = []
    for file in report_of(pipeline, config)["files"]:
        path = pipeline.folder / file["input"]
        if file["status"] == "done":
            done.append((path, pipeline.folder / file["outputs"][0]))
        else:
            assert REFUSED[path.name] in file["error"]
    return done


def png_as_others_see_it(path):
    chunks = png_chunks(path)
    bits, color_type = chunks[b"IHDR"][8:10]
    pixels = by_opencv(path) if bits == 16 else by_pillow(path)
    if color_type == 0 and b"tRNS" in chunks:  # Neither decoder applies it to grey at every depth.
        (clear,) = struct.unpack(">H", chunks[b"tRNS"])
        pixels[:, :, 3] = ~np.isclose(pixels[:, :, 0], clear / (2**bits - 1), rtol=0, atol=1e-7)
    return pixels


@pytest.mark.parametrize(("folder", "count"), [("pngsuite", 161), ("kodak", 9), ("set12", 12)])
def test_png(pipeline, data, folder, count):
    done = convert(pipeline, data / folder)
    assert len(done) == count
    for source, result in done:
        assert np.array_equal(png_as_others_see_it(result), png_as_others_see_it(source)), source.name


def test_pngcheck_accepts_what_is_written(pipeline, data):
    if not shutil.which("pngcheck"):
        pytest.skip("pngcheck is not installed")
    # pngcheck takes the year 1970 for a mistake, in the source too.
    results = [result for source, result in convert(pipeline, data / "pngsuite") if source.stem != "cm7n0g04"]
    results += [result for _, result in convert(pipeline, data / "kodak")]
    assert subprocess.run(["pngcheck", "-q", *results], capture_output=True, text=True).stdout == ""


def test_corrupt_png_files_are_refused_by_name(pipeline, data):
    names = [path.name for path in (data / "pngsuite-corrupt").glob("*.png")]
    result = pipeline("run", pipeline.config(input=str(data / "pngsuite-corrupt")), status=1)
    assert len(names) == 14
    assert all(name in result.stderr for name in names)
    assert "libpng" not in result.stderr
    assert not list((pipeline.folder / "out").glob("*.png"))


def test_bmp(pipeline, data):
    done = convert(pipeline, data / "bmpsuite")
    assert len(done) == 23
    for source, result in done:
        # Pillow rounds down when it stretches 5 or 6 bits to 8.
        allowed = 1.01 / 255 if "rgb16" in source.name else 0
        # It cannot read these two, which the suite defines as showing the same as others.
        twin = {"pal4rle": "pal4", "rgb32bf": "rgb24"}.get(source.stem, source.stem)
        expected = by_pillow(source.with_stem(twin))
        assert np.abs(by_pillow(result) - expected).max() <= allowed, source.name


@pytest.mark.parametrize("folder", ["orientation", "icc-cmyk"])
def test_jpeg_and_pictures_with_profiles(pipeline, data, folder):
    done = convert(pipeline, data / folder, "png")
    assert len(done) == 4
    for source, result in done:
        assert np.abs(by_pillow(result) - by_pillow(source)).max() <= ("cmyk" in source.name) * 1.01 / 255


def unpacked(path):
    """Samples of 10 or 12 bits, which tifffile leaves to a plug-in."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        spans = zip(page.dataoffsets, page.databytecounts, strict=True)
        rows = np.frombuffer(b"".join(path.read_bytes()[at : at + size] for at, size in spans), np.uint8)
        bits = np.unpackbits(rows.reshape(page.imagelength, -1), axis=1)
        bits = bits[:, : page.imagewidth * page.samplesperpixel * page.bitspersample]
        values = bits.reshape(*page.shape, -1) @ (1 << np.arange(page.bitspersample)[::-1])
        return as_rgba(values, 2**page.bitspersample - 1)


def tiff_as_others_see_it(path):
    """And how far off a result may be, for rounding."""
    if path.stem.endswith(("-10", "-12")):
        return unpacked(path), 1 / 65535
    if "separated" in path.name:
        inks = by_tifffile(path)
        white = np.iinfo(tifffile.imread(path).dtype).max
        return as_rgba((1 - inks[:, :, :3]) * (1 - inks[:, :, 3:])), 1 / white
    if path.name == "strike.tif":  # Pillow would divide by its alpha.
        return by_opencv(path), 0
    if path.stem in ("quad-jpeg", "quad-tile", "fax2d", "flower-minisblack-02", "flower-palette-08"):
        return by_pillow(path), ("palette" in path.name) / 255
    return by_tifffile(path), 0


def test_tiff(pipeline, data):
    done = convert(pipeline, data / "tiff-dpx/*.tif")
    assert len(done) == 18
    for source, result in done:
        expected, allowed = tiff_as_others_see_it(source)
        assert np.abs(by_tifffile(result) - expected).max() <= allowed * 1.001, source.name


def test_tiff_with_many_channels_is_kept_and_with_pages_refused(pipeline, data):
    [(source, result)] = convert(pipeline, data / "tiff-pages")
    assert np.array_equal(by_tifffile(result), by_tifffile(source))


def dpx_samples(path):
    file = path.read_bytes()
    order = ">" if file[:4] == b"SDPX" else "<"
    (offset,) = struct.unpack_from(order + "I", file, 4)
    width, height = struct.unpack_from(order + "2I", file, 772)
    assert file[803] == 10
    words = np.frombuffer(file, order + "u4", width * height, offset).reshape(height, width, 1)
    return words >> np.array([22, 12, 2]) & 1023


def test_ten_bit_dpx(pipeline, data):
    [(source, result)] = convert(pipeline, data / "tiff-dpx/*.dpx")
    assert np.array_equal(dpx_samples(result), dpx_samples(source))
    [(source, result)] = convert(pipeline, data / "tiff-dpx/*.dpx", "png")
    assert np.abs(by_opencv(result) - as_rgba(dpx_samples(source), 1023)).max() <= 1 / 65535


def test_openexr(pipeline, data):
    openexr = pytest.importorskip("OpenEXR")
    done = convert(pipeline, data / "openexr") + convert(pipeline, data / "tiff-dpx/*.exr")
    assert len(done) >= 12
    for source, result in done:
        before, after = (
            openexr.File(str(path), separate_channels=True).channels() for path in (source, result)
        )
        if "RY" in before:
            continue  # It becomes RGB, which test_renders.py checks.
        assert before.keys() == after.keys()
        for name, channel in before.items():
            assert after[name].pixels.tobytes() == channel.pixels.tobytes(), source.name


def test_openexr_windows(pipeline, data):
    done = convert(pipeline, data / "openexr/t0*.exr", compression="none")
    assert len(done) == 8
    for source, result in done:
        before, _ = read_attributes(source.read_bytes())
        for name in ("dataWindow", "displayWindow", "pixelAspectRatio"):
            assert read_exr(result).attributes[name] == before[name], source.name


@pytest.mark.parametrize("extension", ["png", "jpg", "tif"])
def test_profiles_keep_their_bytes(pipeline, data, extension):
    done = convert(pipeline, data / "icc-cmyk/*icc*", extension)
    assert len(done) == 3
    for source, result in done:
        with Image.open(source) as before, Image.open(result) as after:
            assert after.info["icc_profile"] == before.info["icc_profile"], source.name
