"""The colour models, depths and layouts that each format allows, against independent readers."""

import itertools
import struct

import cv2
import numpy as np
import OpenEXR
import pillow_heif
import pytest
import tifffile
from PIL import Image

from support.decoders import as_rgba, by_opencv, by_pillow, by_tifffile, png_chunk
from support.formats import PROFILE, convert_all, errors_in, exif_with, warnings_in
from support.program import load, noise, save
from support.video import ffmpeg, needs_ffmpeg

pillow_heif.register_heif_opener()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def ramp(channels=3):
    rows, columns = np.indices((48, 64))
    return np.dstack([columns / 80, rows / 60, (rows + columns) / 200, 0.2 + rows / 90][:channels])


def assert_all_show(pipeline, expected, decode=by_tifffile):
    """`expected` gives RGBA and a tolerance for each stem in in/."""
    assert errors_in(convert_all(pipeline, "tif")) == {}
    errors = {
        stem: np.abs(decode(pipeline.folder / f"out/{stem}.tif") - pixels).max() - allowed
        for stem, (pixels, allowed) in expected.items()
    }
    assert {stem: error for stem, error in errors.items() if not error <= 1e-7} == {}


def test_tiff_colour_models_in_every_type_and_layout(pipeline, folder):
    layouts = {
        "strips": {"rowsperstrip": 5},
        "tiles": {"tile": (16, 32), "compression": "zlib"},
        "planes": {"planarconfig": "separate", "byteorder": ">"},
    }
    models = {"miniswhite": 1, "minisblack": 1, "rgb": 3, "separated": 4}
    expected = {}
    for model, dtype, layout, alpha in itertools.product(
        models, ["u1", "u2", "u4", "f2", "f4", "f8"], layouts, (0, 1)
    ):
        white = np.iinfo(dtype).max if dtype[0] == "u" else 1
        stored = (np.random.default_rng(1).random((19, 37, models[model] + alpha)) * white).astype(dtype)
        shown = stored.astype("f8") / white
        if model == "miniswhite":
            shown[:, :, 0] = 1 - shown[:, :, 0]
        if model == "separated":
            shown = np.dstack([(1 - shown[:, :, :3]) * (1 - shown[:, :, 3:4]), shown[:, :, 4:]])
        options = {"planarconfig": "contig", **layouts[layout], "extrasamples": [2] * alpha}
        if stored.shape[2] == 1:
            del options["planarconfig"]
        stored = (np.moveaxis(stored, -1, 0) if layout == "planes" else stored).squeeze()
        stem = f"{model}-{dtype}-{layout}-{alpha}"
        tifffile.imwrite(folder / f"{stem}.tif", stored, photometric=model, **options)
        expected[stem] = as_rgba(shown), 0.51 / white if dtype[0] == "u" else np.finfo(dtype).eps
    assert_all_show(pipeline, expected)


def write_plain_tiff(path, rows, width, tags):
    """`rows` are bytes, and each tag one 16-bit number."""
    tags = {256: width, 257: len(rows), 273: 8, 279: rows.size, **tags}
    entries = b"".join(struct.pack(">HHIHH", tag, 3, 1, tags[tag], 0) for tag in sorted(tags))
    head = b"MM\0*" + struct.pack(">I", 8 + rows.size)
    path.write_bytes(head + rows.tobytes() + struct.pack(">H", len(tags)) + entries + bytes(4))


def test_tiff_of_any_number_of_bits(pipeline, folder):
    expected = {}
    for bits, photometric in itertools.product([1, 2, 3, 4, 6, 10, 12, 14, 20, 24], (0, 1)):
        values = np.random.default_rng(bits).integers(0, 2**bits, (6, 7))
        rows = np.packbits((values[:, :, None] >> np.arange(bits)[::-1] & 1).reshape(6, -1), axis=1)
        write_plain_tiff(folder / f"{bits}-{photometric}.tif", rows, 7, {258: bits, 262: photometric})
        shown = values / (2**bits - 1)
        expected[f"{bits}-{photometric}"] = (
            as_rgba(shown if photometric else 1 - shown),
            0.51 / 255 ** (1 + (bits > 8)),
        )
    floats = np.frombuffer(bytes.fromhex("3f0000 3e8000 c00000 000000"), "u1").reshape(2, 6)
    write_plain_tiff(folder / "float24.tif", floats, 2, {258: 24, 262: 1, 339: 3})
    expected["float24"] = as_rgba(np.array([[1, 0.75], [-2, 0]])), 0
    assert_all_show(pipeline, expected)


