"""What might stop a batch, hang it or make it swell."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from support.arrays import save_array
from support.program import BINARY, contents, load, noise, save, save_all
from support.video import write_y4m


def without_privileges(pipeline, *arguments, status=1):
    """Root reads whatever the permissions say."""
    command = pipeline.command(*arguments)
    if os.geteuid() == 0:
        drop = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override,-dac_read_search"]
        if not shutil.which("setpriv") or subprocess.run([*drop, "true"]).returncode != 0:
            pytest.skip("root cannot give up its privileges here")
        command = drop + command
    result = subprocess.run(command, cwd=pipeline.folder, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result


@pytest.mark.parametrize("source", ["in", "in/**/*.png"])
def test_an_unreadable_sub_folder_fails_alone(pipeline, tmp_path, source):
    save_all(tmp_path / "in", "a.png", "z/b.png")
    (tmp_path / "in/lost+found").mkdir(mode=0)
    result = without_privileges(pipeline, "run", pipeline.config(input=source), "-r", "--report", "r.json")
    assert result.stderr.count("in/lost+found: cannot list this folder: Permission denied") == 1
    assert "2 done, 1 failed" in result.stdout
    files = json.loads((tmp_path / "r.json").read_text())["files"]
    assert [file["input"] for file in files if file["status"] == "failed"] == ["in/lost+found"]
    assert "in/lost+found: cannot list" in without_privileges(pipeline, "compare", "in", "out").stdout


def test_a_check_fails_on_an_unreadable_sub_folder_and_keeps_its_goldens(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "sub/b.png")
    flags = ["check", pipeline.config(check="golden"), "-r", "--update"]
    pipeline(*flags)
    (tmp_path / "in/sub").chmod(0)
    assert "1 failed, 1 passed" in without_privileges(pipeline, *flags).stdout
    assert (tmp_path / "golden/sub/b.png").exists()


@pytest.mark.parametrize(
    "spoil", [lambda path: path.touch(mode=0), os.mkfifo, os.mkdir], ids=["mode", "pipe", "folder"]
)
def test_an_unreadable_journal_fails_alone(pipeline, tmp_path, spoil):
    save_all(tmp_path / "in", "a.png", "sub/b.png")
    spoil(tmp_path / "in/sub/.pipeline-journal")
    result = without_privileges(pipeline, "run", pipeline.config(["invert"]), "-r")
    assert "sub/.pipeline-journal: cannot read" in result.stderr and "2 done, 1 failed" in result.stdout

    # It may say that the file has been filtered.
    without_privileges(pipeline, "run", "config.yaml", "-r", "-o", "in", "--in-place")
    assert np.array_equal(load(tmp_path / "in/a.png"), 255 - noise(0))
    assert np.array_equal(load(tmp_path / "in/sub/b.png"), noise(1))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a user who can read what another cannot")
@pytest.mark.parametrize("output", ["{}/", "{}/film.mp4"])
def test_a_frame_made_without_an_unreadable_neighbour_is_redone(pipeline, tmp_path, output):
    save_all(tmp_path / "in", "1.png", "2.png", "3.png")
    (tmp_path / "in/3.png").chmod(0)
    flags = ["run", pipeline.config([{"temporal_mean": 1}]), "--frames", "1-2", "-o"]
    assert (
        "without its neighbour" in without_privileges(pipeline, *flags, output.format("out"), status=0).stderr
    )
    pipeline(*flags, output.format("out"))
    pipeline(*flags, output.format("whole"))
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert "0 done" in pipeline(*flags, output.format("out")).stdout


@pytest.mark.parametrize("command", [["run"], ["check", "--update"]])
def test_the_run_finishes_when_nobody_reads_its_messages(pipeline, tmp_path, command):
    save_all(tmp_path / "in", "a.png", "sub/b.png")
    read, write = os.pipe()
    os.close(read)
    words = pipeline.command(*command, pipeline.config(check="golden"), "-v")
    status = subprocess.run(words, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=write).returncode
    os.close(write)
    assert status == 0
    assert (tmp_path / ("out" if command == ["run"] else "golden") / "a.png").exists()


def test_messages_for_a_closed_stream_do_not_land_in_a_file(pipeline, tmp_path):
    save_all(tmp_path / "in", *(f"{index}.png" for index in range(30)))
    pipeline("run", pipeline.config(), "-v", "--threads", 4, preexec_fn=lambda: os.close(2))
    assert not any(b".png -> " in path.read_bytes() for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize("name", ["pipe", "/dev/zero"])
def test_a_pipe_or_a_device_in_place_of_a_file_is_refused(pipeline, tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    stages = json.loads(pipeline("stages", "--json").stdout)["stages"]
    needed = {"text": {"text": "a"}, "colorspace": {"to": "sRGB"}}
    named = [
        {stage["name"]: {each["name"]: name, **needed.get(stage["name"], {})}}
        for stage in stages
        for each in stage["parameters"]
        if each["kind"] == "file"
    ]
    assert {"lut": {"file": name}} in named
    commands = [["run", pipeline.config([stage], f"{index}.yaml")] for index, stage in enumerate(named)]
    for command in [*commands, ["run", name], ["stages", "--plugin", name]]:
        assert "not a regular file" in pipeline(*command, status=2).stderr


def test_a_config_may_come_through_a_pipe(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    assert "1 done" in pipeline("run", "/dev/stdin", "-i", "in", "-o", "out", input="stages: []").stdout


@pytest.mark.parametrize(
    ("stages", "flags", "words"),
    [
        ([{"resize": {"scale": 10000}}], [], "resize: the result would have 160000x120000 pixels"),
        ([{"pad": 100000}], [], "pad: the result would have 200016x200012 pixels"),
        ([{"resize": {"scale": 10000}}, {"resize": {"width": 16}}], [], "160000x120000"),
        ([{"resize": {"scale": 2}}], ["--limit", "pixels=767"], "32x24 pixels, more than the limit of 767"),
        ([{"pad": 400000}], ["--limit", "pixels=1e15"], "its largest image is 800016x800012"),
    ],
)
def test_a_huge_result_is_refused_by_its_size(pipeline, tmp_path, stages, flags, words):
    save_all(tmp_path / "in", "a.png")
    for command in ["run", "plan"]:
        assert words in pipeline(command, pipeline.config(stages), *flags, status=1).stderr


def test_all_volumes_of_a_result_count_against_the_limit(pipeline, tmp_path):
    save_array(tmp_path / "a.nii", np.zeros((4, 4, 1, 4), np.float32))
    config = pipeline.config([{"resize": {"scale": 2}}], input="a.nii")
    assert (
        "x4 pixels, more than the limit" in pipeline("run", config, "--limit", "pixels=200", status=1).stderr
    )


@pytest.mark.parametrize(
    ("frames", "words"), [("1-19999999x2", "5-19999999x2"), ("1-900000y3", " more are missing")]
)
def test_many_missing_frames_take_one_line(pipeline, tmp_path, frames, words):
    save_all(tmp_path / "in", "1.png", "2.png", "3.png")
    message = pipeline(
        "run", pipeline.config(), "--frames", frames, "-q", "--report", "r.json", status=1
    ).stderr
    assert words in message and message.count("\n") == 1 and len(message) < 300
    assert (tmp_path / "r.json").stat().st_size < 200_000


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_temporary_files_are_removed_from_the_folders_of_frames(pipeline, tmp_path, flags):
    write_y4m(tmp_path / "in/a.y4m", 4)
    (tmp_path / "out/3").mkdir(parents=True)
    (tmp_path / "out/3/.pipeline-12345.tmp").write_text("what a killed run left")
    pipeline("run", pipeline.config(output="out/{frame}/a.png"), *flags)
    assert list(contents(tmp_path / "out")) == [f"{frame}/a.png" for frame in range(1, 5)]


@pytest.mark.parametrize("stages", [[], [{"temporal_mean": 1}]])
def test_the_frame_of_another_size_is_the_one_named(pipeline, tmp_path, stages):
    save_all(tmp_path / "in", *(f"{frame:02}.png" for frame in range(1, 10)))
    save(tmp_path / "in/07.png", noise(0, (20, 20, 3)))
    message = pipeline("run", pipeline.config(stages, output="a.mp4"), status=1).stderr
    assert "error: in/07.png" in message and "01.png" not in message


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_CPUS_PER_TASK": "1", "SLURM_CPUS_ON_NODE": "64", "SLURM_MEM_PER_NODE": "200"},
        {"SLURM_CPUS_ON_NODE": "1", "SLURM_MEM_PER_CPU": "200", "SLURM_MEM_PER_NODE": "0"},
    ],
)
def test_slurms_grant_is_followed(variables):
    others = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
    text = subprocess.check_output([BINARY, "devices"], env=others | variables, text=True)
    assert "1 thread, memory budget 100.0 MiB" in text
