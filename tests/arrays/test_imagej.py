"""What ImageJ itself shows of our TIFF files."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

from support.arrays import assert_same, numbers, run_on

IMAGEJ = Path("/usr/share/java/ij.jar")
CALIBRATION = {"spacing": 2.0, "unit": "um", "finterval": 3.0}


def write_stack(path, dtype="uint16"):
    stack = numbers((4, 5, 2, 9, 11), dtype)
    metadata = CALIBRATION | {"axes": "TZCYX", "Labels": ["DAPI", "GFP"] * 20}
    tifffile.imwrite(path, stack, imagej=True, resolution=(2, 2), metadata=metadata)
    return stack


def write_colour_stack(path):
    stack = numbers((4, 5, 9, 11, 3), "uint8")
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TZYXS"})
    return stack


def assert_imagej_shows(folder, expected):
    """Returns what it takes each file for."""
    if not IMAGEJ.exists() or shutil.which("javac") is None:
        pytest.skip("libij-java or a JDK is not installed")
    reader = Path(__file__).with_name("OpenInImageJ.java")
    command = [
        "java",
        "-Djava.awt.headless=true",
        "-cp",
        IMAGEJ,
        reader,
        *(folder / name for name in expected),
    ]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    for (name, samples), shown in zip(expected.items(), lines[1::2], strict=True):
        np.testing.assert_array_equal(np.array(shown.split(), float), samples.ravel(), err_msg=name)
    return dict(zip(expected, lines[::2], strict=True))


def test_stacks_keep_their_samples_axes_and_labels(pipeline, tmp_path):
    expected = {}
    for dtype in ["uint8", "int16", "uint16", "float32"]:
        stack = write_stack(tmp_path / "a.tif", dtype)
        for compression in ["none", "fast", "small"]:
            run_on(pipeline, "a.tif", f"{dtype}-{compression}.tif", compression=compression)
            expected[f"{dtype}-{compression}.tif"] = stack
    stack = write_stack(tmp_path / "a.tif")
    run_on(pipeline, "a.tif", "projected.tif", "project")
    run_on(pipeline, "a.tif", "stripped.tif", metadata="strip")
    run_on(pipeline, "a.tif", "b.ome.tif", compression="small")
    expected |= {"projected.tif": stack.max(1), "stripped.tif": stack, "b.ome.tif": stack}
    expected["colour.tif"] = write_colour_stack(tmp_path / "a.tif")
    run_on(pipeline, "a.tif", "colour.tif", compression="small")

    seen = assert_imagej_shows(tmp_path, expected)
    assert seen["uint16-fast.tif"] == seen["float32-fast.tif"] == "4 5 2 0.5 2.0 3.0 DAPI"
    assert seen["uint16-small.tif"].startswith("4 5 2 0.5 2.0 3.0")
    assert seen["projected.tif"] == "4 1 2 0.5 2.0 3.0 DAPI"


def test_grey_pictures_and_imagej_s_own(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    pictures = {
        "8.tif": numbers((40, 50), "uint8"),
        "16.tif": numbers((700, 500), "uint16"),
        "colour.tif": numbers((40, 50, 3), "uint8"),
    }
    for name, picture in pictures.items():
        tifffile.imwrite(tmp_path / "in" / name, picture, imagej=picture.ndim == 3, metadata={})
    pipeline("run", pipeline.config(["flip"]))
    assert_imagej_shows(tmp_path / "out", {name: picture[:, ::-1] for name, picture in pictures.items()})


@pytest.mark.parametrize(
    ("write", "sample_type"), [(write_stack, "double"), (write_stack, "int32"), (write_colour_stack, "float")]
)
def test_a_type_that_imagej_stacks_lack_makes_ome(pipeline, tmp_path, write, sample_type):
    stack = write(tmp_path / "a.tif")
    assert "OME-TIFF gets the axes" in run_on(pipeline, "a.tif", "b.tif", type=sample_type).stderr
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.series[0].kind == "ome"
        result = file.asarray()
    assert_same(result, stack.astype(result.dtype))


def test_no_stack_holds_16_bit_floats(pipeline, tmp_path):
    write_stack(tmp_path / "a.tif")
    config = pipeline.config([], input="a.tif", output={"path": "b.tif", "type": "half"})
    assert "no 16-bit floats" in pipeline("run", config, status=1).stderr