def test_tiff_palettes_bands_and_codecs(pipeline, tmp_path, folder):
    expected = {}
    for dtype, entries in [("u1", 256), ("u2", 65536)]:
        palette = noise(1, (3, entries))
        indices = np.random.default_rng(2).integers(0, entries, (9, 11)).astype(dtype)
        tifffile.imwrite(
            folder / f"{dtype}.tif", indices, colormap=palette * np.uint16(257), photometric="palette"
        )
        expected[dtype] = as_rgba(palette.T[indices]), 0
    image = Image.fromarray((ramp() * 255).astype("u1"))
    codecs = [
        ("RGB", "tiff_lzw"),
        ("L", "packbits"),
        ("RGB", "jpeg"),
        ("YCbCr", "jpeg"),
        ("YCbCr", "tiff_lzw"),
    ]
    for mode, codec in [*codecs, ("1", "group3"), ("1", "group4"), ("P", "tiff_lzw"), ("PA", "raw")]:
        path = folder / f"{mode}-{codec}.tif"
        image.convert(mode).save(path, compression=codec)
        expected[path.stem] = by_pillow(path), (mode == "YCbCr") * 2 / 255
    tifffile.imwrite(folder / "bands.tif", noise(), photometric="minisblack", planarconfig="contig")
    assert_all_show(pipeline, expected | {"bands": (as_rgba(noise()), 0)})
    with tifffile.TiffFile(tmp_path / "out/bands.tif") as file:
        assert (file.pages.first.photometric, file.pages.first.extrasamples) == (1, (0, 0))


def test_lab_tiff(pipeline, tmp_path, folder):
    pixels = noise(1, (32, 32, 3))
    pixels[0] = 255
    Image.fromarray(pixels).convert("LAB").save(folder / "a.tif")
    assert "Lab" in warnings_in(convert_all(pipeline, "png"))["a.tif"]
    difference = np.abs(load(tmp_path / "out/a.png") - pixels.astype(int))
    assert difference.mean() < 1 and difference[0].max() == 0


def test_a_min_is_white_stack_stays_so_in_another_type(pipeline, tmp_path, folder):
    tifffile.imwrite(folder / "a.tif", noise(0, (5, 6, 7)), photometric="miniswhite")
    convert_all(pipeline, source={"path": "in", "volume": True}, type="uint16")
    with tifffile.TiffFile(tmp_path / "out/a.tif") as file:
        assert file.pages.first.photometric == 0


def test_modes_of_the_rarer_formats(pipeline, folder):
    kinds = [
        ("tga", mode, options)
        for mode in ("L", "LA", "P", "RGB", "RGBA")
        for options in ({}, {"rle": True}, {"orientation": 1})
    ]
    kinds += [("sgi", mode, {"bpc": depth}) for mode in ("L", "RGB", "RGBA") for depth in (1, 2)]
    kinds += [
        ("jp2", mode, options) for mode in ("L", "RGB", "RGBA") for options in ({}, {"tile_size": (16, 16)})
    ]
    kinds += [
        ("gif", mode, {"interlace": interlace}) for mode in ("L", "P", "1") for interlace in (False, True)
    ]
    kinds += [
        ("ico", mode, {"sizes": [(32, 32)], "bitmap_format": inner})
        for mode in ("RGB", "RGBA")
        for inner in ("png", "bmp")
    ]
    kinds += [("dds", mode, {}) for mode in ("RGB", "RGBA")]
    kinds += [("bmp", mode, {}) for mode in ("1", "L", "P")]
    kinds += [
        ("webp", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)
    ]
    expected = {}
    for index, (extension, mode, options) in enumerate(kinds):
        path = folder / f"{index}-{extension}-{mode}.{extension}"
        image = Image.fromarray(noise(index, (32, 32, 4)))
        (image if mode.endswith("A") else image.convert("RGB")).convert(mode).save(path, **options)
        expected[path.stem] = by_pillow(path), (options.get("bpc") == 2) / 255
    for extension, dtype, white in [("jp2", "u2", 65535), ("hdr", "f4", 1)]:
        path = folder / f"deep-{extension}.{extension}"
        cv2.imwrite(str(path), (ramp() * white).astype(dtype))
        expected[path.stem] = by_opencv(path), (extension == "hdr") / 255
    assert_all_show(pipeline, expected)


