"""No run destroys an original."""

import fcntl
import os
import shutil
import struct
import subprocess
import termios
import time

import numpy as np
import pytest

from support.program import contents, load, noise, save, save_all
from support.video import write_y4m

BLUR = [{"gaussian": 1}]
BACKED_UP = [{"save": "bak/"}, *BLUR]


def refusal(pipeline, *arguments, status=2):
    before = contents(pipeline.folder)
    message = pipeline(*arguments, status=status).stderr
    after = contents(pipeline.folder)
    assert after == before if status == 2 else before.items() <= after.items()
    return message


@pytest.mark.parametrize(
    "flags",
    [["-i", "in"], ["-i", "in", "--force"], ["-i", "in/clip.y4m"], ["-i", "in", "--shard", "0/2"]],
)
def test_a_videos_frame_does_not_replace_a_picture_beside_it(pipeline, tmp_path, flags):
    write_y4m(tmp_path / "in/clip.y4m", 8)
    save_all(tmp_path / "in", "clip_0005.png")
    config = pipeline.config(output="in/{stem}_{frame:04}.png")
    message = refusal(pipeline, "run", config, *flags, status=1)
    assert "'in/clip.y4m'" in message and "'in/clip_0005.png'" in message


@pytest.mark.parametrize("frames", ["1-15", "2,12"])
@pytest.mark.parametrize("runs", [[[], [], ["--force"]], [["--shard", "0/2"], ["--shard", "1/2"]]])
def test_two_videos_do_not_share_a_frames_name(pipeline, tmp_path, runs, frames):
    for seed, name in enumerate(["cam", "cam1"]):
        write_y4m(tmp_path / f"in/{name}.y4m", 15, seed)
    config = pipeline.config(output="out/{stem}{frame}.png")
    made, refusals = {}, []
    for flags in runs:
        result = pipeline("run", config, "--frames", frames, *flags, status=None)
        refusals += [result.stderr] * (result.returncode != 0)
        assert made.items() <= contents(tmp_path / "out").items()
        made = contents(tmp_path / "out")
    assert len(refusals) == (1 if "--shard" in flags else len(runs))
    for words in ["'in/cam.y4m'", "'in/cam1.y4m'", "would both be written"]:
        assert all(words in message for message in refusals)


def test_a_save_and_the_output_do_not_share_a_frames_name(pipeline, tmp_path):
    write_y4m(tmp_path / "a.y4m", 15)
    config = pipeline.config([{"save": "out/1{frame}.png"}, *BLUR], input="a.y4m", output="out/{frame}.png")
    assert "both named 'out/11.png'" in refusal(pipeline, "run", config, status=1)


def test_a_frame_range_does_not_cut_a_video_in_place(pipeline, tmp_path):
    write_y4m(tmp_path / "in/a.y4m", 50)
    config = pipeline.config(BLUR, output=None)
    assert "would cut 'in/a.y4m'" in refusal(pipeline, "run", config, "--in-place", "--frames", "1-5")


def test_an_input_outside_the_range_is_not_overwritten(pipeline, tmp_path):
    save_all(tmp_path / "in", "1.png", "11.png")
    config = pipeline.config(output="in/1{frame}.png")
    assert "the input 'in/11.png'" in refusal(pipeline, "run", config, "--frames", 1, "--force")


@pytest.mark.parametrize(
    "flags", [["-i", "in/*.bmp", "-o", "in/{stem}.png"], ["-r", "-o", "in/old/{stem}.png"]]
)
def test_a_picture_among_the_inputs_is_replaced_only_by_force(pipeline, tmp_path, flags):
    save_all(tmp_path / "in", "a.bmp", "old/a.png")
    if "-i" in flags:
        (tmp_path / "in/old/a.png").rename(tmp_path / "in/a.png")
    assert "lies among the inputs" in refusal(pipeline, "run", pipeline.config(), *flags)
    assert "1 done" in pipeline("run", "config.yaml", *flags, "--force").stdout


