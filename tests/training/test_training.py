"""The training commands, at a tiny size on the CPU."""

import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from support.program import ROOT, contents, load, save
from support.stages import filter_all, filtered, psnr

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from tests.stages.denoise_reference import denoised  # noqa: E402
from training import camera, compression  # noqa: E402

RELEASED = ROOT / "stages/denoise/weights/v1.safetensors"
LAKE = load(ROOT / "examples/lake.png")[:192]


def command(module, *arguments, status=0):
    words = [sys.executable, "-m", f"training.{module}", *map(str, arguments)]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(words, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def as_tensor(picture):
    return torch.tensor(picture, dtype=torch.float64).permute(2, 0, 1)[None]


def as_array(tensor):
    return tensor[0].permute(1, 2, 0).numpy()


def test_a_seed_fixes_the_pictures_and_their_noise(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        command("pictures", tmp_path / name / "scenes", "--count", 1, "--seed", seed)
        command("camera", tmp_path / "a/scenes", tmp_path / name, "--seed", seed)
    a, b, c = (contents(tmp_path / name) for name in "abc")
    assert len(a) == 6 and a == b
    assert all(a[name] != c[name] for name in a)


@pytest.mark.parametrize(("quality", "subsampling"), [(75, 2), (90, 0)])
def test_the_jpeg_model_matches_libjpeg(quality, subsampling):
    noisy = (LAKE + np.random.default_rng(0).normal(0, 6, LAKE.shape)).clip(0, 255).round().astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(noisy).save(file, "JPEG", quality=quality, subsampling=subsampling)
    expected = np.asarray(Image.open(file))
    settings = torch.full((1, 1, 1, 1), quality), torch.tensor(subsampling > 0)
    modelled = as_array(compression.jpeg(as_tensor(noisy / 255).float(), *settings)) * 255
    assert psnr(modelled, expected) > psnr(noisy, expected) + 9


def test_sensor_noise_grows_with_light_and_is_correlated():
    torch.manual_seed(0)
    dim, bright = (camera.sensor_noise(torch.full((40, 3, 64, 64), light), 0.01) for light in (0.2, 0.8))
    assert 1.6 < bright.std() / dim.std() < 2.2  # Photon noise alone would double.
    assert abs(bright.mean()) < 0.02 * bright.std()
    assert (bright * bright.roll(1, 3)).mean() > 0.25 * bright.var()


def test_training_from_nothing_is_seeded_and_the_program_runs_its_weights(tmp_path, pipeline):
    save(tmp_path / "photos/lake.png", np.tile(LAKE, (2, 1, 1)))
    for name in "ab":
        small = ["--steps", 3, "--batch", 1, "--tiles", 4]
        command("train", tmp_path / f"{name}.pt", "--photos", tmp_path / "photos", *small)
        command("export", tmp_path / f"{name}.pt", "--output", tmp_path / f"{name}.safetensors")
    assert (tmp_path / "a.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()
    picture = (LAKE[:48, :64] / 255 + np.random.default_rng(0).normal(0, 0.2, (48, 64, 3))).astype(np.float32)
    expected = as_array(denoised(as_tensor(picture), "fast", tmp_path / "a.safetensors"))
    result = filtered(pipeline, [{"denoise": {"weights": "a.safetensors"}}], picture)
    assert np.abs(result - expected).max() < 0.02 * np.abs(picture - expected).max()


@pytest.mark.skipif(shutil.which("x264") is None, reason="x264 is not installed")
def test_the_network_for_frames_trains_and_the_program_runs_it(tmp_path, pipeline):
    command("train", tmp_path / "f.pt", "--profile", "frames", "--steps", 2, "--batch", 1, "--tiles", 4)
    command("export", RELEASED, tmp_path / "f.pt", "--output", tmp_path / "f.safetensors")
    clip = list(
        (LAKE[:48, :64] / 255 + np.random.default_rng(0).normal(0, 0.1, (3, 48, 64, 3))).astype(np.float32)
    )
    alone, mine, released = (
        np.array(filter_all(pipeline, [{"denoise": values}], clip))
        for values in ({}, {"frames": 1, "weights": "f.safetensors"}, {"frames": 1})
    )
    assert 0 < np.abs(mine - alone).mean() < np.abs(released - alone).mean()


def test_fine_tuning_learns_the_users_noise(tmp_path, pipeline):
    def banded(seed):
        rows = np.random.default_rng(seed).normal(0, 6, (LAKE.shape[0], 1, 1))
        return (LAKE + rows).clip(0, 255).round().astype(np.uint8)

    for seed in range(4):
        save(tmp_path / f"pairs/noisy/{seed}.png", banded(seed))
        save(tmp_path / f"pairs/clean/{seed}.png", LAKE)
    short = ["--steps", 30, "--batch", 2, "--rate", 0.002]
    command("train", tmp_path / "mine.pt", "--pairs", tmp_path / "pairs", "--start-from", RELEASED, *short)
    command("export", tmp_path / "mine.pt", "--output", tmp_path / "mine.safetensors")
    before, after = (
        psnr(filtered(pipeline, [{"denoise": {"weights": weights}}], banded(9)), LAKE)
        for weights in ("v1", "mine.safetensors")
    )
    assert after > before + 2


def test_pairs_that_do_not_fit_are_named(tmp_path):
    save(tmp_path / "noisy/a.png", LAKE)
    assert "a.png has no partner" in command("train", tmp_path / "x.pt", "--pairs", tmp_path, status=1).stderr
    save(tmp_path / "clean/a.png", LAKE[:170])
    assert "differ in size" in command("train", tmp_path / "x.pt", "--pairs", tmp_path, status=1).stderr