@pytest.mark.parametrize("extension", ["jp2", "sgi", "tga", "ico", "gif", "webp", "avif", "heic"])
def test_others_read_what_is_written(pipeline, tmp_path, folder, extension):
    for channels in (1, 3) if extension == "gif" else (1, 2, 3, 4):
        save(folder / f"{channels}.png", (ramp(channels) * 255).astype("u1").squeeze())
    assert errors_in(convert_all(pipeline, extension)) == {}
    for path in folder.iterdir():
        difference = np.abs(by_pillow(tmp_path / f"out/{path.stem}.{extension}") - by_pillow(path))
        assert difference.mean() <= (extension in ("gif", "webp", "avif", "heic")) * 0.012, path.name


def test_kinds_that_would_be_misread_are_refused_by_name(pipeline, folder):
    image = Image.fromarray(noise(0, (32, 32, 3)))
    image.convert("CMYK").save(folder / "inks.jp2")
    image.convert("L").save(folder / "signed.jp2", signed=True)
    image.convert("L").save(folder / "masks.dds")
    with open(folder / "masks.dds", "r+b") as file:
        file.seek(92)
        file.write(struct.pack("<I", 0xFF000000))
    errors = errors_in(convert_all(pipeline, "tif"))
    assert (
        "CMYK" in errors["inks.jp2"] and "signed" in errors["signed.jp2"] and "masks" in errors["masks.dds"]
    )


@needs_ffmpeg
def test_dpx_of_any_depth_and_width(pipeline, tmp_path, folder):
    kinds = ["gray", "gray16le", "rgb24", "rgba", "abgr", "rgb48be", "rgba64le", "gbrp10le", "gbrp12be"]
    for width in (33, 34):
        outputs = [word for kind in kinds for word in ("-pix_fmt", kind, folder / f"{kind}-{width}.dpx")]
        ffmpeg("-i", save(tmp_path / "a.png", noise(0, (20, width, 4))), *outputs)
    assert errors_in(convert_all(pipeline, "png")) == errors_in(convert_all(pipeline)) == {}

    def decoded(paths):
        inputs = [word for path in paths for word in ("-i", path)]
        raws = [tmp_path / f"{index}.raw" for index in range(len(paths))]
        options = ["-f", "rawvideo", "-pix_fmt", "rgba64le"]
        ffmpeg(*inputs, *(word for index, raw in enumerate(raws) for word in ("-map", index, *options, raw)))
        return [np.fromfile(raw, "<u2") / 65535 for raw in raws]

    sources = sorted(folder.iterdir())
    for extension in ("png", "dpx"):
        results = decoded([tmp_path / f"out/{path.stem}.{extension}" for path in sources])
        for path, before, after in zip(sources, decoded(sources), results, strict=True):
            assert np.abs(before - after).max() < 0.002, (path.name, extension)


