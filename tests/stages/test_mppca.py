"""`mppca` against DIPY's, which works in doubles with LAPACK."""

import nibabel
import numpy as np
import pytest
from scipy import io, ndimage

from support.diffusion import anisotropy, phantom
from support.stages import assert_close, filtered_array, psnr

localpca = pytest.importorskip("dipy.denoise.localpca")


def dipy(scan, patch=5):
    return localpca.mppca(
        scan.astype(float), patch_radius=patch // 2, return_sigma=True, suppress_warning=True
    )


def low_rank(shape, rank=3, noise=5, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(*shape[:3], rank)) @ random.normal(0, 30, (rank, shape[3]))
    return (1000 + signal + random.normal(0, noise, shape)).astype(np.float32)


def share_of_removed(result, expected, scan):
    return np.linalg.norm(result - expected) / np.linalg.norm(scan - expected)


def test_a_real_scan_and_its_noise_map(pipeline, data):
    source = nibabel.load(data / "diffusion/small_64D.nii")
    output = {"path": "out.nii.gz", "type": "float"}
    pipeline(
        "run",
        pipeline.config([{"mppca": {"noise_map": "noise.nii"}}], input=source.get_filename(), output=output),
    )
    result, noise = (nibabel.load(pipeline.folder / name) for name in ("out.nii.gz", "noise.nii"))
    expected, expected_noise = dipy(source.get_fdata())
    share = share_of_removed(result.get_fdata(), expected, source.get_fdata())
    print(f"it differs from DIPY by {share:.4f} of what DIPY removes")
    assert share < 0.03
    np.testing.assert_allclose(noise.get_fdata(), expected_noise, rtol=0.01)
    assert result.header.get_zooms() == source.header.get_zooms()
    for each in (result, noise):
        np.testing.assert_array_equal(each.affine, source.affine)


def test_a_phantom_gains_as_with_dipy_and_its_anisotropy_improves(pipeline):
    clean, noisy, directions = phantom((20, 20, 12), 33)
    result = filtered_array(pipeline, ["mppca"], noisy)
    ours, theirs = (psnr(each, clean, clean.max()) for each in (result, dipy(noisy)[0]))
    tissue = clean[..., 0] > 0
    before, after = (
        np.sqrt(np.mean((anisotropy(each[tissue], directions) - anisotropy(clean[tissue], directions)) ** 2))
        for each in (noisy, result)
    )
    print(f"ours {ours:.2f} dB, DIPY {theirs:.2f}; FA {before:.4f} to {after:.4f}")
    assert ours == pytest.approx(theirs, abs=0.05)
    assert after < 0.8 * before


@pytest.mark.parametrize(
    ("shape", "patch"),
    [
        ((6, 7, 21, 3), 5),
        ((5, 5, 5, 17), 5),
        ((7, 6, 9, 40), 3),
        ((1, 9, 11, 12), 5),
        ((9, 8, 7, 130), "auto"),
    ],
)
def test_any_shape(pipeline, shape, patch):
    scan = low_rank(shape, rank=1 if shape[3] < 5 else 3)
    result = filtered_array(pipeline, [{"mppca": patch}], scan)
    assert share_of_removed(result, dipy(scan, 7 if patch == "auto" else patch)[0], scan) < 0.03


@pytest.mark.parametrize("scale", [1e-20, 1e20, -1])
def test_units_do_not_matter(pipeline, scale):
    scan = low_rank((6, 6, 6, 12))
    result = filtered_array(pipeline, ["mppca"], scan * np.float32(scale)).astype(float) / scale
    assert share_of_removed(result, dipy(scan)[0], scan) < 0.03


def test_data_without_noise_stays(pipeline):
    masked = low_rank((8, 8, 14, 12), noise=0)
    masked[:, :, :7] = 0
    # Its three components have the very same variance.
    waves = np.stack([np.cos(2 * np.pi * axis / 5) for axis in np.indices((5, 5, 5))], -1)
    equal = np.concatenate([waves, np.zeros((5, 5, 5, 9))], -1).astype(np.float32)
    for scan in (masked, equal, np.full((5, 6, 7, 8), 7, np.float32)):
        assert_close(filtered_array(pipeline, ["mppca"], scan), scan, 5e-4)


def test_other_stages_take_each_volume_alone(pipeline):
    scan = low_rank((6, 7, 8, 9))
    denoised = filtered_array(pipeline, ["mppca"], scan)
    for stage in ({"gaussian": 1}, {"nlm": {"noise": 20, "search": 3}}, {"subtract": 7}, "denoise"):
        assert_close(
            filtered_array(pipeline, ["mppca", stage], scan), filtered_array(pipeline, [stage], denoised)
        )
    smooth = ndimage.uniform_filter(scan.astype(float), (3, 1, 1, 1), mode="nearest")
    assert_close(
        filtered_array(pipeline, [{"box": [1, 1, 3]}, {"save": "saved.npy"}, "mppca"], scan),
        dipy(smooth)[0],
        1e-3,
    )
    assert_close(np.load(pipeline.folder / "saved.npy"), smooth)


def test_a_mask_and_a_matlab_file(pipeline):
    scan = low_rank((6, 7, 8, 9))
    mask = np.random.default_rng(0).random(scan.shape[:3]) > 0.5
    io.savemat(pipeline.folder / "in.mat", {"scan": scan})
    io.savemat(pipeline.folder / "mask.mat", {"mask": mask})
    stages = [{"mppca": {"mask": "brain"}}]
    pipeline("run", pipeline.config(stages, input="in.mat", output="out.mat", images={"brain": "mask.mat"}))
    result = io.loadmat(pipeline.folder / "out.mat")["scan"]
    assert np.array_equal(result[~mask], scan[~mask])
    assert share_of_removed(result[mask], dipy(scan)[0][mask], scan[mask]) < 0.03


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((6, 6, 6), "4-D scan"), ((6, 6, 6, 2), "at least 3"), ((6, 6, 6, 3, 3), "four axes")],
)
def test_other_arrays_fail_by_name(pipeline, shape, cause):
    np.save(pipeline.folder / "a.npy", np.ones(shape, np.float32))
    said = pipeline("run", pipeline.config(["mppca"], input="a.npy", output="b.npy"), status=1).stderr
    assert "a.npy" in said and cause in said
