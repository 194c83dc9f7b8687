"""Writes one small file of each kind that our own readers take: python seeds.py FOLDER TARGET"""

import itertools
import struct
import sys
import zlib
from pathlib import Path

import nibabel
import numpy as np
import OpenEXR
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image, PngImagePlugin


def write_pictures(folder: Path) -> None:
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 4), dtype=np.uint8)
    picture = Image.fromarray(pixels)
    exif = Image.Exif()
    exif.update({0x112: 6, 0x10F: "make", 0x11A: 72.0, 0x11B: 72.0, 0x8769: {0xA002: 8}, 0x8825: {1: "N"}})
    extras = {"exif": exif.tobytes(), "icc_profile": bytes(16) + b"RGB " * 30, "dpi": (9, 9), "xmp": b"<x/>"}
    for mode, extension in [("RGB", "jpg"), ("CMYK", "jpg"), ("RGB", "png"), ("RGB", "tif")]:
        picture.convert(mode).save(folder / f"tagged-{mode}.{extension}", None, **extras)
    for mode, extension in [("LA", "png"), ("RGB", "bmp"), ("RGBA", "bmp"), ("RGB", "ppm"), ("F", "pfm")]:
        picture.convert(mode).save(folder / f"{mode}.{extension}")
    Image.fromarray(pixels[:, :, 0] * np.uint16(257)).save(folder / "deep.png")
    # Large enough to be checked for a hardware decoder.
    large = Image.new("RGB", (512, 512))
    large.paste(picture.convert("RGB"))
    large.save(folder / "large.jpg", optimize=True)
    large.convert("L").save(folder / "restarts.jpg", optimize=True, restart_marker_rows=8)
    tifffile.imwrite(
        folder / "zip.tif", pixels * np.uint16(9), compression="zlib", predictor=True, byteorder=">"
    )
    tifffile.imwrite(folder / "big.tif", pixels, bigtiff=True, rowsperstrip=2)
    (folder / "text.pgm").write_bytes(b"P2\n# note\n2 2\n1000\n1 2 3 4\n")
    dpx = bytearray(b"SDPX" + bytes(2100))
    struct.pack_into(">2I", dpx, 772, 4, 4)
    struct.pack_into(">4B2HI", dpx, 800, 50, 0, 0, 10, 1, 0, 2048)
    (folder / "packed.dpx").write_bytes(dpx)


def write_baseline_jpegs(folder: Path) -> None:
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8))
    noise.save(folder / "long.jpg", quality=92)
    for sampling in range(3):
        small = noise.resize((37 - 16 * sampling, 19))
        small.save(folder / f"plain-{sampling}.jpg", quality=40 + 30 * sampling, subsampling=sampling)
        small.save(folder / f"fitted-{sampling}.jpg", subsampling=sampling, optimize=True)
        small.save(folder / f"restarts-{sampling}.jpg", subsampling=sampling, restart_marker_blocks=1)
    noise.crop((0, 0, 17, 9)).convert("L").save(folder / "grey.jpg", quality=100, optimize=True)


def write_tagged_tiffs(folder: Path) -> None:
    grey = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    resources = b"8BIM" + struct.pack(">HHI", 1036, 0, 2) + b"ab"
    tags = [
        (33550, "d", 3, (2, 3, 0)),
        (33922, "d", 6, (0, 0, 0, 5, 6, 0)),
        (34735, "H", 8, (1, 1, 0, 1, 1025, 0, 1, 2)),
        (42112, "s", 0, '<Item name="STATISTICS_MEAN">5</Item>'),
        (42113, "s", 0, "3"),
        (34377, "B", len(resources), resources),
    ]
    tifffile.imwrite(folder / "geo.tif", grey[0], extratags=tags)
    tifffile.imwrite(folder / "ome.tif", grey[0], ome=True, metadata={"PhysicalSizeX": 0.1})
    labels = {"Labels": ["a"], "Ranges": (1.0, 2.0), "xorigin": 2}
    tifffile.imwrite(folder / "labels.tif", grey[0], imagej=True, byteorder=">", metadata=labels)
    tifffile.imwrite(folder / "run.tif", grey, imagej=True, truncate=True, photometric="minisblack")


