"""TIFF stacks against tifffile."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from support.arrays import assert_same, numbers, refusal, result_of, run_on, save_array

STACK = {"path": "a.tif", "volume": True}
VOLUME = numbers((5, 20, 37), "uint16")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float16", "float32", "float64"])
def test_stacks_keep_their_numbers(pipeline, tmp_path, dtype):
    volume = numbers((5, 6, 7), dtype)
    save_array(tmp_path / "a.tif", volume)
    assert_same(result_of(pipeline, STACK, "b.tif"), volume)
    assert_same(
        result_of(pipeline, STACK, "c.tif", {"clamp": {"min": 0, "max": 50}}, compression="none"),
        volume.astype("float32").clip(0, 50).astype(dtype),
    )


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (16, 16)},
        {"rowsperstrip": 3},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"compression": "zlib", "predictor": True},
        {"photometric": "miniswhite"},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"ome": True, "metadata": {"axes": "ZYX"}},
    ],
)
def test_layouts(pipeline, tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, **options)
    assert_same(result_of(pipeline, STACK, "b.npy"), VOLUME)


def test_colour_planes(pipeline, tmp_path):
    planes = numbers((5, 3, 6, 7), "uint8")
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert_same(result_of(pipeline, STACK, "b.npy"), np.moveaxis(planes, 1, -1))


def test_pages_are_slices_in_every_format(pipeline, tmp_path):
    save_array(tmp_path / "a.tif", VOLUME)
    for extension, axes in {"npy": (0, 1, 2), "nii": (2, 1, 0), "mat": (1, 2, 0)}.items():
        assert_same(result_of(pipeline, STACK, f"b.{extension}"), VOLUME.transpose(axes))
        assert_same(result_of(pipeline, f"b.{extension}", f"{extension}.tif"), VOLUME)
        pipeline("compare", "a.tif", f"b.{extension}", "--max-error", 0)


def test_spacing_and_palette_are_kept(pipeline, tmp_path):
    palette = numbers((3, 256), "uint16") * 256
    metadata = {"axes": "ZYX", "spacing": 2.5, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif",
        VOLUME.astype("uint8"),
        imagej=True,
        resolution=(4, 5),
        metadata=metadata,
        colormap=palette,
    )
    assert_same(result_of(pipeline, STACK, "b.tif", {"exposure": 1}), 2 * VOLUME.astype("uint8"))
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.imagej_metadata["spacing"], file.pages[0].resolution) == (2.5, (4, 5))
        assert_same(file.pages[0].colormap, palette)
    run_on(pipeline, STACK, "c.tif", metadata="strip")
    assert b"spacing" not in (tmp_path / "c.tif").read_bytes()


def test_pages_need_the_volume_setting(pipeline, tmp_path):
    assert "input.volume" in refusal(pipeline, save_array(tmp_path / "a.tif", VOLUME))


def test_axes_without_names_are_not_taken_for_slices(pipeline, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", numbers((5, 2, 6, 7), "uint16"))
    assert "hyperstack" in refusal(pipeline, STACK)


def test_sample_files(pipeline, data):
    def stack(name):
        return {"path": str(data / f"tiff-pages/shapes_{name}.tif"), "volume": True}

    assert_same(result_of(pipeline, stack("hyper"), "b.npy"), tifffile.imread(stack("hyper")["path"]))
    with Image.open(stack("tiled_multi")["path"]) as image:
        pages = np.array([np.array(page) for page in ImageSequence.Iterator(image)])
    assert_same(result_of(pipeline, stack("tiled_multi"), "b.tif"), pages)
    for name in ["multi_size", "multi_color"]:
        assert "page 2 differs" in refusal(pipeline, stack(name))
