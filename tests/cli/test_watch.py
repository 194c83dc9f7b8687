"""`run --watch` on a folder that is still being filled."""

import json
import signal
import time
from contextlib import contextmanager

import pytest

from support.program import contents, noise, save, save_all


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def outputs(folder):
    """Without the temporary files, which may go at any moment."""
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@contextmanager
def watching(pipeline, config):
    """Gives a dictionary that gets the report and the messages once the run has been interrupted."""
    (pipeline.folder / "in").mkdir(exist_ok=True)
    process = pipeline.start("run", config, "--watch", "--report", "report.json")
    ended = {}
    try:
        assert "watching" in process.stderr.readline()
        yield ended
    finally:
        process.send_signal(signal.SIGINT)
        ended["messages"] = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + signal.SIGINT, ended["messages"]
    ended.update(json.loads((pipeline.folder / "report.json").read_text()))


def test_a_slowly_filled_folder_gets_the_bytes_of_one_run(pipeline, tmp_path):
    save_all(tmp_path / "whole", *(f"{i}.png" for i in range(1, 6)))
    files = contents(tmp_path / "whole")
    config = pipeline.config([{"gaussian": 1}, "temporal_mean", {"measure": "{output}/table.csv"}])
    pipeline("run", config, "-i", "whole", "-o", "expected")

    with watching(pipeline, config) as ended:
        (tmp_path / "in/1.png").write_bytes(files["1.png"])
        # One writer closes its half of a file, and the other keeps it open.
        (tmp_path / "in/2.png").write_bytes(files["2.png"][:300])
        with (tmp_path / "in/3.png").open("wb", buffering=0) as slow:
            slow.write(files["3.png"][:200])
            save(tmp_path / "in/5.png", noise(99))
            wait_until((tmp_path / "out/5.png").exists)
            assert not (tmp_path / "out/2.png").exists() and not (tmp_path / "out/3.png").exists()
            slow.write(files["3.png"][200:])
        with (tmp_path / "in/2.png").open("ab") as rest:
            rest.write(files["2.png"][300:])
        (tmp_path / "in/.4.part").write_bytes(files["4.png"])
        (tmp_path / "in/.4.part").rename(tmp_path / "in/4.png")
        (tmp_path / "in/5.png").write_bytes(files["5.png"])
        wait_until(lambda: outputs(tmp_path / "out") == outputs(tmp_path / "expected"))

    assert (ended["counts"]["done"], ended["counts"]["failed"]) == (5, 0)
    assert pipeline.report(config)["counts"]["up_to_date"] == 5


def test_an_open_file_waits_and_a_broken_one_is_named_once(pipeline, tmp_path):
    save_all(tmp_path / "whole", "a.png")
    whole = (tmp_path / "whole/a.png").read_bytes()
    with (
        watching(pipeline, pipeline.config(["invert"])) as ended,
        (tmp_path / "in/a.png").open("wb", 0) as file,
    ):
        file.write(whole)
        (tmp_path / "in/b.png").write_bytes(whole[:100])
        for name in ["c.png", "d.png"]:
            (tmp_path / "in" / name).write_bytes(whole)
            wait_until((tmp_path / "out" / name).exists)
        assert set(outputs(tmp_path / "out")) == {"c.png", "d.png"}
    assert ended["messages"].count("in/b.png") == 1
    assert ended["counts"]["failed"] == 1


@pytest.mark.parametrize("flags", [["--in-place"], ["--shard", "0/2"], ["-o", "-"], ["-i", "missing"]])
def test_what_cannot_be_watched(pipeline, tmp_path, flags):
    save_all(tmp_path / "in", "a.png")
    pipeline("run", pipeline.config(["invert"]), "--watch", *flags, status=2)
    assert not (tmp_path / "out").exists()
