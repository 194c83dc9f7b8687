"""A damaged file fails alone, by name, and a file's name does not decide how it is read."""

import os
import resource
import struct
import zlib
from typing import Any

import cv2
import numpy as np
import pytest
from PIL import Image

from support.decoders import png_chunk
from support.exr import write_exr
from support.program import DEVICE, contents, load, noise, save

BLUR = [{"gaussian": 1}]


def photo(seed=0, shape=(480, 640, 3)):
    """Large enough for a GPU's codecs."""
    return cv2.normalize(cv2.GaussianBlur(noise(seed, shape), (0, 0), 1.5), None, 0, 255, cv2.NORM_MINMAX)


def errors_of(pipeline, stages=BLUR):
    files = pipeline.report(pipeline.config(stages), status=1)["files"]
    return {file["input"].removeprefix("in/"): file["error"] for file in files if file["status"] == "failed"}


@pytest.mark.parametrize("extension", ["jpg", "png", "bmp", "tif", "ppm", "webp", "gif", "tga", "jp2"])
def test_a_file_that_is_cut_off_fails_among_good_ones(pipeline, tmp_path, extension):
    for name in "abc":
        path = save(tmp_path / f"in/{name}.{extension}", photo())
    whole = path.read_bytes()
    (tmp_path / f"in/b.{extension}").write_bytes(whole[: len(whole) // 2])
    (tmp_path / f"in/d.{extension}").write_bytes(whole[:-40])
    assert errors_of(pipeline).keys() == {f"b.{extension}", f"d.{extension}"}
    assert contents(tmp_path / "out").keys() == {f"a.{extension}", f"c.{extension}"}


def test_a_jpeg_with_a_hole_fails_though_it_ends_properly(pipeline, tmp_path):
    whole = save(tmp_path / "in/a.jpg", photo()).read_bytes()
    (tmp_path / "in/b.jpg").write_bytes(whole[:9000] + whole[14000:])
    (tmp_path / "in/c.jpg").write_bytes(whole[: len(whole) // 2] + b"\xff\xd9")
    Image.fromarray(photo()).save(tmp_path / "in/d.jpg", progressive=True)
    (tmp_path / "in/d.jpg").write_bytes((tmp_path / "in/d.jpg").read_bytes()[:-3000])
    assert errors_of(pipeline).keys() == {"b.jpg", "c.jpg", "d.jpg"}


def test_every_kind_of_jpeg_is_decoded_as_libjpeg_does_or_nearly(pipeline, tmp_path):
    kinds: dict[str, dict[str, Any]] = {
        "plain": {},
        "full": {"subsampling": "4:4:4", "quality": 100},
        "wide": {"subsampling": "4:2:2", "optimize": True},
        "restarts": {"restart_marker_blocks": 7},
        "progressive": {"progressive": True},
        "rgb": {"keep_rgb": True},
    }
    (tmp_path / "in").mkdir()
    for seed, (name, options) in enumerate(kinds.items()):
        Image.fromarray(photo(seed, (523, 517, 3))).save(tmp_path / f"in/{name}.jpg", **options)
    Image.fromarray(photo()).convert("L").save(tmp_path / "in/grey.jpg")
    pipeline("run", pipeline.config([{"rotate": 180}], output="out/{stem}.png"))
    for name in [*kinds, "grey"]:
        expected = load(tmp_path / f"in/{name}.jpg")[::-1, ::-1].astype(int)
        assert np.abs(load(tmp_path / f"out/{name}.png") - expected).max() <= (0 if DEVICE == "cpu" else 4), (
            name
        )


@pytest.mark.parametrize("extension", ["jpg", "png", "bmp"])
def test_a_file_comes_out_the_same_alone_and_in_a_crowd(pipeline, tmp_path, extension):
    for seed in range(40):
        save(tmp_path / f"in/{seed}.{extension}", photo(seed, (480 + seed % 3, 640, 3)))
    pipeline("run", pipeline.config(BLUR))
    pipeline(
        "run",
        pipeline.config(BLUR, input=f"in/17.{extension}", output="alone"),
        "--threads",
        1,
        "--streams",
        1,
    )
    assert (tmp_path / f"alone/17.{extension}").read_bytes() == (
        tmp_path / f"out/17.{extension}"
    ).read_bytes()


def test_files_that_are_not_pictures(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    for extension in ("png", "jpg", "tif", "exr", "tga", "rla", "ico"):
        (tmp_path / f"in/empty.{extension}").touch()
        (tmp_path / f"in/text.{extension}").write_text("Dear diary,\n" * 200)
    errors = errors_of(pipeline)
    assert len(errors) == 14
    assert "empty" in errors["empty.png"] and "not a picture" in errors["text.png"]


def claiming(folder, side):
    """A small file of each format whose header claims `side` by `side` pixels, or as near as it can."""
    short = min(side, 65500)

    def patched(name, find, *values):
        file = bytearray(save(folder / name, noise()).read_bytes())
        for (offset, layout), value in zip(find(file), values, strict=True):
            struct.pack_into(layout, file, offset, value)
        (folder / name).write_bytes(file)

    frame = b"\xff\xc0"
    patched("a.jpg", lambda file: [(file.index(frame) + at, ">H") for at in (5, 7)], short, short)
    patched("a.bmp", lambda _: [(18, "<i"), (22, "<i")], side, side)
    patched("a.tif", lambda _: [(18, "<I"), (30, "<I")], side, side)
    patched("a.gif", lambda _: [(6, "<H"), (8, "<H")], short, short)
    patched("a.tga", lambda _: [(12, "<H"), (14, "<H")], short, short)
    patched("a.sgi", lambda _: [(6, ">H"), (8, ">H")], short, short)
    patched(
        "a.jp2", lambda file: [(file.index(b"\xff\x4f\xff\x51") + at, ">I") for at in (8, 12)], side, side
    )
    (folder / "a.ppm").write_bytes(f"P6 {side} {side} 255\n".encode() + bytes(100))
    (folder / "a.hdr").write_bytes(
        f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {side} +X {side}\n".encode() + bytes(99)
    )
    for name, interlace in (("a.png", 0), ("b.png", 1)):
        header = struct.pack(">2I5B", side, side, 8, 2, 0, 0, interlace)
        chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(bytes(1000))), (b"IEND", b"")]
        (folder / name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks))
    window = ("box2i", struct.pack("<4i", 0, 0, side - 1, side - 1))
    write_exr(
        folder / "a.exr", {"Y": np.ones((4, 4), "<f2")}, extra={"dataWindow": window, "displayWindow": window}
    )


@pytest.mark.parametrize("side", [100000, 20000])
def test_a_huge_claim_is_refused_without_being_allocated(pipeline, tmp_path, side):
    claiming(tmp_path / "in", side)
    process = pipeline.start("run", pipeline.config(), "--device", "cpu", "--threads", 1)
    stderr = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    # In KiB. A child's peak starts from its parent's.
    assert usage.ru_maxrss < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + 600_000
    assert contents(tmp_path / "out") == {}
    assert all(path.name in stderr for path in (tmp_path / "in").iterdir())
    assert ("limits.pixels" in stderr) == (side == 100000)


@pytest.mark.parametrize("name", ["a.jpg", "a.JPG", "a.Jpeg", "a.tga", "a.exr", "what?x=1.tif"])
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
def test_content_decides_the_format(pipeline, tmp_path, name, kind):
    save(tmp_path / "in" / name, noise(), kind)
    pipeline("run", pipeline.config(output="a.png"))
    assert np.array_equal(load(tmp_path / "a.png"), noise())


@pytest.mark.parametrize("extension", ["png", "jpg", "bmp", "tif", "exr", "dpx", "rla"])
def test_a_file_size_limit_leaves_nothing_behind(pipeline, tmp_path, extension):
    save(tmp_path / "in/a.png", photo())
    config = pipeline.config(BLUR, output=f"out/a.{extension}")
    result = pipeline(
        "run", config, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert f"a.{extension}" in result.stderr
    assert contents(tmp_path / "out") == {}