@pytest.mark.parametrize("name", ["look.txt", "job.txt", "hard.txt"])
def test_an_output_does_not_replace_a_file_that_the_config_reads(pipeline, tmp_path, name):
    (tmp_path / "m.csv").write_text("1,2\n3,4\n")
    (tmp_path / "look.txt").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    os.link(tmp_path / "look.txt", tmp_path / "hard.txt")
    config = pipeline.config([{"lut": "look.txt"}], "job.txt", input="m.csv", output=name)
    assert "would overwrite the " in refusal(pipeline, "run", config, "--force")


@pytest.mark.parametrize(
    "flags",
    [
        ["--report", "m.csv"],
        ["--report", "soft.json"],
        ["--trace", "hard.json"],
        ["--report", "look.cube"],
        ["--report", "out.csv"],
        ["--report", "r.json", "--trace", "./r.json"],
        ["--report", ".pipeline-journal"],
        ["--report", "golden/goldens.json"],
        ["--junit", "m.csv"],
        ["--html", "look.cube"],
    ],
)
def test_a_report_replaces_nothing_that_the_run_reads_or_writes(pipeline, tmp_path, flags):
    (tmp_path / "m.csv").write_text("1,2\n3,4\n")
    (tmp_path / "look.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    (tmp_path / "soft.json").symlink_to("m.csv")
    os.link(tmp_path / "m.csv", tmp_path / "hard.json")
    config = pipeline.config([{"lut": "look.cube"}], input="m.csv", output="out.csv", check="golden")
    command = "check" if flags[0] in ["--junit", "--html"] else "run"
    assert "no report is written" in refusal(pipeline, command, config, *flags)


def test_goldens_and_real_files_do_not_replace_each_other(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    config = pipeline.config(BLUR, check="golden")
    pipeline("check", config, "--update")
    assert "the golden 'golden/a.png'" in refusal(pipeline, "run", config, "-o", "golden", "--force")

    other = pipeline.config(BLUR, "other.yaml", input="golden", check="more")
    assert "a folder of their own" in refusal(pipeline, "check", config, other, "--update")

    save_all(tmp_path / "in", "sub/b.png")
    (tmp_path / "golden/sub").symlink_to("../in/sub")
    original = contents(tmp_path / "in")
    assert "would overwrite the input" in pipeline("check", config, "-r", "--update", status=1).stdout
    assert contents(tmp_path / "in") == original


def test_a_folder_that_is_mounted_twice_is_one_folder(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    (tmp_path / "one").mkdir()
    (tmp_path / "two").mkdir()
    config = pipeline.config([{"save": "one/new/"}, *BLUR], output="two/new/")
    script = 'mount --bind one two && touch mounted && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    result = subprocess.run(command + pipeline.command("run", config), cwd=tmp_path, capture_output=True)
    if not (tmp_path / "mounted").exists():
        pytest.skip("cannot mount a file system here")
    assert (result.returncode, b"are both named" in result.stderr) == (2, True)


def overtake(pipeline, slow, fast):
    """The slow run has listed its files when the fast one starts, and goes on when that has ended."""
    (pipeline.folder / "in/unsearched").mkdir()
    read, write = os.pipe()
    # Its note on the sub-folder fits into the pipe, and its next line does not.
    filled = os.write(write, bytes(fcntl.fcntl(write, fcntl.F_SETPIPE_SZ, 4096) - 70))
    with subprocess.Popen(
        pipeline.command(*slow), cwd=pipeline.folder, stdout=subprocess.PIPE, stderr=write, text=True
    ) as process:
        os.close(write)
        with open(read, errors="replace") as errors:
            while struct.unpack("i", fcntl.ioctl(read, termios.FIONREAD, bytes(4)))[0] == filled:
                assert process.poll() is None
                time.sleep(0.005)
            pipeline(*fast)
            return errors.read(), process.communicate()[0], process.returncode


@pytest.mark.parametrize("sigma", [1, 2])
def test_backups_hold_the_originals_when_two_runs_work_in_place(pipeline, tmp_path, sigma):
    save_all(tmp_path / "in", "0.png", "1.png")
    pipeline("run", pipeline.config(BLUR, output="once"))
    fast = pipeline.config(BACKED_UP, "fast.yaml", output=None)
    slow = pipeline.config([{"save": "bak/"}, {"gaussian": sigma}], output=None)
    errors, summary, status = overtake(pipeline, ["run", slow, "--in-place"], ["run", fast, "--in-place"])
    if sigma == 1:
        assert (status, summary.startswith("0 done, 2 up to date")) == (0, True)
    else:
        assert (status, errors.count("another program changed it")) == (1, 2)
    assert contents(tmp_path / "in") == contents(tmp_path / "once")
    assert all(np.array_equal(load(tmp_path / f"bak/{seed}.png"), noise(seed)) for seed in range(2))


def test_a_run_that_is_not_in_place_does_not_spoil_the_backups_of_one_that_is(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    flags = ["run", pipeline.config(BACKED_UP)]
    errors, _, status = overtake(pipeline, flags, [*flags, "-o", "in", "--in-place"])
    assert (status, "another program changed it" in errors) == (1, True)
    assert np.array_equal(load(tmp_path / "bak/a.png"), noise())


def test_later_runs_leave_a_backup_alone(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    pipeline("run", pipeline.config(BACKED_UP), "-o", "in", "--in-place")
    config = pipeline.config([{"save": "bak/"}, {"box": 3}])
    for flags in [[], ["--force"], ["-o", "in", "--in-place", "--force"]]:
        result = pipeline("run", config, *flags)
        assert "1 done" in result.stdout and "left alone" in result.stderr
        assert np.array_equal(load(tmp_path / "bak/a.png"), noise())

    save(tmp_path / "in/a.png", noise(5))
    pipeline("run", config, "-o", "in", "--in-place")
    assert np.array_equal(load(tmp_path / "bak/a.png"), noise(5))


@pytest.mark.parametrize("in_copy", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "source"),
    [
        ("a.png", "new/a.png", ""),
        ("a.png", "new/deep/c.png", "new/deep"),
        ("sub/b.png", "b.png", ""),
        ("a.png", "c.png", ""),
    ],
)
def test_a_moved_file_is_not_filtered_twice(pipeline, tmp_path, in_copy, old, new, source):
    folder = tmp_path / "in"
    save_all(folder, "a.png", "sub/b.png")
    flags = ["run", pipeline.config(BLUR, output=None), "--in-place", "-r"]
    pipeline(*flags)
    if in_copy:
        folder = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    os.renames(folder / old, folder / new)
    once = contents(folder)
    assert pipeline(*flags, "-i", folder / source).stdout.startswith("0 done")
    assert contents(folder) == once


def test_a_copy_of_a_result_is_known_and_an_original_that_equals_one_is_not(pipeline, tmp_path):
    config = pipeline.config(["invert"], output=None)
    save(tmp_path / "in/1.bmp", noise())
    pipeline("run", config, "-o", "in/2.bmp")
    (tmp_path / "in/.pipeline-journal").unlink()
    for frame in [1, 2]:
        assert "1 done" in pipeline("run", config, "--in-place", "--frames", frame).stdout
    assert np.array_equal(load(tmp_path / "in/2.bmp"), noise())
    shutil.copyfile(tmp_path / "in/1.bmp", tmp_path / "in/3.bmp")
    assert "0 done" in pipeline("run", config, "--in-place").stdout


def test_a_video_is_not_made_from_frames_that_are_already_filtered(pipeline, tmp_path):
    save_all(tmp_path / "in", "1.png", "2.png")
    config = pipeline.config([*BLUR, {"save": "in/"}], output="film.mp4")
    pipeline("run", config, "--in-place")
    assert "0 done" in pipeline("run", config, "--in-place").stdout
    save(tmp_path / "in/3.png", noise(3))
    assert "'film.mp4' cannot be made" in refusal(pipeline, "run", config, "--in-place", status=1)