def test_openexr_compressions_and_tiles(pipeline, folder):
    expected = {}
    for name in ("NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "DWAA"):
        for dtype, is_tiled in itertools.product(("f2", "f4"), (False, True)):
            header = {"compression": getattr(OpenEXR, f"{name}_COMPRESSION")}
            if is_tiled:
                header |= {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
            path = folder / f"{name}-{dtype}-{is_tiled}.exr"
            OpenEXR.File(header, {"RGBA": ramp(4).astype(dtype)}).write(str(path))
            expected[path.stem] = OpenEXR.File(str(path)).channels()["RGBA"].pixels, (name == "DWAA") * 1e-3
    assert_all_show(pipeline, expected)
    assert warnings_in(convert_all(pipeline)) == {}


def by_libheif(path):
    return as_rgba(np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False)))


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_heic_and_avif(pipeline, tmp_path, folder, monkeypatch, bits):
    monkeypatch.setattr(pillow_heif.options, "SAVE_HDR_TO_12_BIT", bits == 12)
    for mode in ("I", "RGB", "RGBA"):
        pixels = (ramp(len(mode)) * 65535).astype("u2")
        pillow_heif.from_bytes(f"{mode};16", (64, 48), pixels.tobytes()).save(
            folder / f"{mode}.heic", quality=-1, chroma=444
        )
    assert_all_show(pipeline, {path.stem: (by_libheif(path), 3 / 1023) for path in folder.iterdir()})
    assert len(np.unique(tifffile.imread(tmp_path / "out/RGB.tif") % 257)) > 1

    files = convert_all(pipeline, quality=100)
    assert errors_in(files) == warnings_in(files) == {}
    assert pillow_heif.open_heif(tmp_path / "out/RGB.heic").info["bit_depth"] == bits
    assert np.abs(by_libheif(tmp_path / "out/RGBA.heic") - ramp(4)).mean() < 0.004
    convert_all(pipeline, "avif", quality=100)
    assert np.abs(by_pillow(tmp_path / "out/RGB.avif") - as_rgba(ramp())).mean() < 0.004
    convert_all(pipeline, "tif", source="out/RGB.avif")
    assert tifffile.imread(tmp_path / "out/RGB.tif").dtype == "u2"
    assert np.abs(by_tifffile(tmp_path / "out/RGB.tif") - as_rgba(ramp())).mean() < 0.004


def test_lossless_files_stay_lossless(pipeline, tmp_path, folder):
    pixels = noise(1, (64, 64, 4))
    pixels[0, :, 3] = 0
    Image.fromarray(pixels).save(folder / "a.webp", lossless=True, exact=True, icc_profile=PROFILE)
    Image.fromarray(pixels[:, :, :3]).save(folder / "b.heic", quality=-1, chroma=444, matrix_coefficients=0)
    convert_all(pipeline, stages=["flip"])
    assert np.array_equal(load(tmp_path / "out/a.webp"), pixels[:, ::-1])
    assert np.array_equal(load(tmp_path / "out/b.heic"), pixels[:, ::-1, :3])


def test_profiles_cross_to_and_from_the_newer_formats(pipeline, tmp_path, folder):
    extensions = ("webp", "avif", "heic", "png")
    for extension in extensions:
        Image.fromarray(noise()).save(folder / f"{extension}.{extension}", icc_profile=PROFILE)
    for target in ("jpg", "webp", "avif", "heic"):
        assert warnings_in(convert_all(pipeline, target)) == {}
        for extension in extensions:
            with Image.open(tmp_path / f"out/{extension}.{target}") as image:
                assert image.info["icc_profile"] == PROFILE


def test_orientation_wherever_a_format_holds_one(pipeline, tmp_path, folder):
    image = Image.fromarray((ramp() * 255).astype("u1"))
    for orientation in range(1, 9):
        exif = exif_with({0x112: orientation, 0x10F: "Maker"})
        for extension in ("webp", "avif", "heic"):
            image.save(folder / f"{orientation}-{extension}.{extension}", exif=exif)
        image.convert("YCbCr").save(folder / f"{orientation}-ycc.tif", exif=exif, compression="tiff_lzw")
        image.save(late := folder / f"{orientation}-late.png")
        late.write_bytes(late.read_bytes()[:-12] + png_chunk(b"eXIf", exif[6:]) + late.read_bytes()[-12:])
    for target in ("ppm", "jpg"):
        assert errors_in(convert_all(pipeline, target)) == {}
        for path in folder.iterdir():
            upright = by_pillow(folder / f"{path.name[0]}-webp.webp")
            assert upright.shape[:2] == ((64, 48) if path.name[0] >= "5" else (48, 64))
            assert np.abs(by_pillow(tmp_path / f"out/{path.stem}.{target}") - upright).mean() < 0.03, (
                path.name
            )
