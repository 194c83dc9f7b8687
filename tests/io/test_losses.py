"""What a file holds and its output will not is a warning, and in place a refusal."""

import io
import struct
import zlib

import cv2
import nibabel
import numpy as np
import OpenEXR
import pillow_heif
import pytest
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image, PngImagePlugin

from support.arrays import numbers
from support.decoders import png_chunk, png_chunks
from support.exr import write_exr
from support.formats import PROFILE, convert_all, errors_in, exif_with, replace_all, warnings_in
from support.program import contents, load, noise, save

BLUR = [{"gaussian": 1}]
CLIP = b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom\0\0\0\x10mdata short!"
FRAMES = [Image.fromarray(noise(seed, (32, 32, 3))) for seed in range(3)]
GREY = {name: np.ones((4, 4), "<f2") for name in "RGB"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def encoded(kind, image=FRAMES[0], **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def with_segment(jpeg, marker, data):
    return jpeg[:2] + struct.pack(">2BH", 0xFF, marker, len(data) + 2) + data + jpeg[2:]


def with_chunk(png, kind, data):
    return png[:33] + png_chunk(kind, data) + png[33:]


def assert_warned_and_refused(pipeline, folder, causes, source="in"):
    files = convert_all(pipeline, stages=BLUR, source=source)
    assert errors_in(files) == {}
    before = contents(folder)
    for messages in (warnings_in(files), errors_in(replace_all(pipeline, BLUR, source))):
        assert {
            name: messages.get(name) for name in causes if causes[name] not in messages.get(name, "")
        } == {}
    assert contents(folder) == before


def test_animations_and_stacks_are_never_cut_to_one_frame(pipeline, folder):
    for count in (2, 3, 4):
        for extension in ("gif", "png", "webp", "tif"):
            FRAMES[0].save(
                folder / f"{count}.{extension}", save_all=True, append_images=(FRAMES * 2)[1:count]
            )
    stack = numbers((3, 8, 8), "uint16")
    tifffile.imwrite(folder / "shaped.tif", stack, photometric="minisblack", truncate=True)
    FRAMES[0].save(folder / "a.ico", sizes=[(16, 16), (32, 32)])
    (folder / "a.ppm").write_bytes(encoded("PPM") * 2)
    (folder / "a.pbm").write_bytes(b"P4\n2 1\n\x80" * 2)
    before = contents(folder)
    errors = errors_in(replace_all(pipeline, BLUR))
    assert errors.keys() == before.keys()
    assert all("split it" in error for error in errors.values())
    assert contents(folder) == before


@pytest.mark.parametrize("order", "<>")
def test_a_stack_with_one_directory_is_a_whole_volume(pipeline, folder, order):
    stack = numbers((3, 8, 9), "uint16")
    metadata = {"axes": "ZYX", "Labels": ["a", "b", "ü"], "Ranges": (1.0, 9.0)}
    tifffile.imwrite(folder / "a.tif", stack, imagej=True, truncate=True, byteorder=order, metadata=metadata)
    assert errors_in(replace_all(pipeline, [{"exposure": 1}], {"path": "in", "volume": True})) == {}
    with tifffile.TiffFile(folder / "a.tif") as file:
        assert np.array_equal(file.asarray(), 2 * stack)
        assert (file.imagej_metadata["Labels"], file.imagej_metadata["Ranges"]) == (["a", "b", "ü"], (1, 9))


def test_data_after_the_picture(pipeline, folder):
    kinds = {"jpg": "JPEG", "png": "PNG", "tif": "TIFF", "bmp": "BMP", "gif": "GIF", "webp": "WEBP"}
    kinds |= {"avif": "AVIF", "ppm": "PPM", "jp2": "JPEG2000", "sgi": "SGI", "tga": "TGA"}
    for extension, kind in kinds.items():
        (folder / f"a.{extension}").write_bytes(encoded(kind))
    (folder / "b.jpg").write_bytes(encoded("JPEG", progressive=True, exif=exif_with({0x10E: "\xff\xd9"})))
    (folder / "b.pgm").write_bytes(b"P2\n2 1\n100\n0 100\n")
    write_exr(folder / "a.exr", GREY)
    fits.writeto(folder / "a.fits", numbers((4, 4)))
    cv2.imwrite(str(folder / "a.hdr"), np.ones((9, 9, 3), "f4"))
    stages = [{"save": f"in/a.{extension}"} for extension in ("dpx", "iff")]
    pipeline("run", pipeline.config(stages, input="in/a.png", output="in/a.ico"))
    for name, content in contents(folder).items():
        (folder / name).write_bytes(content + CLIP)
    assert_warned_and_refused(pipeline, folder, dict.fromkeys(contents(folder), "trailing data"))


def test_further_pictures_depth_and_colour_models(pipeline, folder):
    FRAMES[0].save(folder / "frames.avif", save_all=True, append_images=FRAMES[1:])
    FRAMES[0].save(folder / "stereo.jpg", "MPO", save_all=True, append_images=FRAMES[1:])
    burst = pillow_heif.from_pillow(FRAMES[0])
    burst.add_from_pillow(FRAMES[1])
    burst.save(folder / "burst.heic")
    for name, options in {"pages.tif": {}, "pyramid.tif": {"subifds": 1}}.items():
        with tifffile.TiffWriter(folder / name) as file:
            file.write(noise(0, (32, 32, 3)), metadata=None, **options)
            file.write(noise(0, (16, 16, 3)), metadata=None, subfiletype=1)
    tifffile.imwrite(folder / "layers.tif", noise(), extratags=[(37724, 7, 8, b"Adobe Ph")])
    for extension in ("jpg", "tif"):
        FRAMES[0].convert("CMYK").save(folder / f"inks.{extension}")
    FRAMES[0].quantize(8).save(folder / "clear.gif", transparency=0)
    holes = np.where(np.eye(8), -9999, 100).astype("f4")
    tifffile.imwrite(folder / "holes.tif", holes, extratags=[(42113, "s", 0, "-9999")])
    causes = {
        "frames.avif": "first frame",
        "stereo.jpg": "further pictures",
        "burst.heic": "further pictures",
    }
    causes |= {"pages.tif": "smaller copies", "pyramid.tif": "smaller copies", "layers.tif": "layers"}
    causes |= {"inks.jpg": "CMYK", "inks.tif": "CMYK", "clear.gif": "alpha", "holes.tif": "no-data"}
    assert_warned_and_refused(pipeline, folder, causes)
    assert errors_in(replace_all(pipeline, BLUR, metadata="strip")).keys() == causes.keys()


def test_tags_that_are_not_understood_go_only_on_request(pipeline, folder):
    (folder / "a.png").write_bytes(with_chunk(encoded("PNG"), b"prVT", b"depends on the pixels"))
    (folder / "a.jpg").write_bytes(with_segment(encoded("JPEG"), 0xEB, b"JP\0\1signed"))
    tifffile.imwrite(folder / "a.tif", noise(), extratags=[(65000, "I", 1, 1234)])
    webp = encoded("WEBP", xmp=b"<x/>").replace(b"XMP ", b"ODD ")
    (folder / "a.webp").write_bytes(webp)
    FRAMES[0].save(folder / "a.gif", comment="a note")
    write_exr(folder / "a.exr", GREY, extra={"rig": ("studioType", b"1234")})
    causes = {"a.png": "prVT", "a.jpg": "credentials", "a.tif": "65000", "a.webp": "ODD", "a.gif": "comment"}
    assert_warned_and_refused(pipeline, folder, causes | {"a.exr": "rig"})
    files = replace_all(pipeline, BLUR, metadata="strip")
    assert errors_in(files) == warnings_in(files) == {}


def test_a_name_that_asks_for_less_than_the_content(pipeline, folder):
    (folder / "plain.jpg").write_bytes(encoded("PNG"))
    tifffile.imwrite(folder / "floats.png", np.ones((4, 4), "f4"))
    errors = errors_in(replace_all(pipeline, BLUR))
    assert "lossy" in errors["plain.jpg"] and "less depth" in errors["floats.png"]


def test_depth_is_no_loss_once_a_type_is_asked_for(pipeline, folder):
    save(folder / "a.png", numbers((8, 8), "uint16"))
    assert "8-bit integers for the input's 16-bit" in warnings_in(convert_all(pipeline, "jpg"))["a.png"]
    assert warnings_in(convert_all(pipeline, "jpg", type="uint8")) == {}
    assert warnings_in(convert_all(pipeline, "exr")) == {}


@pytest.mark.parametrize("extension", ["npy", "mp4", "bmp"])
def test_any_kind_of_output_warns(pipeline, folder, extension):
    (folder / "1.jpg").write_bytes(encoded("JPEG") + CLIP)
    assert "trailing data" in pipeline("run", pipeline.config(output=f"a.{extension}")).stderr


def camera_jpeg():
    """With a maker's segment, a preview after the picture, and padding."""
    jpeg = encoded("MPO", save_all=True, append_images=FRAMES[1:2], exif=exif_with({0x10F: "Maker"}))
    index = jpeg.index(b"MPF\0") + 4
    entries = index + struct.unpack_from("<I", jpeg, jpeg.index(b"\x02\xb0\7\0", index) + 8)[0]
    jpeg = jpeg[: entries + 16] + struct.pack("<I", 0x010001) + jpeg[entries + 20 :]
    return with_segment(jpeg, 0xE5, b"maker's own") + bytes(100)


def test_ordinary_files_go_in_place_and_keep_their_tags(pipeline, folder):
    (folder / "camera.jpg").write_bytes(camera_jpeg())
    info = PngImagePlugin.PngInfo()
    info.add_text("Software", "An editor")
    png = encoded("PNG", FRAMES[0].quantize(8), pnginfo=info, dpi=(72, 72), icc_profile=PROFILE)
    data = png.index(b"IDAT") - 4
    png = png[:data] + png_chunk(b"bKGD", b"\2") + png_chunk(b"mkTs", b"safe to copy") + png[data:]
    (folder / "editor.png").write_bytes(with_chunk(png, b"sBIT", b"\10\10\10"))
    tags = {"exif": exif_with({0x10F: "Maker"}), "icc_profile": PROFILE}
    for extension in ("tif", "webp", "avif"):
        FRAMES[0].save(folder / f"tagged.{extension}", **tags)
    for extension in ("bmp", "gif", "tga", "sgi", "jp2", "ppm"):
        FRAMES[0].save(folder / f"plain.{extension}")
    cv2.imwrite(str(folder / "plain.hdr"), np.ones((9, 9, 3), "f4"))
    FRAMES[0].save(folder / "plain.ico", sizes=[(32, 32)])
    tifffile.imwrite(
        folder / "scope.tif", noise(), extratags=[(65001, "s", 0, "exposure=3")], compression="zlib"
    )
    (folder / "noted.pgm").write_bytes(b"P5\n# By an editor\n2 1\n255\n\1\2")
    OpenEXR.File({"owner": "Studio"}, dict(GREY)).write(str(folder / "plain.exr"))
    stages = [{"save": f"in/own.{extension}"} for extension in ("dpx", "iff", "tga", "heic")]
    pipeline("run", pipeline.config(stages, input="in/plain.ppm", output="in/own.ico"))

    files = replace_all(pipeline, BLUR)
    assert errors_in(files) == warnings_in(files) == {}
    after = contents(folder)
    assert b"maker's own" in after["camera.jpg"] and b"MPF" not in after["camera.jpg"]
    chunks = png_chunks(folder / "editor.png")
    assert (chunks[b"tEXt"], chunks[b"mkTs"]) == (b"Software\0An editor", b"safe to copy")
    assert list(struct.unpack(">3H", chunks[b"bKGD"])) == FRAMES[0].quantize(8).getpalette()[6:9]
    assert b"exposure=3" in after["scope.tif"] and b"# By an editor\n" in after["noted.pgm"]
    for extension in ("tif", "webp", "avif"):
        with Image.open(folder / f"tagged.{extension}") as image:
            assert (image.info["icc_profile"], image.getexif()[0x10F]) == (PROFILE, "Maker")


def test_arrays_obey_the_same_rule(pipeline, folder):
    volume = numbers((3, 8, 9), "uint16")
    nibabel.Nifti1Image(volume, np.eye(4)).to_filename(folder / "a.nii")
    (folder / "a.nii").write_bytes((folder / "a.nii").read_bytes() + CLIP)
    with tifffile.TiffWriter(folder / "a.tif") as file:
        for index, page in enumerate(volume):
            file.write(page, description=f"taken at {index} s", metadata=None)
    (folder / "a.csv").write_text("1,2\n# the second day\n3,4\n")
    causes = {"a.nii": "trailing data", "a.tif": "later pages"}
    assert_warned_and_refused(pipeline, folder, causes, {"path": "in", "volume": True})
    assert_warned_and_refused(pipeline, folder, {"a.csv": "comments"}, "in/*.csv")


def test_arrays_warn_of_what_another_file_will_not_hold(pipeline, folder):
    image = nibabel.Nifti1Image(numbers((3, 4, 5)), np.diag([2, 3, 4, 1]))
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a remark"))
    image.to_filename(folder / "a.nii")
    scipy.io.savemat(folder / "b.mat", {"volume": numbers((3, 4, 5)), "dose": 3})
    warnings = warnings_in(convert_all(pipeline, "npy"))
    assert "NIfTI extensions" in warnings["a.nii"]
    assert "spacing" in warnings_in(convert_all(pipeline, "tif"))["a.nii"]
    assert "only one variable" in warnings["b.mat"]
    files = replace_all(pipeline, BLUR)
    assert errors_in(files) == warnings_in(files) == {}


def test_only_a_damaged_file_is_called_damaged(pipeline, folder):
    dicom = b"DICM\2\0\0\0UL\4\0\0\0\0\0"
    (folder / "plain.tif").write_bytes(bytes(128) + dicom)
    (folder / "dual.tif").write_bytes(b"II*\0\0\1\0\0".ljust(128, b"\0") + dicom)
    (folder / "bare.jpg").write_bytes(b"\xff\x0a" + bytes(40))
    (folder / "boxed.png").write_bytes(b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(40))
    (folder / "scan.hdr").write_bytes(nibabel.AnalyzeHeader().binaryblock)
    (folder / "apple.png").write_bytes(encoded("PNG")[:8] + png_chunk(b"CgBI", bytes(4)) + encoded("PNG")[8:])
    (folder / "zipped.fits").write_bytes(zlib.compress(bytes(2880), wbits=31))
    tifffile.imwrite(folder / "codec.tif", noise())
    with tifffile.TiffFile(folder / "codec.tif", mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(33003)
    causes = {"plain.tif": "DICOM", "dual.tif": "dcm2niix", "bare.jpg": "JPEG XL", "boxed.png": "djxl"}
    causes |= {"scan.hdr": "Analyze", "apple.png": "Apple", "zipped.fits": "gzip", "codec.tif": "33003"}
    errors = errors_in(convert_all(pipeline, "png"))
    assert {name: errors[name] for name in causes if causes[name] not in errors[name]} == {}
    assert not any(word in error for error in errors.values() for word in ("damaged", "cut off"))
    for name, original, cause in [("a.dcm", "plain.tif", "DICOM"), ("a.jxl", "bare.jpg", "JPEG XL")]:
        (folder / original).rename(folder / name)
        assert (
            cause in pipeline("run", pipeline.config(input=f"in/{name}", output="a.png"), status=None).stderr
        )


def test_a_huge_display_window_is_refused_at_once(pipeline, folder):
    write_exr(folder / "a.exr", {"Y": np.ones((16, 16), "<f2")}, display=(0, 0, 29999, 29999))
    for extension, stages in [("png", []), ("exr", ["flip"])]:
        assert "30000x30000" in errors_in(convert_all(pipeline, extension, stages))["a.exr"]
    assert errors_in(convert_all(pipeline, "exr", BLUR)) == {}
    write_exr(folder / "a.exr", {"Y": np.ones((1, 1), "<f2")}, display=(0, 0, 99, 49))
    convert_all(pipeline, "png")
    assert load(folder.parent / "out/a.png").shape == (50, 100)
