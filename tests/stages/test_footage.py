"""What users get from `denoise` with `frames`. denoise_test.cpp holds its arithmetic to PyTorch's."""

import hashlib
import os

import numpy as np
import pytest
from scipy import ndimage

from support.program import ROOT, contents, load, save
from support.stages import filter_all, psnr
from support.video import ffmpeg, needs_ffmpeg, write_y4m

WEIGHTS = ROOT / "stages/denoise/weights"
LAKE = load(ROOT / "examples/lake.png")


def noisy(clip, level=20):
    frames = [frame + np.random.default_rng(i).normal(0, level, frame.shape) for i, frame in enumerate(clip)]
    return [np.rint(frame).clip(0, 255).astype(np.uint8) for frame in frames]


def denoised(pipeline, clip, frames, profile="fast"):
    return np.array(filter_all(pipeline, [{"denoise": {"frames": frames, "profile": profile}}], clip))


def scores(results, clean):
    return np.array([psnr(result, frame) for result, frame in zip(results, clean, strict=True)])


def gains(pipeline, clean, clip=None, frames=2):
    """Of each frame, over what it gives alone."""
    clip = noisy(clean) if clip is None else clip
    return scores(denoised(pipeline, clip, frames), clean) - scores(denoised(pipeline, clip, 0), clean)


def pan(count, step=3, picture=LAKE):
    return [picture[40 + i : 136 + i, 60 + step * i : 188 + step * i] for i in range(count)]


def real_clip(data, name):
    return [load(path)[..., :3] for path in sorted((data / "clips" / name).glob("*.png"))]


@pytest.mark.parametrize(
    ("name", "profile", "bar"),
    [
        ("table-tennis", "fast", 30.0),
        ("table-tennis", "quality", 30.5),
        ("tennis", "fast", 33.4),
        ("tennis", "quality", 34.0),
    ],
)
def test_real_motion(pipeline, data, name, profile, bar):
    clean = real_clip(data, name)
    alone, together = (scores(denoised(pipeline, noisy(clean), frames, profile), clean) for frames in (0, 2))
    print(f"{name}, {profile}: {alone.mean():.2f} dB alone, {together.mean():.2f} dB with frames 2")
    assert together.mean() >= bar
    assert (together - alone).min() >= -0.1


def test_each_further_neighbour_gains(pipeline):
    one, two = (gains(pipeline, pan(6), frames=frames) for frames in (1, 2))
    assert one.min() > 0.3
    assert two.mean() > one.mean() + 0.2


def test_cuts_flashes_and_things_that_pass_leave_no_ghost(pipeline):
    clean = [frame.copy() for frame in pan(3) + pan(1, picture=255 - LAKE[::-1]) + pan(7)]
    clean[6] = np.minimum(clean[6] * 1.8 + 30, 255).astype(np.uint8)
    clean[8][20:70, 30:80] = (250, 240, 40)
    clean[10][:] = 16
    assert gains(pipeline, clean).min() >= -0.1


def test_a_clip_of_unrelated_frames_loses_nothing(pipeline, data):
    clean = [load(path)[100:228, 100:292] for path in sorted((data / "kodak").glob("*.png"))]
    assert gains(pipeline, clean).min() >= -0.1


def flicker_share(pipeline, scene, profile):
    clip = noisy([scene] * 16)
    alone, together = (denoised(pipeline, clip, frames, profile) for frames in (0, 2))
    share = together.std(0).mean() / alone.std(0).mean()
    print(f"flicker, {profile}: {share:.2f} of that with frames 0")
    assert psnr(together, scene) > psnr(alone, scene)
    return share


@pytest.mark.parametrize("profile", ["fast", "quality"])
@pytest.mark.parametrize("name", ["table-tennis", "tennis"])
def test_a_still_scene_flickers_half_as_much(pipeline, data, name, profile):
    assert flicker_share(pipeline, real_clip(data, name)[0][:200, :256], profile) <= 0.5


@pytest.mark.parametrize(("profile", "share"), [("fast", 0.5), ("quality", 0.55)])
def test_a_smooth_drawing_flickers_less(pipeline, profile, share):
    assert flicker_share(pipeline, LAKE[40:168, 60:220], profile) <= share


