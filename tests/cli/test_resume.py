"""Reruns, runs in place, and runs that are interrupted or killed."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from cli import kills
from support.program import contents, noise, save, save_all

BLUR = [{"gaussian": 1}]


def redone(pipeline, *arguments):
    report = pipeline.report(*arguments)
    return [file["input"] for file in report["files"] if file["status"] == "done"]


def test_rerun_redoes_only_what_changed(pipeline, tmp_path):
    save_all(tmp_path / "in", *(f"{name}.bmp" for name in "abcde"))
    config = pipeline.config(BLUR)
    assert len(redone(pipeline, config)) == 5
    assert redone(pipeline, config, "--threads", 3, "-i", tmp_path / "in", "-o", "./in/../out/") == []

    before = (tmp_path / "in/a.bmp").stat()
    save(tmp_path / "in/a.bmp", noise(9))
    os.utime(tmp_path / "in/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "out/b.bmp").unlink()
    save(tmp_path / "out/c.bmp", noise(9))
    save(tmp_path / "in/f.bmp", noise(9))
    assert redone(pipeline, config) == ["in/a.bmp", "in/b.bmp", "in/c.bmp", "in/f.bmp"]
    assert redone(pipeline, config) == []
    assert len(redone(pipeline, config, "--force")) == 6


def test_swapped_outputs_are_redone(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.bmp", "b.bmp")
    pipeline("run", pipeline.config())
    for old, new in [("a", "c"), ("b", "a"), ("c", "b")]:
        (tmp_path / f"out/{old}.bmp").rename(tmp_path / f"out/{new}.bmp")
    assert len(redone(pipeline, "config.yaml")) == 2


def test_settings_count_by_meaning_not_by_spelling(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    pipeline("run", pipeline.config(BLUR))
    assert redone(pipeline, pipeline.config([{"Gaussian": {"sigma": "1.0", "border": "clamp"}}])) == []
    assert redone(pipeline, pipeline.config([{"gaussian": 1.0000001}])) == ["in/a.png"]
    assert redone(pipeline, pipeline.config(BLUR)) == ["in/a.png"]
    assert redone(pipeline, pipeline.config(BLUR * 2)) == ["in/a.png"]
    assert redone(pipeline, pipeline.config(BLUR * 2, output={"path": "out", "type": "uint16"})) == [
        "in/a.png"
    ]


def test_a_changed_referenced_file_is_noticed(pipeline, tmp_path):
    save_all(tmp_path / "job/in", "a.png")
    config = pipeline.config([{"lut": "look.cube"}], name="job/c.yaml")
    for white, expected in [("1", 1), ("1", 0), ("0.5", 1)]:
        (tmp_path / "job/look.cube").write_text(f"LUT_1D_SIZE 2\n0 0 0\n1 1 {white}\n")
        assert len(redone(pipeline, config)) == expected


def test_a_save_before_the_changed_stage_is_left_alone(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    pipeline("run", pipeline.config([*BLUR, {"save": "early"}, {"box": 3}]))
    early, late = (tmp_path / "early/a.png").stat().st_ino, contents(tmp_path / "out")
    pipeline("run", pipeline.config([*BLUR, {"save": "early"}, {"box": 5}]))
    assert (tmp_path / "early/a.png").stat().st_ino == early
    assert contents(tmp_path / "out") != late


def test_damaged_journal_costs_only_the_damaged_record(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "b.png", "c.png")
    pipeline("run", pipeline.config())
    journal = tmp_path / "out/.pipeline-journal"
    journal.write_bytes(journal.read_bytes()[:-9])
    assert len(redone(pipeline, "config.yaml")) == 1
    assert redone(pipeline, "config.yaml") == []


@pytest.mark.parametrize("output", ["in", "in/", "new/../in", "alias", "in/{stem}.png", "soft", "hard"])
def test_input_is_not_overwritten_by_any_spelling(pipeline, tmp_path, output):
    save_all(tmp_path / "in", "a.png")
    (tmp_path / "alias").symlink_to("in")
    (tmp_path / "soft").mkdir()
    (tmp_path / "soft/a.png").symlink_to("../in/a.png")
    (tmp_path / "hard").mkdir()
    os.link(tmp_path / "in/a.png", tmp_path / "hard/a.png")
    before = contents(tmp_path / "in")
    for source in ["in", "soft"]:
        message = pipeline(
            "run", pipeline.config(BLUR), "-i", source, "-o", output, "--force", status=2
        ).stderr
        assert "--in-place" in message
    assert contents(tmp_path / "in") == before


def test_another_input_is_not_overwritten_even_in_place(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "a_small.png")
    message = pipeline("run", pipeline.config(output="in/{stem}_small.png"), "--in-place", status=2).stderr
    assert "would overwrite the input 'in/a_small.png'" in message


def test_in_place_keeps_permissions_and_links(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    save_all(tmp_path / "elsewhere", "b.png")
    (tmp_path / "in/link.png").symlink_to("../elsewhere/b.png")
    (tmp_path / "in/a.png").chmod(0o440)
    if os.geteuid() == 0:
        os.chown(tmp_path / "in/a.png", 1234, 4321)
    before = (tmp_path / "in/a.png").stat()
    pipeline("run", pipeline.config(BLUR))
    pipeline("run", pipeline.config(BLUR, output=None), "--in-place")
    after = (tmp_path / "in/a.png").stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert (tmp_path / "in/link.png").is_symlink()
    assert contents(tmp_path / "in") == contents(tmp_path / "out")
    assert redone(pipeline, "config.yaml", "--in-place", "-i", "elsewhere") == []


def test_in_place_never_filters_twice(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "b.png")
    config = pipeline.config(BLUR, output=None)
    assert len(redone(pipeline, config, "--in-place")) == 2
    assert redone(pipeline, config, "--in-place", "--force") == []

    shutil.copytree(tmp_path / "in", tmp_path / "copy", copy_function=shutil.copyfile)
    assert redone(pipeline, config, "--in-place", "-i", "copy") == []
    (tmp_path / "in/b.png").rename(tmp_path / "in/renamed.png")
    assert redone(pipeline, config, "--in-place") == []

    save(tmp_path / "in/a.png", noise(0))
    assert redone(pipeline, config, "--in-place") == ["in/a.png"]

    once = contents(tmp_path / "in")
    other = pipeline.config([{"box": 3}], output=None)
    assert "already filtered in place" in pipeline("run", other, "--in-place", status=1).stderr
    assert contents(tmp_path / "in") == once
    assert len(redone(pipeline, other, "--in-place", "--force")) == 2
    assert redone(pipeline, other, "--in-place", "--force") == []


def test_in_place_reaches_the_disk_before_the_rename(pipeline, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    save_all(tmp_path / "in", "a.png")
    command = pipeline.command("run", pipeline.config(BLUR, output=None), "--in-place")
    strace = ["strace", "-f", "-y", "-o", "calls", "-e", "trace=fsync,rename,renameat,renameat2"]
    subprocess.run([*strace, *command], cwd=tmp_path, capture_output=True)
    calls = [line for line in (tmp_path / "calls").read_text().splitlines() if str(tmp_path) in line]
    expected = [".tmp>", ".pipeline-journal>", " rename", "/in>"]
    assert [words in call for words, call in zip(expected, calls, strict=True)] == [True] * 4


def many_frames(folder, count):
    for index in range(count):
        save(folder / f"{index}.{['bmp', 'png'][index % 2]}", noise(index, (64, 64, 3)))


def wait_for_records(process, folder, count):
    journal = folder / ".pipeline-journal"
    while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") >= count):
        time.sleep(0.0005)


@pytest.mark.parametrize("in_place", [False, True])
def test_kill_at_50_random_moments(pipeline, tmp_path, in_place):
    count = 16
    many_frames(tmp_path / "originals", count)
    stages = [{"save": "copies"}, {"add_noise": 0.1}, {"nlm": {"search": 7}}]
    pipeline("run", pipeline.config(stages, input="originals", output="undisturbed"))
    old, new, copies = (contents(tmp_path / name) for name in ["originals", "undisturbed", "copies"])
    folder = tmp_path / ("in" if in_place else "out")
    arguments = ["run", pipeline.config(stages, output=folder.name), "--in-place", "--threads", 3]

    moments = random.Random(in_place)
    cut_short = 0
    for _ in range(50):
        for name in ["in", "out", "copies"]:
            shutil.rmtree(tmp_path / name, ignore_errors=True)
        shutil.copytree(tmp_path / "originals", tmp_path / "in")
        with pipeline.start(*arguments) as process:
            wait_for_records(process, folder, moments.randrange(count - 4))
            time.sleep(moments.uniform(0, 0.002))
            process.kill()
        found = {name: content for name, content in contents(folder).items() if name in old}
        assert all(
            content == new[name] or (in_place and content == old[name]) for name, content in found.items()
        )
        assert not in_place or len(found) == count
        cut_short += found != new

        pipeline(*arguments)
        assert contents(folder) == new
        assert contents(tmp_path / "copies") == copies
    assert cut_short >= 25


def test_kills_in_a_row_end_in_the_bytes_of_an_undisturbed_run(tmp_path):
    assert kills.survive(tmp_path, kills=18, seed=1) >= len(kills.BATCHES)


@pytest.mark.parametrize("in_place", [False, True])
def test_several_processes_share_a_folder(pipeline, tmp_path, in_place):
    many_frames(tmp_path / "in", 120)
    pipeline("run", pipeline.config(BLUR, output="undisturbed"))
    folder = "in" if in_place else "out"
    arguments = ["run", pipeline.config(BLUR, output=folder), "--in-place"]
    processes = [pipeline.start(*arguments, "--frames", frames) for frames in ["0-79", "40-119", "0-119x3"]]
    for process in processes:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert contents(tmp_path / folder) == contents(tmp_path / "undisturbed")
    assert "0 done, 120 up to date" in pipeline(*arguments).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_leaves_no_temporary_files_and_says_what_is_left(pipeline, tmp_path, number):
    first = save(tmp_path / "in/0.bmp", noise(0, (96, 96, 3)))
    for index in range(1, 2000):
        os.link(first, tmp_path / f"in/{index}.bmp")
    process = pipeline.start("run", pipeline.config(BLUR), "--report", "r.json", "--threads", 2)
    wait_for_records(process, tmp_path / "out", 5)
    process.send_signal(number)
    summary = process.communicate()[0]
    assert process.returncode == 128 + number

    report = json.loads((tmp_path / "r.json").read_text())
    left = report["counts"]["left"]
    assert f"{left} left" in summary
    done = {file["outputs"][0] for file in report["files"] if file["status"] == "done"}
    assert {f"out/{name}" for name in contents(tmp_path / "out")} == done
    assert len(redone(pipeline, "config.yaml")) == left > 0
