"""What `noise: auto` measures, and what `nlm` and `bm3d` make of it."""

import numpy as np
import pytest
from scipy import ndimage

from support.program import ROOT, contents, load
from support.stages import filter_all, filtered, filtered_array, psnr

FAST_BM3D = {"bm3d": {"profile": "fast"}}
BOTH = pytest.mark.parametrize("stage", ["nlm", FAST_BM3D], ids=["nlm", "bm3d"])


def slope(channels=1):
    """From 0 on the left to 1 on the right, with a step across it."""
    y, x = np.mgrid[:256, :320]
    return np.repeat((x / 319 * np.where(y < 128, 1, 0.7))[..., None], channels, 2)


def lake():
    return load(ROOT / "examples/lake.png") / 255


def stretched(picture):
    return (picture - picture.min()) / np.ptp(picture)


def smeared_noise(shape, blur, seed=0):
    """Of deviation 1."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), (blur, blur, 0))
    return noise / noise.std()


def measured(pipeline, pictures):
    stages = [{"nlm": {"search": 1}}]
    filter_all(pipeline, stages, [picture.astype(np.float32) for picture in pictures])
    files = pipeline.report("config.yaml", "--force")["files"]
    return [file["measured"][0] for file in sorted(files, key=lambda file: file["input"])]


def deviation_at(found, value):
    above_black = (value - found["black"]) / (found["brightness"] - found["black"])
    return found["noise"] * above_black ** (found["exponent"] / 2)


def test_white_noise_is_reported_as_such(pipeline):
    deviations = [0.002, 0.02, 0.2]
    pictures = [2 + slope(3) + each * smeared_noise((256, 320, 3), 0) for each in deviations]
    for deviation, found in zip(deviations, measured(pipeline, pictures), strict=True):
        assert found["noise"] == found["luma"] == found["chroma"] == pytest.approx(deviation, rel=0.03)
        assert found["correlation"] == found["exponent"] == 0


@pytest.mark.parametrize("channels", [1, 3])
def test_the_level_and_correlation_of_smeared_noise_are_reported(pipeline, channels):
    noises = [0.04 * smeared_noise((256, 320, channels), blur) for blur in (0.5, 0.7, 1)]
    for noise, found in zip(noises, measured(pipeline, [slope() + each for each in noises]), strict=True):
        assert found["noise"] == pytest.approx(0.04, rel=0.2)
        assert found["correlation"] == pytest.approx(np.mean(noise[1:] * noise[:-1]) / 0.04**2, abs=0.1)


def test_luma_and_chroma_are_told_apart(pipeline):
    opponent = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
    levels = [(0.06, 0.004), (0.01, 0.05)]
    pictures = [
        slope() + smeared_noise((256, 320, 3), 0) * [luma, chroma, chroma] @ opponent
        for luma, chroma in levels
    ]
    for level, found in zip(levels, measured(pipeline, pictures), strict=True):
        assert (found["luma"], found["chroma"]) == pytest.approx(level, rel=0.06)


def test_grey_speckle_under_white_noise_is_not_taken_for_noise(pipeline):
    speckle = 0.05 * smeared_noise((256, 320, 1), 0, seed=1)
    [found] = measured(pipeline, [slope() + speckle + 0.03 * smeared_noise((256, 320, 3), 0)])
    assert found["noise"] == pytest.approx(0.03, rel=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_the_reported_curve_gives_the_noise_at_each_brightness(pipeline, seed):
    random = np.random.default_rng(seed)
    exponent, scale = random.uniform(0.7, 1.9), 10 ** random.uniform(-4, 4)
    black = scale * random.uniform(-1, 1)
    light = 0.01 * 100 ** slope(1 + seed % 2 * 2)
    picture = black + scale * (light + 0.03 * light ** (exponent / 2) * random.normal(size=light.shape))
    [found] = measured(pipeline, [picture])
    assert found["exponent"] == pytest.approx(exponent, abs=0.15)
    for level in [0.02, 0.1, 0.8]:
        deviation = deviation_at(found, black + scale * level)
        assert deviation == pytest.approx(scale * 0.03 * level ** (exponent / 2), rel=0.1)


def test_noise_that_falls_with_brightness_is_followed(pipeline):
    clean = 0.1 + slope(3)
    picture = clean + 0.01 / np.sqrt(clean) * smeared_noise(clean.shape, 0)
    [found] = measured(pipeline, [picture])
    for level in [0.15, 0.4, 1]:
        assert deviation_at(found, level) == pytest.approx(0.01 / np.sqrt(level), rel=0.1)


def test_verbose_shows_what_was_measured(pipeline):
    filtered(pipeline, ["bm3d"], (slope() + 0.04 * smeared_noise((256, 320, 1), 1)).astype(np.float32))
    result = pipeline("run", "config.yaml", "--force", "-v")
    assert "correlation" in result.stdout + result.stderr


def test_a_volume_reports_one_level(pipeline):
    filtered_array(pipeline, [{"nlm": {"search": 3}}], np.random.default_rng(0).normal(100, 5, (30, 40, 40)))
    [found] = pipeline.report("config.yaml", "--force")["files"][0]["measured"]
    assert found == {"stage": "nlm", "noise": pytest.approx(5, rel=0.05)}


@pytest.mark.parametrize("name", ["nlm", "bm3d"])
def test_white_noise_is_filtered_as_if_its_level_were_given(pipeline, name):
    picture = (lake() + 0.05 * smeared_noise(lake().shape, 0)).astype(np.float32)
    [found] = measured(pipeline, [picture])
    given, auto = (filtered(pipeline, [{name: noise}], picture) for noise in [found["noise"], "auto"])
    np.testing.assert_array_equal(auto, given)


@BOTH
def test_photon_noise_goes_and_the_mean_stays(pipeline, stage):
    lights = [3 + 897 * slope(), 3 * 300 ** slope(), 3 + 897 * stretched(lake())]
    frames = [(2 * np.random.default_rng(0).poisson(light) + 100).astype(np.uint16) for light in lights]
    for light, frame, result in zip(lights, frames, filter_all(pipeline, [stage], frames), strict=True):
        gain = psnr(result, 2 * light + 100) - psnr(frame, 2 * light + 100)
        print(f"photons: {gain:.1f} dB")
        assert gain > (6 if stage == "nlm" else 8)
        assert result.mean() - 100 == pytest.approx(frame.mean() - 100, rel=0.005)


def test_a_few_photons_keep_their_mean(pipeline):
    light = 0.2 * 100 ** slope()
    frame = np.random.default_rng(0).poisson(light).astype(np.float32) * 3
    result = filtered(pipeline, [FAST_BM3D], frame)
    for part in [light < 1, light > 5]:
        assert result[part].mean() == pytest.approx(frame[part].mean(), rel=0.05)
        assert psnr(result[part], 3 * light[part]) > psnr(frame[part], 3 * light[part]) + 10


def check_linear_light(pipeline, stage, scenes):
    """Each scene spans 300 to 1, and has gamma-distributed noise of 16%."""
    noisy = [
        (each * np.random.default_rng(0).gamma(39, 1 / 39, each.shape)).astype(np.float32) for each in scenes
    ]
    for clean, before, after in zip(scenes, noisy, filter_all(pipeline, [stage], noisy), strict=True):
        low, high = np.quantile(clean, [1 / 3, 2 / 3])
        for third in [clean <= low, clean >= high]:
            left = np.linalg.norm((after / clean - 1)[third]) / np.linalg.norm((before / clean - 1)[third])
            print(f"linear light: {1 - left:.0%} of the error gone")
            assert left < 0.7
        assert after.mean() == pytest.approx(before.mean(), rel=0.01)


@BOTH
def test_shadows_and_highlights_of_linear_light_both_improve(pipeline, stage):
    shades = stretched(lake())
    scenes = [300 ** slope() / 300, 0.1 + 29.9 * slope(3), 0.1 * 300**shades, (1 + 299 * shades**2.2) / 300]
    check_linear_light(pipeline, stage, scenes)


def test_shadows_and_highlights_of_photographs_both_improve(pipeline, data):
    shades = [load(data / f"kodak/kodim{number}.png")[:384, :512] / 255 for number in ["03", "15", "23"]]
    check_linear_light(pipeline, "bm3d", [0.1 * 300**each for each in shades])


@pytest.mark.parametrize("frames", [0, 1])
def test_nlm_removes_smeared_photon_noise_from_frames(pipeline, frames):
    clean = 0.02 + lake() ** 2
    noisy = [
        (clean + 0.08 * np.sqrt(clean) * smeared_noise(clean.shape, 0.7, seed)).astype(np.float32)
        for seed in range(3)
    ]
    result = filter_all(pipeline, [{"nlm": {"frames": frames}}], noisy)[1]
    assert psnr(result, clean, 1) > psnr(noisy[1], clean, 1) + 5


@BOTH
def test_depth_and_scale_do_not_change_the_result(pipeline, stage):
    clean = 0.1 + 0.6 * lake()
    picture = np.rint(255 * clean * (1 + 0.1 * smeared_noise(clean.shape, 0.7))).clip(1, 254).astype(np.uint8)
    scales = [1, 1e6, 1e-6]
    inputs = [picture, *(picture * np.float32(scale / 255) for scale in scales)]
    eight, *others = filter_all(pipeline, [stage], inputs, type="float")
    assert psnr(eight, clean, 1) > psnr(picture / 255, clean, 1) + 4
    for other, scale in zip(others, scales, strict=True):
        assert np.sqrt(np.mean((other / scale - eight) ** 2)) < 3e-4


@BOTH
def test_each_run_gives_the_same_bytes(pipeline, stage):
    filtered(pipeline, [stage], (lake() * (1 + 0.1 * smeared_noise(lake().shape, 0.7))).astype(np.float32))
    first = contents(pipeline.folder / "out")["0.tif"]
    for threads in [1, 2, 4]:
        pipeline("run", "config.yaml", "--force", "--threads", threads)
        assert contents(pipeline.folder / "out")["0.tif"] == first


@BOTH
def test_a_clean_border_or_a_lost_pixel_does_not_hide_the_noise(pipeline, stage):
    clean = 0.2 + 0.6 * slope(3)
    noisy = clean + 0.04 * smeared_noise(clean.shape, 0.7)
    barred, captioned, damaged = (noisy.astype(np.float32) for _ in range(3))
    barred[:100] = 0.06
    captioned[:40] = clean[:40] + 0.001 * smeared_noise(clean.shape, 0)[:40]
    damaged[20, 30], damaged[30, 200] = np.nan, np.inf
    for result in filter_all(pipeline, [stage], [barred, captioned, damaged]):
        assert psnr(result[140:], clean[140:], 1) > psnr(noisy, clean, 1) + 6


@BOTH
def test_drawings_and_flat_or_tiny_pictures_stay_as_they_are(pipeline, stage):
    y, x = np.mgrid[-80:80, -80:80]
    pictures = [
        np.where(np.hypot(x, y) < 50, 200, 40).astype(np.uint8)[..., None],
        np.full((90, 70, 3), 77, np.uint8),
        np.full((1, 1, 3), 77, np.uint8),
        np.rint(255 * slope()).astype(np.uint8),
    ]
    for picture, result in zip(pictures, filter_all(pipeline, [stage], pictures), strict=True):
        np.testing.assert_allclose(result, picture, atol=1)


@pytest.mark.parametrize("stage", ["nlm", "bm3d"])
def test_clean_photographs_stay_nearly_as_they_are(pipeline, data, stage):
    clean = [load(path) for path in sorted((data / "kodak").glob("*.png"))]
    least = min(psnr(*pair) for pair in zip(filter_all(pipeline, [stage], clean), clean, strict=True))
    print(f"{stage}: at least {least:.1f} dB")
    assert least >= 46


def test_clean_photographs_that_were_scaled_down_are_mostly_left_alone(pipeline, data):
    clean = [load(path) for path in sorted((data / "training").glob("*-lossless.png"))]
    scores = [psnr(*pair) for pair in zip(filter_all(pipeline, [FAST_BM3D], clean), clean, strict=True)]
    print(f"scaled down: median {np.median(scores):.1f} dB, least {min(scores):.1f}")
    assert np.quantile(scores, 0.25) >= 45


@pytest.mark.parametrize(
    ("stage", "folder", "least"),
    [
        ("bm3d", "cc15", 37.3),
        ("bm3d", "polyu", 38.3),
        ("bm3d", "confocal", 35),
        ("bm3d", "phone", 25.5),
        ("nlm", "cc15", 36.5),
        ("nlm", "polyu", 37.5),
        ("nlm", "confocal", 34.5),
        ("nlm", "phone", 25),
    ],
)
def test_quality_on_real_noise(pipeline, data, stage, folder, least):
    shots = sorted((data / "real-noise" / folder).glob("*_real.*"))
    results = filter_all(pipeline, [stage], [np.atleast_3d(load(path)) for path in shots])
    means = [np.atleast_3d(load(path.with_name(path.name.replace("_real", "_mean")))) for path in shots]
    score = np.mean([psnr(*pair) for pair in zip(results, means, strict=True)])
    print(f"{stage} on {folder}: {score:.2f} dB")
    assert score >= least
