"""Each config in configs/ against a reference that shares no code with it."""

import io
import runpy
import shutil

import nibabel
import numpy as np
import OpenEXR
import PyOpenColorIO as ocio
import pytest
from PIL import Image, ImageCms
from scipy import ndimage
from skimage import metrics

from support.program import ROOT, load
from support.stages import psnr, windows

LAKE = load(ROOT / "examples/lake.png") / 255


@pytest.fixture
def run(pipeline):
    """Runs a config in a copy of the project's folders, and returns where it wrote."""
    for folder in ["configs", "examples"]:
        shutil.copytree(ROOT / folder, pipeline.folder / folder)

    def run_config(name, *flags):
        pipeline("run", f"configs/{name}.yaml", *flags)
        return pipeline.folder / "out"

    return run_config


def assert_rounded(path, expected, slack=0.01):
    assert np.abs(load(path) - 255 * expected.clip(0, 1)).max() <= 0.5 + slack


NOISY = load(ROOT / "examples/noisy/lake.0001.png")


def gain_of(path):
    return psnr(load(path), 255 * LAKE) - psnr(NOISY, 255 * LAKE)


def test_denoise(run):
    def result(*flags):
        return run("denoise", *flags) / "denoised/lake.0001.png"

    fast = gain_of(result())
    assert 7 < fast < gain_of(result("--set", "profile=quality"))
    assert 0 < gain_of(result("--set", "chroma=0")) < fast
    assert np.array_equal(load(result("--set", "strength=0", "--set", "weights=v1")), NOISY)


def frames_of(pipeline, video):
    pipeline("run", pipeline.config(input=str(video), output="frames/{frame}.png"))
    return np.array([load(path) for path in sorted((pipeline.folder / "frames").glob("*.png"))]) / 255


def test_video_blur(run, pipeline):
    expected = ndimage.gaussian_filter(
        frames_of(pipeline, ROOT / "examples/lake.mp4"), (0, 2, 2, 0), mode="nearest"
    )
    assert (
        metrics.peak_signal_noise_ratio(
            expected, frames_of(pipeline, run("video-blur") / "video-blurred/lake.mp4")
        )
        > 36
    )


def test_video_denoise(run, pipeline):
    clean = LAKE.reshape(100, 2, 160, 2, 3).mean((1, 3))
    noisy = frames_of(pipeline, ROOT / "examples/lake.mp4")[0]
    result = frames_of(pipeline, run("video-denoise") / "video-denoised/lake.mp4")[0]
    assert (
        metrics.peak_signal_noise_ratio(clean, result) > metrics.peak_signal_noise_ratio(clean, noisy) + 1.5
    )


def test_footage(run, pipeline):
    def score(*flags):
        result = frames_of(pipeline, run("footage", *flags) / "footage/lake.mp4")[0]
        return metrics.peak_signal_noise_ratio(LAKE.reshape(100, 2, 160, 2, 3).mean((1, 3)), result)

    assert score("--set", "strength=0") + 1.5 < score("--set", "frames=0") < score()


def test_blur(run):
    assert_rounded(
        run("blur") / "blurred/lake.png",
        ndimage.gaussian_filter(LAKE, 8, radius=8, axes=(0, 1), mode="constant"),
    )


def test_box_frames(run):
    out = run("box-frames") / "box-frames"
    for frame in [1, 2, 3]:
        seen = windows(load(ROOT / f"examples/frames/{frame}.bmp"), 5, 5, "shrink", before=(0, 0))
        np.testing.assert_array_equal(
            load(out / f"{frame}.bmp"), np.nansum(seen, (3, 4)) // (~np.isnan(seen)).sum((3, 4))
        )


def test_sharpen(run):
    detail = LAKE - ndimage.gaussian_filter(LAKE, (1.2, 1.2, 0), mode="nearest")
    assert_rounded(run("sharpen") / "sharpened/lake.png", LAKE + 0.8 * detail)
    assert_rounded(run("sharpen", "--set", "amount=2") / "sharpened/lake.png", LAKE + 2 * detail)


def test_edges(run):
    smooth = ndimage.gaussian_filter(LAKE @ [0.2126, 0.7152, 0.0722], 0.8, mode="nearest")
    length = np.hypot(*(ndimage.sobel(smooth, axis, mode="nearest") for axis in (0, 1)))
    assert_rounded(run("edges") / "edges/lake.png", 1 - 2 * length)


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]])
def test_grade(run, flags):
    linear = np.where(LAKE < 0.04045, LAKE / 12.92, ((LAKE + 0.055) / 1.055) ** 2.4) * 2**0.4
    linear = linear @ np.array([[1.16, -0.14, -0.02], [-0.04, 1.06, -0.02], [-0.04, -0.14, 1.18]]).T
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)
    # On a lattice cut into simplices along its diagonal, a value is the mean over the cell's corners that a
    # uniform shift of all three coordinates rounds down to.
    lattice = np.loadtxt(ROOT / "examples/looks/warm.cube", skiprows=2).reshape(9, 9, 9, 3)
    position = ((encoded - 0.02) / 0.96).clip(0, 1) * 8
    corners = (np.floor(position + shift).astype(int) for shift in (np.arange(256) + 0.5) / 256)
    expected = sum(lattice[at[..., 2], at[..., 1], at[..., 0]] for at in corners) / 256
    assert_rounded(run("grade", *flags) / "graded/lake.png", expected, slack=0.15)


