"""ImageJ, OME and tifffile hyperstacks, against tifffile, SciPy and NumPy."""

import itertools
import os
import subprocess
import sys
import xml.etree.ElementTree as ET

import nibabel
import numpy as np
import pytest
import tifffile
from scipy import ndimage

from support.arrays import assert_same, numbers, refusal, result_of, run_on, save_array
from support.program import load

PEAK = (
    "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
)
SIZES = {"T": 4, "Z": 5, "C": 2, "Y": 9, "X": 11, "S": 3, "R": 2}
NAMES = ["DAPI", "Alexa 488 <é>"]
ORDERS = ["".join(order) + "YX" for order in itertools.permutations("TZC")]
KINDS = [
    *(("ome", axes) for axes in [*ORDERS, "TYX", "CYX", "ZTYX", "TZYXS", "TCYXS"]),
    *(("shaped", axes) for axes in [*ORDERS, "ZYX", "TRZYX", "ZYXS"]),
    *(("imagej", axes) for axes in ["TZCYX", "TYX", "ZCYX", "CYX", "TZYXS"]),
]


def write(path, kind="ome", axes="TZCYX", dtype="uint16", **options):
    stack = numbers(tuple(SIZES[axis] for axis in axes), dtype)
    metadata = {"axes": axes}
    if kind == "ome":
        metadata |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.0, "TimeIncrement": 3.0}
        if "C" in axes:
            metadata["Channel"] = {"Name": NAMES}
        options["ome"] = True
    if kind == "imagej":
        metadata |= {"spacing": 2.0, "unit": "um", "finterval": 3.0}
        options |= {"imagej": True, "resolution": (2, 4)}
        if "C" in axes:
            metadata["Labels"] = NAMES * (stack[..., 0, 0].size // 2)
            metadata["Ranges"] = (0.0, 10.0, 5.0, 90.0)
            metadata["LUTs"] = [np.full((3, 256), level, "uint8") for level in (7, 9)]
    if "S" in axes:
        stack = stack.astype("uint8")
    tifffile.imwrite(
        path, stack, metadata=metadata, photometric="rgb" if "S" in axes else "minisblack", **options
    )
    return stack


def axes_of(path):
    with tifffile.TiffFile(path) as file:
        return file.series[0].kind, file.series[0].axes


def ome_pixels(path):
    with tifffile.TiffFile(path) as file:
        return ET.fromstring(file.ome_metadata).findall(".//{*}Pixels")


def channel_names(path):
    return [channel.get("Name") for channel in ome_pixels(path)[0].findall("{*}Channel")]


def imagej_metadata(path):
    with tifffile.TiffFile(path) as file:
        return file.imagej_metadata


def median(stack, axes, along="YX"):
    return ndimage.median_filter(stack, [3 if axis in along else 1 for axis in axes], mode="nearest")


def as_volume(path):
    return {"path": str(path), "volume": True}


@pytest.mark.parametrize(("kind", "axes"), KINDS)
def test_every_axis_order(pipeline, tmp_path, kind, axes):
    stack = write(tmp_path / "a.tif", kind, axes)
    assert "warning" not in run_on(pipeline, "a.tif", "b.tif", {"median": 3}).stderr
    assert_same(tifffile.imread(tmp_path / "b.tif"), median(stack, axes))
    assert axes_of(tmp_path / "b.tif") == (kind, axes)
    if "Z" in axes:
        assert_same(
            result_of(pipeline, as_volume("a.tif"), "c.tif", {"median": 3}), median(stack, axes, "ZYX")
        )
        assert_same(result_of(pipeline, "a.tif", "d.tif", "project"), stack.max(axes.index("Z")))
        assert axes_of(tmp_path / "d.tif")[1] == axes.replace("Z", "")
    if "T" in axes:
        # At the ends only two frames are left, and their mean would have to be rounded.
        result = result_of(pipeline, "a.tif", "e.tif", "temporal_median")
        inner = (slice(None),) * axes.index("T") + (slice(1, -1),)
        assert_same(result[inner], median(stack, axes, "T")[inner])


@pytest.mark.parametrize("name", ["4D-series", "multi-channel-z-series"])
def test_sample_files(pipeline, tmp_path, data, name):
    path = data / f"hyperstacks/{name}.ome.tif"
    stack, (_, axes) = tifffile.imread(path), axes_of(path)
    for source, along in [(str(path), "YX"), (as_volume(path), "ZYX")]:
        assert "warning" not in run_on(pipeline, source, "b.ome.tif", {"gaussian": 1.5}, type="float").stderr
        sigmas = [1.5 * (axis in along) for axis in axes]
        expected = ndimage.gaussian_filter(stack.astype(float), sigmas, mode="nearest")
        np.testing.assert_allclose(tifffile.imread(tmp_path / "b.ome.tif"), expected, atol=1e-3)
        assert axes_of(tmp_path / "b.ome.tif") == ("ome", axes)


@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"bigtiff": True},
        {"tile": (16, 16)},
        {"compression": "zlib"},
        {"dtype": "float64"},
    ],
)
def test_without_stages_every_bit_is_kept(pipeline, tmp_path, options):
    stack = write(tmp_path / "a.tif", axes="CTZYX", **options)
    for name in ["b.tif", "b.npy"]:
        assert_same(result_of(pipeline, "a.tif", name), stack)
        pipeline("compare", "a.tif", name, "--max-error", 0)
    assert_same(result_of(pipeline, "a.tif", "b.nii"), stack.transpose(4, 3, 2, 1, 0))


