"""What users get from `denoise`. denoise_test.cpp holds its arithmetic to PyTorch's."""

import hashlib
import json
import zlib
from statistics import fmean

import numpy as np
import pytest
from scipy import ndimage

from support.program import DEVICE, ROOT, load, save
from support.real_noise import real_noise_psnr, white_noise_psnr
from support.stages import filter_all, filtered, psnr

RELEASED = ROOT / "stages/denoise/weights/v1.safetensors"
PROFILES = ["fast", "quality"]
LAKE = load(ROOT / "examples/lake.png") / 255


def stage(profile="fast", **values):
    return {"denoise": {"profile": profile, **values}}


def grainy(clean, level=0.03, seed=0):
    """Noise that is correlated, as a camera's is."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=clean.shape), (0.7, 0.7, 0))
    return clean + noise * level / noise.std()


def stored(picture, dtype):
    if np.dtype(dtype).kind == "f":
        return picture.astype(dtype)
    return np.rint(picture.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize(
    ("name", "bars"),
    [("cc15", (37.9, 38.2)), ("polyu", (38.4, 38.7)), ("confocal", (35.0, 35.8)), ("phone", (26, 28))],
)
def test_real_noise(pipeline, data, name, bars):
    for profile, bar in zip(PROFILES, bars, strict=True):
        assert fmean(real_noise_psnr(pipeline, stage(profile), data / "real-noise" / name)) >= bar


@pytest.mark.parametrize(("name", "bars"), [("set12", (29.8, 30.3)), ("kodak", (31.5, 31.9))])
def test_white_noise(pipeline, data, name, bars):
    for profile, bar in zip(PROFILES, bars, strict=True):
        assert fmean(white_noise_psnr(pipeline, stage(profile), data / name, 25)) >= bar


@pytest.mark.parametrize("profile", PROFILES)
def test_clean_photographs_stay(pipeline, data, profile):
    clean = [load(path) for path in sorted((data / "kodak").glob("*.png"))]
    for result, picture in zip(filter_all(pipeline, [stage(profile)], clean), clean, strict=True):
        assert psnr(result, picture) >= 46


@pytest.mark.parametrize("profile", PROFILES)
def test_flat_colours_stay(pipeline, profile):
    colours = [(0, 0, 0), (255, 255, 255), (128, 128, 128), (255, 0, 0), (10, 40, 250), (3, 3, 3)]
    flat = [np.full((side, side, 3), colour, np.uint8) for colour in colours for side in (1, 70)]
    for result, picture in zip(filter_all(pipeline, [stage(profile)], flat), flat, strict=True):
        assert np.abs(result.astype(int) - picture).max() <= 1


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
@pytest.mark.parametrize("channels", [1, 3])
def test_every_depth_gains(pipeline, dtype, channels):
    clean = LAKE[..., :channels]
    noisy = stored(grainy(clean), dtype)
    white = 1 if noisy.dtype.kind == "f" else np.iinfo(dtype).max
    result = filtered(pipeline, ["denoise"], noisy)
    assert result.dtype == noisy.dtype
    assert psnr(result / white, clean, 1) > psnr(noisy / white, clean, 1) + 4


def test_a_dark_photograph_gains_alike_in_16_bits_and_after_other_stages(pipeline):
    noisy = stored(grainy(LAKE**3), "uint8")
    expected = filtered(pipeline, ["denoise"], noisy).astype(int)
    assert (
        np.abs(filtered(pipeline, ["denoise"], noisy.astype(np.uint16) * 257) / 257 - expected).max() <= 0.6
    )
    assert np.abs(filtered(pipeline, ["invert", "invert", "denoise"], noisy) - expected).max() <= 1


@pytest.mark.parametrize(("scale", "offset"), [(1 / 16, 0), (255, 0), (0.02, 0.6), (2000, -1000)])
def test_any_range_gains(pipeline, scale, offset):
    noisy = grainy(LAKE)
    result = filtered(pipeline, ["denoise"], (noisy * scale + offset).astype(np.float32))
    assert psnr((result - offset) / scale, LAKE) > psnr(noisy, LAKE) + 4


def test_any_size(pipeline):
    sizes = [(1, 1), (1, 40), (40, 1), (2, 3), (7, 9), (33, 31), (9, 2100)]
    noisy = [stored(grainy(np.full((*size, 3), 0.5), seed=1), "uint8") for size in sizes]
    for result, picture in zip(filter_all(pipeline, ["denoise"], noisy), noisy, strict=True):
        assert result.shape == picture.shape
        assert psnr(result, 127.5) >= psnr(picture, 127.5) - 1


def test_alpha_stays_and_hidden_colour_does_not_leak(pipeline):
    noisy = stored(grainy(LAKE), "uint8")
    alpha = np.where(np.arange(LAKE.shape[1]) < 200, 255, 0) * np.ones(LAKE.shape[:2], int)
    for name, hidden in (("green", (0, 255, 0)), ("red", (255, 0, 0))):
        colour = np.where(alpha[..., None] > 0, noisy, hidden)
        save(pipeline.folder / f"in/{name}.png", np.dstack([colour, alpha]).astype(np.uint8))
    pipeline("run", pipeline.config(["denoise"]))
    green, red = (load(pipeline.folder / f"out/{name}.png") for name in ("green", "red"))
    assert np.array_equal(green[..., 3], alpha)
    assert np.array_equal(green[:, :200], red[:, :200])
    assert psnr(green[:, :200, :3], LAKE[:, :200] * 255) > psnr(noisy, LAKE * 255) + 4


def test_strength_and_chroma_mix_the_noise_back(pipeline):
    noisy = stored(grainy(LAKE), "float32")
    removed = noisy - filtered(pipeline, ["denoise"], noisy)
    grain = (removed @ [0.2126, 0.7152, 0.0722])[..., None]
    for values, strength, chroma in [
        (0.6, 0.6, 0.6),
        ({"strength": 0.3, "chroma": 1}, 0.3, 1),
        ({"chroma": 0}, 1, 0),
    ]:
        expected = noisy - strength * grain - chroma * (removed - grain)
        np.testing.assert_allclose(filtered(pipeline, [{"denoise": values}], noisy), expected, atol=1e-6)
    assert np.array_equal(filtered(pipeline, [{"denoise": 0}], noisy), noisy)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("is_mostly_dark", [False, True])
def test_few_photons_in_16_bits(pipeline, profile, is_mostly_dark):
    grey = LAKE.mean(2, keepdims=True)
    grey = (grey - grey.min()) / np.ptp(grey)
    photons = 3 * 300**grey if is_mostly_dark else 3 + 897 * grey
    noisy = (np.random.default_rng(0).poisson(photons) * 2 + 100).astype(np.uint16)
    result = filtered(pipeline, [stage(profile)], noisy)
    assert psnr(result, photons * 2 + 100) >= psnr(noisy, photons * 2 + 100) + 8
    assert (result.mean() - 100) / 2 == pytest.approx(photons.mean(), rel=0.005)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("white", [0.01, 1, 30, 1e5])
def test_shadows_and_highlights_of_linear_light_both_gain(pipeline, profile, white):
    scene = (LAKE - LAKE.min()) / np.ptp(LAKE)
    for clean in (300**scene * white / 300, (1 + 299 * scene**2.2) * white / 300):
        noisy = (clean * np.random.default_rng(0).gamma(39, 1 / 39, clean.shape)).astype(np.float32)
        result = filtered(pipeline, [stage(profile)], noisy)
        dark, bright = np.quantile(clean, [1 / 3, 2 / 3])
        for third in (clean <= dark, clean >= bright):
            assert np.linalg.norm((result / clean - 1)[third]) <= 0.7 * np.linalg.norm(
                (noisy / clean - 1)[third]
            )
        assert result.mean() == pytest.approx(clean.mean(), rel=0.005)


def test_lone_fireflies_go_and_lamps_and_lines_stay(pipeline):
    clean = 10 * LAKE**2.2
    clean[20:24, 20:24] = clean[100, 100:160] = 400
    noisy = (clean * np.random.default_rng(0).gamma(100, 1 / 100, clean.shape)).astype(np.float32)
    spots = ([40, 150, 150, 0, 70], [200, 150, 151, 0, 260])
    noisy[spots] = np.array([3e4, 500, 900, 1e20, np.inf])[:, None]
    result = filtered(pipeline, ["denoise"], noisy)
    np.testing.assert_allclose(result[spots], clean[spots], rtol=0.35)
    np.testing.assert_allclose(result[20:24, 20:24], 400, rtol=0.35)
    np.testing.assert_allclose(result[100, 102:158], 400, rtol=0.35)


def test_every_run_gives_the_same_bytes(pipeline):
    save(pipeline.folder / "in/a.png", stored(grainy(LAKE), "uint8"))
    config = pipeline.config(["denoise"], output={"path": "out/{stem}.tif", "type": "float"})
    results = set()
    for threads in (1, 2, 5):
        pipeline("run", config, "--force", "--threads", threads)
        results.add((pipeline.folder / "out/a.tif").read_bytes())
    assert len(results) == 1


@pytest.mark.parametrize("profile", PROFILES)
def test_cuda_and_the_cpu_agree_on_real_noise(pipeline, data, profile):
    if DEVICE == "cpu":
        pytest.skip("PIPELINE_TEST_DEVICE names no CUDA device")
    shots = [str(path) for path in sorted(data.glob("real-noise/*/*_real.png"))]
    for device in ("cpu", DEVICE):
        config = pipeline.config([stage(profile)], input=shots, output=f"{device}/{{stem}}.png")
        pipeline("run", config, "--device", device)
    results = sorted((pipeline.folder / "cpu").glob("*.png"))
    assert len(results) == len(shots)
    for path in results:
        assert np.abs(load(path).astype(int) - load(pipeline.folder / DEVICE / path.name)).max() <= 1


def test_released_weights_never_change():
    assert (
        hashlib.sha256(RELEASED.read_bytes()).hexdigest()
        == "271a6293f6e4845956d8905236b9ca100d6a771bdf725163430bcdfd8fdc9a37"
    )


def rewritten(change):
    """The released file, after change(header, data) and with a checksum that fits."""
    file = RELEASED.read_bytes()
    end = 8 + int.from_bytes(file[:8], "little")
    header, data = json.loads(file[8:end]), bytearray(file[end:])
    change(header, data)
    header.get("__metadata__", {})["crc32"] = str(zlib.crc32(data))
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def with_halves(name, value):
    def change(header, data):
        begin, end = header[name]["data_offsets"]
        data[begin:end] = np.full((end - begin) // 2, value, np.float16).tobytes()

    return rewritten(change)


def test_a_weights_file_is_used_and_counts_for_resume(pipeline):
    noisy = save(pipeline.folder / "in/a.png", stored(grainy(LAKE), "uint8"))
    pipeline("run", pipeline.config([stage(weights="V1")], output="released"))
    config = pipeline.config([stage(weights="mine.safetensors")])
    (pipeline.folder / "mine.safetensors").write_bytes(RELEASED.read_bytes())
    pipeline("run", config)
    assert np.array_equal(load(pipeline.folder / "out/a.png"), load(pipeline.folder / "released/a.png"))
    (pipeline.folder / "mine.safetensors").write_bytes(with_halves("fast.tail.weight", 0))
    pipeline("run", config)
    assert np.array_equal(load(pipeline.folder / "out/a.png"), load(noisy))


HEAD = "fast.head.weight"
BAD_WEIGHTS = {
    "not a safetensors file": lambda: b"PK\x03\x04" + bytes(100),
    "it is not a safetensors": lambda: b"",
    "cut off in its header": lambda: RELEASED.read_bytes()[:200],
    "it is cut off": lambda: RELEASED.read_bytes()[:-2],
    "checksum does not match": lambda: RELEASED.read_bytes()[:-2] + b"\x01\x02",
    "header is damaged": lambda: RELEASED.read_bytes().replace(b'"shape":[', b'"shape":\xff', 1),
    "its header is damaged": lambda: rewritten(lambda header, _: header[HEAD].update(shape="wide")),
    "another program's weights": lambda: rewritten(lambda header, _: header.pop("__metadata__")),
    'format version "2"': lambda: rewritten(lambda header, _: header["__metadata__"].update(version="2")),
    "lacks the layer `fast.head.weight`": lambda: rewritten(lambda header, _: header.pop(HEAD)),
    "holds no `fast` network": lambda: RELEASED.read_bytes().replace(b'"fast.', b'"slow.'),
    "has the shape [16, 32, 3, 3]": lambda: rewritten(
        lambda header, _: header[HEAD].update(shape=[16, 32, 3, 3])
    ),
    "not stored as F16": lambda: rewritten(lambda header, _: header[HEAD].update(dtype="BF16")),
    "do not fit its shape": lambda: rewritten(lambda header, _: header[HEAD].update(data_offsets=[8, 2])),
    "layers, and ours has": lambda: rewritten(lambda header, _: header.update({"fast.more": header[HEAD]})),
    "holds a NaN": lambda: with_halves(HEAD, np.nan),
}


@pytest.mark.parametrize("cause", BAD_WEIGHTS)
def test_bad_weights_are_a_config_error(pipeline, cause):
    save(pipeline.folder / "in/a.png", stored(LAKE, "uint8"))
    (pipeline.folder / "bad.safetensors").write_bytes(BAD_WEIGHTS[cause]())
    result = pipeline("run", pipeline.config([stage(weights="bad.safetensors")]), status=2)
    assert cause in result.stderr and "bad.safetensors" in result.stderr and "config.yaml:" in result.stderr
    assert not (pipeline.folder / "out").exists()


@pytest.mark.parametrize("name", ["v9", "in"])
def test_an_unknown_set_names_the_released_ones(pipeline, name):
    save(pipeline.folder / "in/a.png", stored(LAKE, "uint8"))
    assert "takes a file or v1" in pipeline("run", pipeline.config([stage(weights=name)]), status=2).stderr
