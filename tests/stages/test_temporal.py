"""Stages that read neighbouring frames, on frame sequences."""

import numpy as np
import pytest

from support.program import contents, load, noise, save, save_all
from support.stages import assert_close, filter_all, random_floats, windows

FRAMES = [random_floats(14, 17, 3, seed=seed) for seed in range(6)]


def over_time(function, frames, reach):
    return [function(frames[max(index - reach, 0) : index + reach + 1], 0) for index in range(len(frames))]


@pytest.mark.parametrize(("name", "function"), [("temporal_mean", np.mean), ("temporal_median", np.median)])
def test_agrees_with_numpy(pipeline, name, function):
    assert_close(
        np.array(filter_all(pipeline, [{name: 2}], FRAMES)), np.array(over_time(function, FRAMES, 2))
    )


def test_earlier_stages_apply_to_the_neighbours_too(pipeline):
    results = filter_all(
        pipeline, [{"gamma": 0.5}, {"temporal_median": 1}, "flip", {"temporal_mean": 1}], FRAMES
    )
    medians = np.array(over_time(np.median, np.square(FRAMES), 1))[:, :, ::-1]
    assert_close(np.array(results), np.array(over_time(np.mean, medians, 1)))


def test_nlm_searches_the_frames_on_each_side(pipeline):
    result = filter_all(pipeline, [{"nlm": {"noise": 0.25, "patch": 3, "search": 5, "frames": 1}}], FRAMES)[2]
    patches = np.array(
        [
            np.lib.stride_tricks.sliding_window_view(windows(frame, 7, 7, "clamp"), (3, 3), (3, 4))
            for frame in FRAMES[1:4]
        ]
    )
    distances = ((patches - patches[1, :, :, :, 2, 2, None, None]) ** 2).mean((3, 6, 7))[:, :, :, None]
    weights = np.exp(-np.maximum(distances - 2 * 0.25**2, 0) / (1.2 * 1.3 * 0.25 / 27**0.25) ** 2)
    assert_close(result, (weights * patches[..., 1, 1]).sum((0, 4, 5)) / weights.sum((0, 4, 5)), 1e-4)


def test_two_frames_each_way_gain_a_decibel_on_a_film(pipeline, data):
    source = {"path": str(data / "video/bigbuckbunny.mp4"), "frames": "40,90"}
    pipeline("run", pipeline.config(input=source, output="clean/{frame}.png"))
    scores = []
    for frames in [0, 2]:
        stages = [{"add_noise": "25/255"}, "clamp", {"nlm": {"noise": "25/255", "frames": frames}}]
        pipeline("run", pipeline.config(stages, input=source, output="out/{frame}.png"))
        errors = [
            load(pipeline.folder / f"out/{n}.png") - load(pipeline.folder / f"clean/{n}.png").astype(float)
            for n in [40, 90]
        ]
        scores.append(10 * np.log10(255**2 / np.mean(np.square(errors))))
    print(f"frames 0: {scores[0]:.2f} dB, frames 2: {scores[1]:.2f} dB")
    assert scores[1] >= scores[0] + 1


@pytest.mark.parametrize("fault", ["missing", "bad", "another size"])
def test_an_unusable_frame_is_left_out_of_its_neighbours(pipeline, tmp_path, fault):
    save_all(tmp_path / "in", "a1.png", "a2.png", "b3.png")
    if fault == "bad":
        (tmp_path / "in/a3.png").write_bytes(b"text")
    if fault == "another size":
        save(tmp_path / "in/a3.png", noise(5, (4, 4, 3)))
    errors = pipeline("run", pipeline.config([{"temporal_mean": 1}]), status=int(fault == "bad")).stderr
    assert np.abs(load(tmp_path / "out/a2.png") - np.mean([noise(0), noise(1)], 0)).max() <= 0.5
    assert ("filtered without its neighbour" in errors) == (fault != "missing")


def test_parts_and_reruns_give_the_bytes_of_one_run(pipeline, tmp_path):
    save_all(tmp_path / "in", *(f"shot_{number}_v2.png" for number in range(1, 9)))
    config = pipeline.config([{"add_noise": 0.1}, {"temporal_mean": 2}], input="in/shot_#_v2.png")
    for frames in ["1-3", "4", "5-8"]:
        pipeline("run", config, "--frames", frames)
    assert pipeline.report(config)["counts"]["done"] == 0
    save(tmp_path / "in/shot_8_v2.png", noise(20))
    assert pipeline.report(config)["counts"]["done"] == 3
    pipeline("run", config, "-o", "whole")
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_frames_are_not_replaced_while_neighbours_need_them(pipeline, tmp_path):
    save_all(tmp_path / "in", "1.png", "2.png")
    assert (
        "neighbouring frames"
        in pipeline("run", pipeline.config(["temporal_mean"], output="in"), "--in-place", status=2).stderr
    )
