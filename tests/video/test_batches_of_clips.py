"""Videos get the guards and the planning that pictures get."""

import shutil

import nibabel
import numpy as np
from PIL import Image, ImageCms

from support.program import ROOT, contents, noise, save, save_all

CLIP = ROOT / "examples/lake.mp4"


def test_videos_side_by_side_equal_videos_one_by_one(pipeline, tmp_path):
    save_all(tmp_path / "in", "still.png")
    names = [f"{letter}.mp4" for letter in "abcde"]
    for name in names:
        shutil.copy(CLIP, tmp_path / "in" / name)
    (tmp_path / "in/c.mp4").write_bytes(CLIP.read_bytes()[:30000])
    config = pipeline.config([{"add_noise": 0.05}, {"temporal_median": 1}])
    report = pipeline.report(config, "--threads", 8, status=1)
    assert [file["input"] for file in report["files"] if file["status"] != "done"] == ["in/c.mp4"]
    for name in [*names, "still.png"]:
        pipeline(
            "run", config, "-i", f"in/{name}", "-o", "alone/", "--threads", 1, status=int(name == "c.mp4")
        )
    assert contents(tmp_path / "out") == contents(tmp_path / "alone")


def test_a_later_frame_does_not_overwrite_an_input(pipeline, tmp_path):
    shutil.copy(CLIP, tmp_path / "a.mp4")
    original = save(tmp_path / "a.3.png", noise()).read_bytes()
    config = pipeline.config(["invert"], input=["a.mp4", "a.3.png"], output="{stem}.{frame}.png")
    assert "'a.mp4' would overwrite the input 'a.3.png'" in pipeline("run", config, status=1).stderr
    assert (tmp_path / "a.3.png").read_bytes() == original


def test_a_later_frame_does_not_take_the_name_of_another_output(pipeline, tmp_path):
    shutil.copy(CLIP, tmp_path / "a.mp4")
    save(tmp_path / "in/a.3.png", noise())
    stages = [{"save": "out/{stem}.{frame}.png"}, "invert"]
    config = pipeline.config(stages, input=["a.mp4", "in/a.3.png"], output="out/{stem}.{frame}.3.png")
    assert "would both be written to 'out/a.3.3.png'" in pipeline("run", config, status=1).stderr


def test_plan_shows_where_a_videos_frames_are_cached(pipeline):
    config = pipeline.config([{"gaussian": 1}, {"temporal_median": 2}], input=str(CLIP))
    lines = [line.strip() for line in pipeline("plan", config).stdout.splitlines()]
    first = lines.index("1. load float > gaussian > store float")
    assert lines[first + 1].startswith("cached")
    assert lines[first + 2].startswith("2. load float > temporal_median > store ")


def test_plan_shows_what_a_file_holds(pipeline, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(noise(0, (4, 6, 4))).save(tmp_path / "a.png", icc_profile=profile, dpi=(254, 127))
    scan = nibabel.Nifti1Image(np.zeros((3, 4, 5, 2), np.int16), np.eye(4))
    scan.header.set_zooms((1, 2, 3, 500))
    scan.header.set_xyzt_units("mm", "msec")
    nibabel.save(scan, tmp_path / "a.nii")
    for path, facts in {
        "a.png": ["PNG, 8 bits, alpha, ICC profile", "axes YXC; channels R, G, B, A (alpha)", "0.1 x 0.2 mm"],
        "a.nii": ["NIfTI, 2 frames, 16 bits", "axes XYZT", "spacing 1 x 2 x 3 mm; interval 0.5 s"],
        str(CLIP): ["h264 video, 6 frames, 8 bits", "channels R, G, B"],
    }.items():
        text = pipeline("plan", pipeline.config(input=path)).stdout
        assert all(fact in text for fact in facts), text
