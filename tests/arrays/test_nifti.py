"""NIfTI files against nibabel."""

import gzip
import struct

import nibabel
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from support.arrays import assert_same, numbers, refusal, result_of, run_on, save_array

DOUBLE = {"exposure": 1}


def oblique(seed):
    random = np.random.default_rng(seed)
    return nibabel.affines.from_matvec(
        Rotation.random(rng=random).as_matrix() * [4, 3, -5], random.normal(0, 50, 3)
    )


def scan(path, stored, kind=nibabel.Nifti1Image, order="<", scaling=(0.5, -10)):
    image = kind(stored, None, kind.header_class(endianness=order), dtype=stored.dtype)
    image.set_qform(oblique(1), "scanner")
    image.set_sform(oblique(2), "mni")
    image.header.set_slope_inter(*scaling)
    image.header.set_xyzt_units("mm", "msec")
    image.header["descrip"] = b"Jane Doe"
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a remark"))
    image.to_filename(path)
    return path


def before_voxels(path):
    with nibabel.openers.Opener(str(path)) as file:
        return file.read(nibabel.load(path).dataobj.offset)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("extension", ["nii", "nii.gz"])
def test_stages_see_scaled_values_and_the_header_is_kept(pipeline, tmp_path, kind, order, extension):
    stored = numbers((4, 5, 6, 3))
    source = scan(tmp_path / f"a.{extension}", stored, kind, order)
    np.testing.assert_array_equal(
        result_of(pipeline, source, f"b.{extension}", DOUBLE), 2 * (0.5 * stored - 10)
    )
    assert before_voxels(tmp_path / f"b.{extension}") == before_voxels(source)


def test_scaled_values_where_the_scaling_is_not_kept(pipeline, tmp_path):
    source = scan(tmp_path / "a.nii", numbers((4, 5, 6)), scaling=(0.1, 7))
    values = nibabel.load(source).get_fdata()
    assert_same(result_of(pipeline, source, "b.npy"), values)
    assert_same(result_of(pipeline, source, "b.mat", DOUBLE), 2 * values.astype("float32"))
    assert_same(result_of(pipeline, source, "b.nii", type="float"), values.astype("float32"))
    np.testing.assert_array_equal(nibabel.load(tmp_path / "b.nii").affine, nibabel.load(source).affine)


@pytest.mark.parametrize("name", ["aniso_vox", "example4d", "someones_anatomy"])
def test_real_scans(pipeline, tmp_path, data, name):
    source = data / f"mri/{name}.nii.gz"
    values = nibabel.load(source).get_fdata()
    np.testing.assert_array_equal(result_of(pipeline, source, "b.nii.gz", {"exposure": 0}), values)
    assert before_voxels(tmp_path / "b.nii.gz") == before_voxels(source)
    np.testing.assert_array_equal(result_of(pipeline, source, "b.mat"), values)


def test_each_time_point_is_filtered_alone(pipeline, tmp_path):
    series = numbers((7, 8, 1, 4, 2), "float32")
    result = result_of(pipeline, save_array(tmp_path / "a.nii", series), "b.nii", {"gaussian": 1})
    np.testing.assert_allclose(
        result, ndimage.gaussian_filter(series, (1, 1, 0, 0, 0), mode="nearest"), atol=1e-4
    )


def test_each_time_point_gets_its_own_noise(pipeline, tmp_path):
    result = result_of(
        pipeline, save_array(tmp_path / "a.nii", np.zeros((9, 9, 9, 3), "float32")), "b.nii", {"add_noise": 1}
    )
    assert np.abs(np.corrcoef(result.reshape(-1, 3).T) - np.eye(3)).max() < 0.15


def test_a_valid_border_leaves_each_voxel_where_it_was(pipeline, tmp_path):
    source = nibabel.load(scan(tmp_path / "a.nii", numbers((9, 10, 1))))
    run_on(pipeline, "a.nii", "b.nii", {"box": {"size": [3, 5], "border": "valid"}})
    result = nibabel.load(tmp_path / "b.nii")
    assert result.shape == (7, 6, 1)
    shift = nibabel.affines.from_matvec(np.eye(3), [1, 2, 0])
    np.testing.assert_allclose(result.get_sform(), source.get_sform() @ shift, atol=1e-4)
    np.testing.assert_allclose(result.get_qform(), source.get_qform() @ shift, atol=1e-4)