@needs_ffmpeg
@pytest.mark.parametrize("name", ["table-tennis", "tennis"])
def test_camera_noise_through_h264_gains(pipeline, data, name):
    clean = np.array(real_clip(data, name)[:10])
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=clean.shape), (0, 0.6, 0.6, 0.5))
    shot = np.rint(clean + grain / grain.std() * np.sqrt(30 + 0.6 * clean)).clip(0, 255).astype(np.uint8)
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    path, size = pipeline.folder / "shot.mp4", f"{clean.shape[2]}x{clean.shape[1]}"
    ffmpeg(
        *raw,
        "-s",
        size,
        "-i",
        "-",
        "-c:v",
        "libx264",
        "-crf",
        23,
        "-pix_fmt",
        "yuv420p",
        path,
        stdin=shot.tobytes(),
    )
    gain = gains(pipeline, clean, np.frombuffer(ffmpeg("-i", path, *raw, "-"), np.uint8).reshape(clean.shape))
    print(f"{name} through H.264: frames 2 gains {gain.mean():.2f} dB")
    assert gain.mean() >= 0.5


@pytest.mark.parametrize(("dtype", "white", "channels"), [("uint16", 4095, 1), ("float32", 40, 3)])
def test_dim_and_bright_clips_gain(pipeline, dtype, white, channels):
    clean = [frame[..., :channels] * (white / 255) for frame in pan(5)]
    clip = [(frame[..., :channels] * (white / 255)).astype(dtype) for frame in noisy(pan(5))]
    assert gains(pipeline, clean, clip).min() > 0.3


def test_a_lone_frame_is_denoised_alone(pipeline):
    assert np.array_equal(denoised(pipeline, noisy(pan(1)), 2), denoised(pipeline, noisy(pan(1)), 0))


def test_parts_shards_and_a_resumed_run_give_the_bytes_of_one(pipeline):
    for number, frame in enumerate(noisy(pan(7)), 1):
        save(pipeline.folder / f"in/a.{number:04}.png", frame)
    config = pipeline.config([{"denoise": {"frames": 2}}])
    pipeline("run", config)
    for shard in ("1/2", "0/2"):
        pipeline("run", config, "-o", "shards", "--shard", shard)
    pipeline("run", config, "-o", "resumed", "--frames", "3-4")
    pipeline("run", config, "-o", "resumed")
    whole = contents(pipeline.folder / "out")
    assert len(whole) == 7
    assert contents(pipeline.folder / "shards") == contents(pipeline.folder / "resumed") == whole


def test_a_video_gives_the_pixels_of_its_frames(pipeline):
    video, stages = str(ROOT / "examples/lake.mp4"), [{"denoise": {"frames": 1}}]
    output = {"path": "frames/{frame}.tif", "type": "float"}
    pipeline("run", pipeline.config(input=video, output=output))
    pipeline("run", pipeline.config(stages, input=video, output="direct/{frame}.png"))
    pipeline(
        "run", pipeline.config(stages, input="frames", output={"path": "out/{frame}.png", "type": "uint8"})
    )
    direct = sorted((pipeline.folder / "direct").glob("*.png"))
    assert len(direct) == 6
    for path in direct:
        assert psnr(load(path) + 1e-3, load(pipeline.folder / "out" / path.name)) > 50


@needs_ffmpeg
def test_memory_is_flat_over_ten_times_the_length(pipeline):
    def peak(frames):
        write_y4m(pipeline.folder / "small.y4m", frames)
        ffmpeg("-i", pipeline.folder / "small.y4m", "-s", "96x64", pipeline.folder / "in.y4m")
        config = pipeline.config([{"denoise": {"frames": 2}}], input="in.y4m", output="out/{frame}.bmp")
        with pipeline.start("run", config, "--force", "--quiet", "--threads", 2) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    if os.environ.get("PIPELINE_PRESET") == "sanitize":
        pytest.skip("the sanitizer holds on to freed memory")
    short, long = peak(40), peak(400)
    print(f"peak memory: {short / 1e6:.0f} MB for 40 frames, {long / 1e6:.0f} MB for 400")
    assert long - short < 360 * 96 * 64 * 3 * 2  # Half of what keeping each frame as floats would take.


def test_released_weights_never_change():
    assert (
        hashlib.sha256((WEIGHTS / "v1-frames.safetensors").read_bytes()).hexdigest()
        == "8f7aab56b57a2f2a7eac43ff3f559114cfb7307c9f20d9b0d713c44ebdbb2d26"
    )


def test_a_weights_file_without_the_second_network_gets_the_released_one(pipeline):
    stage = {"denoise": {"frames": 1, "weights": str(WEIGHTS / "v1.safetensors")}}
    assert np.array_equal(filter_all(pipeline, [stage], noisy(pan(2))), denoised(pipeline, noisy(pan(2)), 1))