def write_other_kinds(folder: Path) -> None:
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8))
    exif = Image.Exif()
    exif.update({0x112: 6, 0x8769: {0x9214: (1, 2, 3, 4), 0xA20E: 9.0, 0xA20F: 9.0, 0x927C: b"note"}})
    xmp = b'<x tiff:XResolution="9/2" GPano:FullPanoWidthPixels="8"><xmp:Thumbnails>a</xmp:Thumbnails></x>'
    for extension in ("webp", "avif", "jp2"):
        picture.save(folder / f"tagged.{extension}", exif=exif.tobytes(), xmp=xmp)
    picture.save(folder / "two.jpg", "MPO", save_all=True, append_images=[picture], exif=exif, xmp=xmp)
    picture.save(folder / "noted.gif", comment="note")
    for mode in ("1", "P", "LAB", "CMYK", "YCbCr"):
        picture.convert(mode).save(folder / f"{mode}.tif", compression="tiff_lzw")
    info = PngImagePlugin.PngInfo()
    info.add_text("Raw profile type exif", f"\nexif\n9\n{exif.tobytes().hex()}\n")
    info.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    picture.save(folder / "text.png", pnginfo=info)
    cards = {"CRPIX1": 2.0, "CDELT1": 0.1, "CROTA2": 9.0, "CD1_1A": 2.0, "A_ORDER": 2, "XPIXSZ": 3.0}
    fits.writeto(folder / "a.fits", np.ones((3, 4), np.uint16), fits.Header(cards), overwrite=True)
    fits.append(folder / "a.fits", np.ones((3, 2, 2), np.float32))
    (folder / "head.exr").write_bytes(b"\x76\x2f\x31\x01\2\0\0\0name\0type\0\1\0\0\0a\0")
    (folder / "head.hdr").write_bytes(b"#?RADIANCE\nEXPOSURE=2\n\n-Y 1 +X 1\n")


def write_arrays(folder: Path) -> None:
    volume = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    np.save(folder / "rows.npy", volume)
    np.save(folder / "columns.npy", np.asfortranarray(volume, ">f4"))
    for kind, name in [
        (nibabel.Nifti1Image, "1.nii"),
        (nibabel.Nifti2Image, "2.nii"),
        (nibabel.Nifti1Image, "1.nii.gz"),
    ]:
        image = kind(volume.reshape(2, 3, 2, 2), np.diag([2, 3, 4, 1]))
        image.set_qform(image.affine, 1)
        image.header.set_slope_inter(0.5, 3)
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"note"))
        image.to_filename(folder / name)
    scipy.io.savemat(folder / "zip.mat", {"a": volume}, do_compression=True)
    tifffile.imwrite(
        folder / "tiles.tif", volume, photometric="minisblack", tile=(16, 16), compression="zlib"
    )
    tifffile.imwrite(
        folder / "imagej.tif", volume, imagej=True, photometric="minisblack", metadata={"axes": "ZYX"}
    )
    tifffile.imwrite(
        folder / "ome.tif",
        np.stack([volume] * 2),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "CZYX"},
    )
    for index, text in enumerate(
        ["Title 1\r\n1,5;2;\r\n\r\n3;-4e2;", '# a\n"1", 2\n3, nan\n', "1\t\t2\n3\t4"]
    ):
        (folder / f"{index}.txt").write_text(text)


def write_deflate_streams(folder: Path) -> None:
    random = np.random.default_rng(0)
    kinds = [(0, zlib.Z_DEFAULT_STRATEGY), (1, zlib.Z_RLE), (6, zlib.Z_FIXED), (9, zlib.Z_DEFAULT_STRATEGY)]
    for index, ((level, strategy), height, memory) in enumerate(
        itertools.product(kinds, [3, 70, 380], [3, 9])
    ):
        # Rows of a grey PNG that is 70 pixels wide, which serve the other kinds too.
        rows = random.geometric(0.1, (height, 71)).astype(np.uint8)
        rows[height // 2 :: 3] = rows[0]
        rows[:, 0] = random.integers(5, size=height)
        coder = zlib.compressobj(level, wbits=-15, memLevel=memory, strategy=strategy)
        stream = coder.compress(rows.tobytes()) + coder.flush()
        for kind in range(4):
            (folder / f"{index}-{kind}").write_bytes(bytes([kind, 69]) + stream)
    for method, kind_of_float in itertools.product([OpenEXR.ZIP_COMPRESSION, OpenEXR.ZIPS_COMPRESSION], "ef"):
        pixels = random.integers(3, size=(20, 24, 3)).astype(kind_of_float)
        OpenEXR.File({"compression": method}, {"RGB": pixels}).write(
            str(folder / f"{method.name}-{kind_of_float}.exr")
        )


def write_streams_of_literals(folder: Path) -> None:
    random = np.random.default_rng(0)
    strategies = [zlib.Z_RLE, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_FILTERED]
    for strategy, memory, share in itertools.product(strategies, [6, 9], [0.003, 0.05, 0.4]):
        data = random.geometric(share, 14000).astype(np.uint8)
        data[5000:5300], data[9000:9100] = data[4000:4300], 7
        coder = zlib.compressobj(wbits=-15, memLevel=memory, strategy=strategy)
        (folder / f"{strategy}-{memory}-{share}").write_bytes(coder.compress(data.tobytes()) + coder.flush())


if __name__ == "__main__":
    writers = {
        "readers": [write_pictures, write_other_kinds],
        "arrays": [write_arrays],
        "lanes": [write_streams_of_literals],
        "jpeg_twin": [write_baseline_jpegs],
        "zlib_twin": [write_deflate_streams],
    }[sys.argv[2]]
    for write in [*writers, write_tagged_tiffs]:
        write(Path(sys.argv[1]))