def test_a_position_that_no_longer_holds_is_not_kept(pipeline, tmp_path):
    assert (
        "marked unknown"
        in run_on(pipeline, scan(tmp_path / "a.nii", numbers((9, 10))), "b.nii", "flip").stderr
    )
    header = nibabel.load(tmp_path / "b.nii").header
    assert header["qform_code"] == header["sform_code"] == 0


def test_strip_keeps_the_geometry_and_the_values(pipeline, tmp_path):
    source = nibabel.load(scan(tmp_path / "a.nii", numbers((3, 4, 5))))
    np.testing.assert_array_equal(result_of(pipeline, "a.nii", "b.nii", metadata="strip"), source.get_fdata())
    np.testing.assert_array_equal(nibabel.load(tmp_path / "b.nii").affine, source.affine)
    content = (tmp_path / "b.nii").read_bytes()
    assert b"Jane" not in content and b"remark" not in content


def test_a_long_side_makes_a_version_2_file(pipeline, tmp_path):
    array = numbers((2, 40000))
    assert_same(result_of(pipeline, save_array(tmp_path / "a.npy", array), "b.nii"), array)
    assert isinstance(nibabel.load(tmp_path / "b.nii"), nibabel.Nifti2Image)


def test_a_file_is_read_by_its_content(pipeline, tmp_path):
    plain = save_array(tmp_path / "a.nii", numbers((3, 4, 5))).read_bytes()
    contents = {"plain.nii.gz": plain, "zipped.nii": gzip.compress(plain), "plain.png": plain}
    contents["TWO.NII.GZ"] = gzip.compress(plain[:400]) + gzip.compress(plain[400:])
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        assert_same(result_of(pipeline, name, f"{name}.npy"), numbers((3, 4, 5)))


@pytest.mark.parametrize(
    ("offset", "change", "cause"),
    [
        (40, struct.pack("<h", 9), "9 indices"),
        (42, struct.pack("<h", -3), "a side of -3"),
        (42, struct.pack("<3h", 30000, 30000, 30000), "limits.pixels"),
        (42, struct.pack("<3h", 1000, 1000, 1000), "cut off"),
        (70, struct.pack("<h", 32), "complex"),
        (70, struct.pack("<h", 128), "RGB"),
        (108, struct.pack("<f", 100), "start at byte 100"),
        (344, b"ni1", "pair"),
        (0, b"text", "not a NIfTI file"),
    ],
)
def test_bad_headers(pipeline, tmp_path, offset, change, cause):
    content = bytearray(save_array(tmp_path / "a.nii", numbers((3, 4, 5))).read_bytes())
    content[offset : offset + len(change)] = change
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(content))
    assert cause in refusal(pipeline, "a.nii.gz")


@pytest.mark.parametrize("gap", [0, 4])
@pytest.mark.parametrize("extension", ["nii", "nii.gz"])
def test_voxels_said_to_start_at_byte_348(pipeline, tmp_path, gap, extension):
    content = bytearray(save_array(tmp_path / "a.nii", numbers((3, 4, 5))).read_bytes())
    content[108:112] = struct.pack("<f", 348)
    del content[348 + gap : 352]
    (tmp_path / f"b.{extension}").write_bytes(gzip.compress(content) if "gz" in extension else content)
    assert_same(result_of(pipeline, f"b.{extension}", "c.nii"), numbers((3, 4, 5)))


@pytest.mark.parametrize("output", [{"type": "uint8"}, {}])
def test_a_mask_of_scaled_values_is_0_and_1(pipeline, tmp_path, output):
    source = scan(tmp_path / "a.nii", numbers((4, 5, 6)) - np.int16(50), scaling=(0.37, 500.006))
    mask = result_of(pipeline, source, "b.nii", {"threshold": 500}, **output)
    np.testing.assert_array_equal(mask, nibabel.load(source).get_fdata() > 500)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize("stops", [-9, 11])
def test_scaling_is_chosen_anew_for_values_that_the_old_cannot_hold(pipeline, tmp_path, dtype, stops):
    source = scan(tmp_path / "a.nii", numbers((4, 5, 6)), scaling=(0.37, -11))
    expected = nibabel.load(source).get_fdata() * 2.0**stops
    result = result_of(pipeline, source, "b.nii", {"exposure": stops}, type=dtype)
    assert nibabel.load(tmp_path / "b.nii").get_data_dtype() == dtype
    assert np.abs(result - expected).max() <= np.ptp(expected) / np.iinfo(dtype).max
