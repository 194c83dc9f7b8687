"""Writes one small file of each kind that our own readers take: python seeds.py FOLDER readers|arrays"""

import struct
import sys
from pathlib import Path

import nibabel
import numpy as np
import scipy.io
import tifffile
from PIL import Image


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
    dpx = bytearray(b"SDPX" + bytes(1020))
    struct.pack_into(">2I", dpx, 772, 4, 4)
    struct.pack_into(">4B2HI", dpx, 800, 50, 0, 0, 10, 1, 0, 900)
    (folder / "packed.dpx").write_bytes(dpx)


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
    for index, text in enumerate(
        ["Title 1\r\n1,5;2;\r\n\r\n3;-4e2;", '# a\n"1", 2\n3, nan\n', "1\t\t2\n3\t4"]
    ):
        (folder / f"{index}.txt").write_text(text)


if __name__ == "__main__":
    {"readers": write_pictures, "arrays": write_arrays}[sys.argv[2]](Path(sys.argv[1]))
