"""`pipeline submit` under a real Slurm."""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.program import Program, contents, noise, save

NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
ODD = """it's "a" $(touch ran) `b` 100%j"""


class OnCluster(Program):
    """The program, on the cluster's login node."""

    def __init__(self, folder, entry):
        super().__init__(folder)
        self.entry = entry

    def command(self, *arguments):
        return self.entry + super().command(*arguments)

    def slurm(self, *words):
        return subprocess.run([*self.entry, *words], capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def entry():
    """The words that run a command on a cluster of our own."""
    for tool in ["slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"]:
        if not shutil.which(tool, path=os.environ["PATH"] + ":/usr/sbin"):
            pytest.skip(f"{tool} is not installed")
    if os.geteuid() != 0 or subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode != 0:
        pytest.skip("a cluster of our own needs root and namespaces")
    # Not tmp_path: a socket's path must be short.
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*NAMESPACES, Path(__file__).with_name("one-node-slurm"), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as cluster,
    ):
        assert cluster.stdout.readline() == "ready\n"
        yield [
            "nsenter",
            f"--target={cluster.pid}",
            "--net",
            "--uts",
            "env",
            f"SLURM_CONF={folder}/slurm.conf",
        ]


def test_a_cancelled_shard_is_finished_by_submitting_again(tmp_path, entry):
    home = tmp_path / ODD
    source, out = f"-in\\ {ODD}", f"out\r\n{ODD}"
    # Of four shards, the third has the end of a/ and all of b/.
    for shot, frames in {"a": 15, "b": 3, "c": 6}.items():
        for frame in range(frames):
            save(home / source / shot / f"{frame}.png", noise(frame + ord(shot)))
    pipeline = OnCluster(home, entry)
    stages = [{"add_noise": "${noise}"}, {"temporal_mean": 2}]
    config = pipeline.config(stages, f"{ODD}.yaml", vars={"noise": 0})
    flags = [config, f"--input={source}", "-r", "--set", "noise=10%", "--threads", 1, "--device", "cpu"]
    pipeline("run", *flags, "-o", "single")
    submit = ["submit", *flags, "-o", out, "--jobs", 4, "--wait", "--report", "merged.json"]
    submit += ["--logs", f"logs {ODD}", "--", f"--comment={ODD}"]

    # While we hold its journal, the shard that writes to b/ cannot finish.
    (home / out / "b").mkdir(parents=True)
    with open(home / out / "b/.pipeline-journal", "w") as journal:
        fcntl.lockf(journal, fcntl.LOCK_EX, 1)
        waiting = pipeline.start(*submit)
        job = waiting.stdout.readline().strip()
        assert job, waiting.stderr.read()
        deadline = time.monotonic() + 120
        while not any((home / out / "b").glob("*.tmp")):
            assert waiting.poll() is None, waiting.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert pipeline.slurm("squeue", "--noheader", f"--jobs={job}_2", "--format=%k").strip() == ODD
        pipeline.slurm("scancel", f"{job}_2")
        _, errors = waiting.communicate(timeout=120)
    assert waiting.returncode == 1, errors
    assert "shard 2 ended early (CANCELLED)" in errors
    first = json.loads((home / "merged.json").read_text())
    assert [shard["state"] for shard in first["shards"]] == [
        "COMPLETED",
        "COMPLETED",
        "CANCELLED",
        "COMPLETED",
    ]
    assert all("files on cpu" in (home / shard["log"]).read_text() for shard in first["shards"])
    left = first["counts"]["left"]
    assert 3 <= left < 6 and first["counts"]["done"] == 24 - left == len(contents(home / out))

    pipeline(*submit)
    second = json.loads((home / "merged.json").read_text())
    assert [shard["index"] for shard in second["shards"]] == [2]
    assert (second["counts"]["done"], second["counts"]["up_to_date"]) == (left, 24 - left)
    assert len({file["input"] for file in second["files"]}) == 24
    assert contents(home / out) == contents(home / "single")
    assert "nothing to submit" in pipeline(*submit).stderr
    assert not any(tmp_path.rglob("ran"))


def test_a_bad_file_and_a_shard_that_never_ran_reach_the_merged_report(tmp_path, entry):
    pipeline = OnCluster(tmp_path, entry)
    save(tmp_path / "in/2.png", noise())
    (tmp_path / "in/1.png").write_text("not a picture")
    flags = [pipeline.config(["invert"]), "--device", "cpu", "--jobs", 2, "--wait", "--report", "merged.json"]
    waiting = pipeline.start("submit", *flags, "--", "--hold")
    job = waiting.stdout.readline().strip()
    pipeline.slurm("scancel", f"{job}_1")
    pipeline.slurm("scontrol", "release", f"{job}_0")
    summary, errors = waiting.communicate(timeout=120)
    assert waiting.returncode == 1 and summary.startswith("0 done, 1 failed, 1 left")
    assert "error: in/1.png: " in errors and "shard 1 ended without a report" in errors
    report = json.loads((tmp_path / "merged.json").read_text())
    assert [file["status"] for file in report["files"]] == ["failed", "left"]


def test_what_sbatch_refuses_is_passed_on(tmp_path, entry):
    pipeline = OnCluster(tmp_path, entry)
    save(tmp_path / "in/1.png", noise())
    refused = pipeline("submit", pipeline.config(), "--jobs", 2, "--", "--partition=absent", status=2)
    assert "invalid partition" in refused.stderr.lower()
    assert not any((tmp_path / "pipeline-jobs").iterdir())
