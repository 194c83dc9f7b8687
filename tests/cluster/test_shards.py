"""--shard, and what `submit` would give Slurm."""

import json
import os
import random
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from support.program import ROOT, contents, load, noise, save, save_all


def frames(folder, count):
    save_all(folder, *(f"f{number}.png" for number in range(count)))


def inputs_of(pipeline, *arguments, status=0):
    return [file["input"] for file in pipeline.report(*arguments, status=status)["files"]]


def run_together(pipeline, count, *arguments):
    running = [pipeline.start("run", *arguments, "--shard", f"{i}/{count}") for i in range(count)]
    for shard in running:
        _, errors = shard.communicate()
        assert shard.returncode == 0, errors


@pytest.mark.parametrize("seed", range(4))
def test_shards_are_even_consecutive_runs_in_whatever_order_they_start(pipeline, seed):
    chance = random.Random(seed)
    total, count = chance.randint(1, 14), chance.randint(2, 6)
    frames(pipeline.folder / "in", total)
    # Outputs that appear among the inputs must not move the split.
    config = pipeline.config(["invert"], output="in/{stem}_out.png")
    parts = {
        i: inputs_of(pipeline, config, "--shard", f"{i}/{count}") for i in chance.sample(range(count), count)
    }
    assert [name for i in range(count) for name in parts[i]] == [f"in/f{n}.png" for n in range(total)]
    assert max(map(len, parts.values())) - min(map(len, parts.values())) <= 1


def test_shards_at_once_give_the_bytes_of_one_run_and_any_count_resumes_them(pipeline):
    frames(pipeline.folder / "in", 23)
    config = pipeline.config([{"add_noise": 0.1}, {"temporal_median": 2}], output="out/{frame:03}.png")
    pipeline("run", config, "-o", "single/{frame:03}.png")
    run_together(pipeline, 5, config)
    assert contents(pipeline.folder / "out") == contents(pipeline.folder / "single")

    (pipeline.folder / "out/007.png").unlink()
    counts = [pipeline.report(config, "--shard", f"{i}/3")["counts"] for i in range(3)]
    assert [each["done"] for each in counts] == [1, 0, 0]
    assert sum(each["up_to_date"] for each in counts) == 22


def test_in_place_each_file_is_filtered_once(pipeline):
    frames(pipeline.folder / "in", 9)
    config = pipeline.config(["invert"])
    pipeline("run", config)
    # These inputs are the config's earlier outputs, until a shard has replaced them.
    for shard in ["2/3", "0/3", "1/3"]:
        assert pipeline.report(config, "-i", "out", "--in-place", "--shard", shard)["counts"]["done"] == 3
    run_together(pipeline, 4, config, "-i", "out", "--in-place")
    for number in range(9):
        assert np.array_equal(load(pipeline.folder / f"out/f{number}.png"), noise(number))


def test_unnumbered_files_are_counted_over_the_whole_batch(pipeline):
    save_all(pipeline.folder / "in", "a.png", "b.png", "c.png")
    pipeline("run", pipeline.config(output="out/{frame}.png"), "--shard", "2/3")
    assert list(contents(pipeline.folder / "out")) == ["3.png"]


def test_a_video_stays_in_one_shard(pipeline):
    frames(pipeline.folder / "in", 6)
    config = pipeline.config(output="out/all.mkv")
    assert [len(inputs_of(pipeline, config, "--shard", f"{i}/3")) for i in range(3)] == [6, 0, 0]

    (pipeline.folder / "clips").mkdir()
    for name in "abc":
        shutil.copy(ROOT / "examples/lake.mp4", pipeline.folder / f"clips/{name}.mp4")
    pipeline("run", config, "-i", "clips", "-o", "second/", "--shard", "1/3")
    assert list(contents(pipeline.folder / "second")) == ["b.mp4"]


def test_an_empty_shard_succeeds_and_writes_nothing(pipeline):
    frames(pipeline.folder / "in", 1)
    assert inputs_of(pipeline, pipeline.config(), "--shard", "3/4") == []
    assert "inputs: 0 files" in pipeline("plan", pipeline.config(), "--shard", "3/4").stdout
    assert not (pipeline.folder / "out").exists()