def test_ome_calibration_and_names_follow_the_stages(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif")
    run_on(pipeline, "a.tif", "b.tif", {"resize": {"scale": 2}}, type="float")
    [pixels] = ome_pixels(tmp_path / "b.tif")
    assert [float(pixels.get(f"PhysicalSize{axis}")) for axis in "XYZ"] == [0.25, 0.125, 2]
    assert (pixels.get("TimeIncrement"), pixels.get("Type"), pixels.get("SizeX")) == ("3.0", "float", "22")
    assert channel_names(tmp_path / "b.tif") == NAMES
    assert_same(result_of(pipeline, "a.tif", "c.tif", {"channels": ["Alexa*", "DAPI"]}), stack[:, :, ::-1])
    assert channel_names(tmp_path / "c.tif") == NAMES[::-1]


def test_imagej_calibration_and_names_follow_the_stages(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif", "imagej", byteorder=">")
    run_on(pipeline, "a.tif", "b.tif", {"resize": {"scale": 2}})
    before, after = imagej_metadata(tmp_path / "a.tif"), imagej_metadata(tmp_path / "b.tif")
    np.testing.assert_equal(after, before)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.pages[0].resolution == (4, 8)
    assert_same(result_of(pipeline, "a.tif", "c.tif", {"channels": "1"}, "project"), stack[:, :, 1].max(1))
    after = imagej_metadata(tmp_path / "c.tif")
    assert (after["Labels"], after["Ranges"], after["finterval"]) == ([NAMES[1]] * 4, (5, 90), 3)
    assert np.all(np.array(after["LUTs"]) == 9)


def test_plain_imagej_pages_follow_each_other(pipeline, tmp_path):
    """ImageJ reads only the first directory of an uncompressed stack."""
    write(tmp_path / "a.tif", "imagej")
    result = result_of(pipeline, "a.tif", "b.tif", "temporal_mean", compression="none")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        offsets = [page.dataoffsets[0] for page in file.pages]
    assert set(np.diff(offsets)) == {9 * 11 * 2}
    assert_same(result, result_of(pipeline, "a.tif", "c.tif", "temporal_mean"))


def test_imagej_becomes_ome_by_its_name(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif", "imagej")
    assert_same(result_of(pipeline, "a.tif", "b.ome.tif"), stack)
    assert [float(ome_pixels(tmp_path / "b.ome.tif")[0].get(f"PhysicalSize{axis}")) for axis in "XYZ"] == [
        0.5,
        0.25,
        2,
    ]
    assert channel_names(tmp_path / "b.ome.tif") == NAMES


def test_a_4d_scan_becomes_ome(pipeline, tmp_path):
    scan = numbers((6, 7, 5, 4))
    image = nibabel.Nifti1Image(scan, np.diag([2, 3, 4, 1]))
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(tmp_path / "a.nii")
    assert_same(result_of(pipeline, "a.nii", "b.tif"), scan.T)
    assert axes_of(tmp_path / "b.tif") == ("ome", "TZYX")
    assert float(ome_pixels(tmp_path / "b.tif")[0].get("PhysicalSizeZ")) == 4000


@pytest.mark.parametrize("kind", ["ome", "imagej", "shaped"])
def test_stripping_keeps_only_the_axes(pipeline, tmp_path, kind):
    stack = write(tmp_path / "a.tif", kind)
    assert_same(result_of(pipeline, "a.tif", "b.tif", metadata="strip"), stack)
    assert axes_of(tmp_path / "b.tif") == (kind, "TZCYX")
    assert not any(word in (tmp_path / "b.tif").read_bytes() for word in [b"DAPI", b"Physical", b"spacing"])


def test_positions(pipeline, tmp_path):
    stacks = [numbers((3, 4, 9, 11), "uint16", seed) for seed in range(3)]
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as file:
        for i, stack in enumerate(stacks):
            metadata = {
                "axes": "TZYX",
                "Name": f"well {i}",
                "PhysicalSizeX": i + 1.0,
                "PhysicalSizeY": i + 1.0,
            }
            file.write(stack, metadata=metadata, photometric="minisblack")
    twice = {"resize": {"scale": 2, "filter": "nearest"}}
    run_on(pipeline, "a.tif", "b.tif", twice, {"project": {"axis": "t"}}, type="float")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert [series.name for series in file.series] == ["well 0", "well 1", "well 2"]
        for series, stack in zip(file.series, stacks, strict=True):
            assert_same(series.asarray(), stack.max(0).repeat(2, 1).repeat(2, 2).astype("float32"))
    assert [float(pixels.get("PhysicalSizeX")) for pixels in ome_pixels(tmp_path / "b.tif")] == [0.5, 1, 1.5]


def write_ome_by_hand(path, pages, sizes, data, uuid=""):
    xml = (
        f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" {uuid}>'
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="11" SizeY="9" '
        f"{sizes}>{data}</Pixels></Image></OME>"
    )
    tifffile.imwrite(path, pages, description=xml, metadata=None, photometric="minisblack")


def test_pages_in_an_order_of_their_own(pipeline, tmp_path):
    volume, order = numbers((5, 9, 11), "uint16"), [3, 0, 4, 1, 2]
    data = "".join(f'<TiffData IFD="{page}" FirstZ="{z}"/>' for page, z in enumerate(order))
    write_ome_by_hand(tmp_path / "a.tif", volume[order], 'SizeZ="5" SizeC="1" SizeT="1"', data)
    assert_same(result_of(pipeline, as_volume("a.tif"), "b.tif", {"median": 3}), median(volume, "ZYX", "ZYX"))


def test_a_set_of_files(pipeline, tmp_path):
    stack = numbers((2, 5, 9, 11), "uint16")
    data = "".join(
        f'<TiffData IFD="0" FirstC="{c}" PlaneCount="5">'
        f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    (tmp_path / "in").mkdir()
    for c in range(2):
        sizes = 'SizeZ="5" SizeC="2" SizeT="1"'
        write_ome_by_hand(tmp_path / f"in/c{c}.ome.tif", stack[c], sizes, data, f'UUID="urn:uuid:{c}"')
    pipeline("run", pipeline.config([{"median": 3}]))
    assert_same(tifffile.imread(tmp_path / "out/c0.ome.tif"), median(stack, "CZYX"))
    assert "other files of its set" in run_on(pipeline, "in/c1.ome.tif", "b.tif").stderr
    assert_same(tifffile.imread(tmp_path / "b.tif"), stack[1])


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("ome", b'SizeZ="5"', b'SizeZ="6"'),
        ("ome", b'SizeT="4"', b'SizeT="3"'),
        ("ome", b'SizeX="11"', b'SizeX="12"'),
        ("ome", b'"uint16"', b'"uint32"'),
        ("ome", b'IFD="0"', b'IFD="1"'),
        ("imagej", b"slices=5", b"slices=4"),
        ("imagej", b"images=40", b"images=41"),
        ("shaped", b"[4, 5,", b"[4, 6,"),
    ],
)
def test_a_description_that_disagrees_fails_by_name(pipeline, tmp_path, kind, old, new):
    write(tmp_path / "a.tif", kind)
    content = (tmp_path / "a.tif").read_bytes()
    assert old in content
    (tmp_path / "a.tif").write_bytes(content.replace(old, new))
    for source in ["a.tif", as_volume("a.tif")]:
        message = refusal(pipeline, source, target="b.tif")
        assert "a.tif" in message and "disagrees" in message


def test_a_stack_that_lists_only_its_first_page(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif", "imagej", truncate=True, byteorder=">")
    assert_same(result_of(pipeline, "a.tif", "b.tif", {"median": 3}), median(stack, "TZCYX"))
    os.truncate(tmp_path / "a.tif", (tmp_path / "a.tif").stat().st_size - 100)
    assert "cut off" in refusal(pipeline, "a.tif")


@pytest.mark.skipif(
    "PIPELINE_TEST_LARGE" not in os.environ, reason="it writes 4.3 GB; set PIPELINE_TEST_LARGE"
)
def test_imagej_past_4_gib(pipeline, tmp_path):
    shape = (258, 2, 2048, 2048)
    stack = tifffile.memmap(
        tmp_path / "a.tif", shape=shape, dtype="uint16", imagej=True, truncate=True, metadata={"axes": "TZYX"}
    )
    stack[-1, -1, -1] = np.arange(2048)
    stack.flush()
    run_on(pipeline, "a.tif", "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.is_bigtiff, len(file.pages), file.series[0].shape) == (False, 1, shape)
    assert_same(np.array(tifffile.memmap(tmp_path / "b.tif", mode="r")[-1]), np.array(stack[-1]))
    (tmp_path / "b.tif").unlink()


def test_volume_without_a_z_axis_warns(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif", "imagej", "TYX")
    assert "time series" in run_on(pipeline, as_volume("a.tif"), "b.tif", {"median": 3}).stderr
    assert_same(tifffile.imread(tmp_path / "b.tif"), median(stack, "TYX", "TYX"))
    write(tmp_path / "c.tif", "imagej", "TCYX")
    assert "no z axis" in run_on(pipeline, as_volume("c.tif"), "d.tif", {"median": 3}).stderr


def test_temporal_stages_need_time(pipeline, tmp_path):
    write(tmp_path / "a.tif", axes="ZCYX")
    assert "no time axis" in refusal(pipeline, "a.tif", "temporal_mean")


def test_stages_take_every_channel_or_those_named(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif")
    assert_same(result_of(pipeline, "a.tif", "b.tif", {"add": 7}), stack + 7)
    expected = stack.copy()
    expected[:, :, 0] = median(stack[:, :, 0], "TZYX")
    assert_same(result_of(pipeline, "a.tif", "c.tif", {"median": {"size": 3, "channels": "DAPI"}}), expected)
    assert "`channels`" in refusal(pipeline, "a.tif", "project", {"project": {"axis": "t"}}, target="d.png")
    run_on(pipeline, "a.tif", "d.png", "project", {"project": {"axis": "t"}}, {"channels": "DAPI"})
    assert_same(load(tmp_path / "d.png"), stack[:, :, 0].max((0, 1)))


@pytest.mark.parametrize("method", ["max", "min", "mean", "median", "sum"])
def test_projections(pipeline, tmp_path, method):
    stack = write(tmp_path / "a.tif")
    scan = save_array(tmp_path / "a.nii", stack[:, :, 0].T)
    reduce = getattr(np, method)
    output = {} if method == "sum" else {"type": "float"}
    for index, axis in enumerate("tz"):
        stage = {"project": {"method": method, "axis": axis}}
        for source in ["a.tif", as_volume("a.tif")]:
            assert_same(
                result_of(pipeline, source, "b.tif", stage, **output), reduce(stack, index).astype("float32")
            )
        expected = reduce(stack[:, :, 0], index, keepdims=axis == "z").T
        assert_same(result_of(pipeline, scan, "b.nii", stage, **output), expected.astype("float32"))


def test_stages_and_outputs_on_both_sides_of_a_projection(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif")
    stages = [
        {"save": "raw.tif"},
        {"median": 3},
        "temporal_mean",
        {"save": {"path": "planes.tif", "type": "float"}},
        "project",
        {"add": 1},
        "temporal_mean",
        {"save": {"path": "flat.npy", "type": "float"}},
        {"project": {"method": "min", "axis": "t"}},
    ]
    result = result_of(pipeline, "a.tif", "b.tif", *stages, type="float")

    def mean_over_time(array):
        return np.array([array[max(t - 1, 0) : t + 2].mean(0) for t in range(len(array))])

    planes = mean_over_time(median(stack, "TZCYX"))
    flat = mean_over_time(planes.max(1) + 1)
    assert_same(tifffile.imread(tmp_path / "raw.tif"), stack)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "planes.tif"), planes, rtol=1e-6)
    np.testing.assert_allclose(np.load(tmp_path / "flat.npy"), flat, rtol=1e-6)
    np.testing.assert_allclose(result, flat.min(0), rtol=1e-6)
    assert "up to date" in run_on(pipeline, "a.tif", "b.tif", *stages, type="float").stdout
    plan = pipeline("plan", "config.yaml").stdout
    assert "flat.npy" in plan and "> median" in plan


def test_a_second_image_with_a_plane_for_each_channel(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif")
    offsets = numbers((2, 9, 11), "uint16", seed=1)

    def added(planes, metadata, *stages, status=0):
        tifffile.imwrite(tmp_path / "o.tif", planes, ome=True, metadata={"axes": "CYX"} | metadata)
        pipeline(
            "run",
            pipeline.config([*stages, {"add": "o"}], input="a.tif", images={"o": "o.tif"}),
            status=status,
        )
        return tifffile.imread(tmp_path / "out/a.tif")

    names = {"Channel": {"Name": NAMES[::-1]}}
    assert_same(added(offsets, {}), stack + offsets)
    assert_same(added(offsets[::-1], names), stack + offsets)
    assert_same(added(offsets[::-1], names, {"channels": "DAPI"}), (stack + offsets)[:, :, 0])
    added(offsets, {}, {"channels": "DAPI"}, status=1)


def test_denoisers_take_every_channel(pipeline, tmp_path):
    stack = np.random.default_rng(0).normal(1000, 50, (12, 5, 2, 16, 16)).astype("uint16")
    tifffile.imwrite(tmp_path / "a.tif", stack[:2, :1], imagej=True)
    assert result_of(pipeline, "a.tif", "b.tif", {"denoise": {"frames": 1}}).std((0, 2, 3)).max() < 25
    tifffile.imwrite(tmp_path / "c.tif", stack[:, :, :1], imagej=True)
    assert result_of(pipeline, "c.tif", "d.tif", "mppca").std() < 25
    assert axes_of(tmp_path / "d.tif") == ("imagej", "TZYX")


def test_in_place_threads_and_goldens(pipeline, tmp_path):
    stack = write(tmp_path / "a.tif", "imagej")
    config = pipeline.config([{"median": 3}], input="a.tif", check={"golden": "golden"})
    pipeline("check", config, "--update")
    pipeline("check", config)
    pipeline("run", config, "--threads", 7)
    for _ in range(2):
        pipeline("run", config, "-o", ".", "--in-place", "--threads", 1)
    assert_same(tifffile.imread(tmp_path / "a.tif"), median(stack, "TZCYX"))
    assert (tmp_path / "a.tif").read_bytes() == (tmp_path / "out/a.tif").read_bytes()


@pytest.mark.parametrize("stages", [["temporal_mean"], [{"project": {"method": "mean", "axis": "t"}}]])
def test_memory_is_flat_for_ten_times_the_time_points(pipeline, tmp_path, stages):
    if os.environ.get("PIPELINE_PRESET") == "sanitize":
        pytest.skip("the sanitizer holds on to freed memory")

    def peak_kilobytes(times):
        shape = (times, 2, 2, 256, 256)
        tifffile.imwrite(
            tmp_path / "a.tif", shape=shape, dtype="uint16", imagej=True, metadata={"axes": "TZCYX"}
        )
        command = pipeline.command(
            "run", pipeline.config(stages, input="a.tif"), "--threads", 2, "--device", "cpu"
        )
        # A child of this process would start with the peak of Python's own memory.
        timed = subprocess.run(
            [sys.executable, "-S", "-c", PEAK, *command], cwd=tmp_path, capture_output=True, check=True
        )
        return int(timed.stdout.split()[-1])

    few, many = peak_kilobytes(20), peak_kilobytes(200)
    print(f"{few} kB for 20 time points, {many} kB for 200")
    assert many - few < 15_000  # The further time points are 94 MB.