def test_proxies(run):
    out = run("proxies") / "proxies"
    picture = LAKE.astype(np.float32)
    for name in ["half", "quarter", "eighth"]:
        padded = np.pad(picture, ((8, 8), (8, 8), (0, 0)), "edge")
        size = (padded.shape[1] // 2, padded.shape[0] // 2)
        picture = np.dstack(
            [Image.fromarray(padded[..., c]).resize(size, Image.Resampling.LANCZOS) for c in range(3)]
        )[4:-4, 4:-4]
        assert_rounded(out / name / "lake.png", picture)


def test_dailies(run, pipeline):
    run("dailies", "-o", "review/{stem}.png")
    out = pipeline.folder / "review"
    config = ocio.Config.CreateFromFile(str(ROOT / "examples/looks/aces.ocio"))
    view = config.getProcessor("ACEScg", "sRGB", "ACES 1.0", ocio.TRANSFORM_DIR_FORWARD)
    video = frames_of(pipeline, out / "review.mp4")
    assert len(video) == 2
    for frame, shown in enumerate(video, 1001):
        render = OpenEXR.File(str(ROOT / f"examples/render/lake.{frame}.exr"))
        expected = render.channels()["RGBA"].pixels[..., :3].astype(np.float32)
        view.getDefaultCPUProcessor().applyRGB(expected)
        picture = load(out / f"lake.{frame}.png")
        is_drawn_on = np.abs(picture - 255 * expected.clip(0, 1)).max(2) > 0.6
        assert is_drawn_on[:28, -28:].sum() > 100 and is_drawn_on[-18:, :40].sum() > 50
        is_drawn_on[:28, -28:] = is_drawn_on[-18:, :40] = False
        assert not is_drawn_on.any()
        assert psnr(picture, 255 * shown) > 28


def test_calibration(run):
    light = runpy.run_path(ROOT / "examples/generate.py")["calibration_light"]()
    np.testing.assert_allclose(load(run("calibration") / "calibrated/lake.tif"), light, atol=5e-5)


def test_web(run):
    photo = Image.open(ROOT / "examples/photos/lake.jpg")
    assert photo.getexif().get_ifd(0x8825)
    expected = ImageCms.profileToProfile(
        photo, io.BytesIO(photo.info["icc_profile"]), ImageCms.createProfile("sRGB")
    )
    result = Image.open(run("web", "--set", "quality=100") / "web/lake.jpg")
    assert (
        not result.getexif()
        and ImageCms.getProfileDescription(io.BytesIO(result.info["icc_profile"])).strip() == "sRGB"
    )
    error = np.abs(np.array(result, int) - expected)
    assert error[:170].mean() < 1 and error[170:, -30:].max() > 100
    assert Image.open(run("web", "--set", "size=80") / "web/lake.jpg").size == (80, 50)


def test_denoise_best(run):
    fast, quality = (
        gain_of(run("denoise-best", *flags) / "denoised-best/lake.0001.png")
        for flags in (["--set", "profile=fast"], [])
    )
    assert 5 < fast < quality


@pytest.mark.parametrize("name", ["mri-nlm", "mri-nlml"])
def test_mri(run, name):
    clean = runpy.run_path(ROOT / "examples/generate.py")["head"]()
    noisy = nibabel.load(ROOT / "examples/mri/phantom.nii.gz")
    out = run(name) / name
    result = nibabel.load(out / "phantom.nii.gz")
    np.testing.assert_array_equal(result.affine, noisy.affine)
    assert psnr(result.get_fdata(), clean) > psnr(noisy.get_fdata(), clean) + 4
    if name == "mri-nlml":
        np.testing.assert_allclose(nibabel.load(out / "noise/phantom.nii.gz").get_fdata(), 40, rtol=0.15)


def test_a_path_from_set_starts_in_the_working_folder(run, pipeline):
    run("mri-nlml", "-o", "clean", "--set", "maps=noise")
    assert (pipeline.folder / "noise/phantom.nii.gz").exists()


def test_mean_matrix(run):
    matrix = np.loadtxt(ROOT / "examples/matrix.txt", int)
    assert matrix.shape == (16, 16)
    sums = np.lib.stride_tricks.sliding_window_view(matrix, (3, 3)).sum((2, 3))
    np.testing.assert_array_equal(np.loadtxt(run("mean-matrix") / "mean-matrix.txt", int), np.trunc(sums / 9))