def test_clashes_across_shards_are_refused(pipeline):
    save_all(pipeline.folder / "in", "a.png", "a.bmp")
    config = pipeline.config(output="out/{stem}.png")
    for shard in ["0/2", "1/2"]:
        assert "would both be written" in pipeline("run", config, "--shard", shard, status=2).stderr
    save_all(pipeline.folder / "two", "a.png", "aa.png")
    refused = pipeline("run", config, "-i", "two", "-o", "two/a{stem}.png", "--shard", "0/2", status=2)
    assert "would overwrite the input 'two/aa.png'" in refused.stderr


def test_the_first_shard_alone_answers_for_missing_frames(pipeline):
    frames(pipeline.folder / "in", 4)
    flags = [pipeline.config(input="in/f#.png"), "--frames", "0-4", "--shard"]
    assert pipeline.report(*flags, "0/2", status=1)["counts"]["missing"] == 1
    assert pipeline.report(*flags, "1/2")["counts"]["missing"] == 0


def test_a_shard_refuses_work_that_changed_since_it_was_split(pipeline):
    frames(pipeline.folder / "in", 4)
    config = pipeline.config([{"gaussian": "${sigma}"}], vars={"sigma": 1})
    digest = pipeline("plan", config).stdout.split("digest: ")[1].strip()
    flags = ["run", config, "--expect", digest, "--shard"]
    pipeline(*flags, "0/2")
    assert "has changed" in pipeline(*flags, "1/2", "--set", "sigma=2", status=2).stderr
    save(pipeline.folder / "in/a.png", noise())
    assert "has changed" in pipeline(*flags, "1/2", status=2).stderr


@pytest.mark.parametrize("shard", ["4/4", "-1/4", "0/0", "1", "1/2/3", "a/b", "", "0/99999999999"])
def test_a_shard_that_makes_no_sense(pipeline, shard):
    frames(pipeline.folder / "in", 1)
    assert "--shard" in pipeline("run", pipeline.config(), f"--shard={shard}", status=2).stderr


@pytest.mark.parametrize("seed", range(6))
def test_any_text_passes_through_the_batch_script(pipeline, seed):
    chance = random.Random(seed)
    pieces = [*" '\"\\$`;&|<>()[]!~=,\n\r\té-", "$(x)", "\n#SBATCH -x"]
    source, out = ("".join(chance.choices(pieces, k=10)) + end for end in ("in", "out"))
    frames(pipeline.folder / source, 2)
    flags = [f"--input={source}", f"--output={out}/", "--device", "cpu", "--jobs", 2, "--dry-run"]
    command = [*pipeline.command("submit", pipeline.config(), *flags), "--", f"--comment={out}"]
    printed = subprocess.run(command, cwd=pipeline.folder, capture_output=True, check=True).stdout.decode()
    sbatch, script = printed.split("\n\n#!/bin/sh\n")
    assert f"--comment={out}" in shlex.split(sbatch) and "--array=0-1" in shlex.split(sbatch)
    assert not (pipeline.folder / "pipeline-jobs").exists()

    subprocess.run(["sh", "-c", script], env={**os.environ, "SLURM_ARRAY_TASK_ID": "1"}, cwd="/", check=True)
    assert list(contents(pipeline.folder / out)) == ["f1.png"]
    (report,) = pipeline.folder.glob("pipeline-jobs/*/1.json")
    assert json.loads(report.read_text())["counts"]["done"] == 1


def test_only_shards_with_work_are_submitted(pipeline):
    frames(pipeline.folder / "in", 5)
    pipeline("run", pipeline.config(), "--shard", "2/5")
    flags = ["submit", pipeline.config(), "--jobs", 5, "--dry-run", "--max-running", 2]
    assert "'--array=0-1,3-4%2'" in pipeline(*flags).stdout
    assert "'--array=0-4%2'" in pipeline(*flags, "--force").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--jobs"),
        (["--jobs", "0"], "from 1 to"),
        (["--jobs", "2", "--report", "r.json"], "--wait"),
        (["--jobs", "2", "--", "--array=1-9"], "sets sbatch's --array itself"),
        (["--jobs", "2", "-o", "in"], "is the input"),
        (["--jobs", "2"], "submit needs Slurm"),
    ],
)
def test_submit_refuses(pipeline, flags, message):
    frames(pipeline.folder / "in", 1)
    without_slurm = {**os.environ, "PATH": str(pipeline.folder)}
    assert message in pipeline("submit", pipeline.config(), *flags, status=2, env=without_slurm).stderr
