"""What the commands print and report."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
import yaml

from support.program import DEVICE, ROOT, contents, load, noise, save, save_all


@pytest.mark.parametrize(
    "command", ["", "run", "plan", "submit", "check", "compare", "stages", "schema", "devices"]
)
def test_help_shows_examples(pipeline, command):
    text = pipeline(*command.split(), "--help").stdout
    assert f"Examples:\n  pipeline {command}" in text


def test_version_and_unknown_command(pipeline):
    assert re.fullmatch(r"pipeline \d+\.\d+\.\d+\n", pipeline("--version").stdout)
    assert "did you mean 'run'?" in pipeline("rnu", status=2).stderr
    assert "Examples" in pipeline(status=2).stderr


def test_devices_lists_cards_or_says_why_not(pipeline):
    text = pipeline("devices").stdout
    assert re.search(r"^cpu", text, re.MULTILINE)
    assert "cuda:0" in text or "CUDA is not usable: " in text


def test_auto_falls_back_to_the_cpu_and_cuda_does_not(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    config = pipeline.config([{"box": 3}])
    no_cards = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "CUDA is not usable" in pipeline("run", config, "--device", "cuda", status=2, env=no_cards).stderr
    assert "device: cpu" in pipeline("run", config, "--device", "auto", env=no_cards).stdout


def test_stages_describes_each_stage_with_an_example_that_parses(pipeline):
    stages = json.loads(pipeline("stages", "--json").stdout)["stages"]
    listed = [line.split()[0] for line in pipeline("stages").stdout.splitlines()]
    assert listed == [stage["name"] for stage in stages]
    assert {"gaussian", "nlm", "save"} <= set(listed)
    for stage in stages:
        text = pipeline("stages", stage["name"]).stdout
        assert stage["example"] in text
        assert all(parameter["help"] in text for parameter in stage["parameters"])
    assert "did you mean 'gaussian'?" in pipeline("stages", "gauss", status=2).stderr


def test_schema_accepts_good_configs_and_refuses_bad_ones(pipeline):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(pipeline("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for stage in json.loads(pipeline("stages", "--json").stdout)["stages"]:
        validator.validate({"stages": yaml.safe_load(stage["example"])})
    for config in (ROOT / "configs").glob("*.yaml"):
        validator.validate(yaml.safe_load(config.read_text()))
    validator.validate(
        {
            "input": {"path": ["a", "b"], "frames": 5},
            "output": {"path": "c", "type": "uint16"},
            "stages": ["nlm", {"gaussian": "${sigma}"}, {"nlm": {"noise": "25/255"}}, {"box": [3, 5]}],
            "run": {"threads": 2, "memory": "4G"},
        }
    )
    for stage in ["gausian", {"gaussian": -1}, {"gaussian": {"sigam": 1}}, {"box": 2.5}, "save"]:
        assert not validator.is_valid({"stages": [stage]})


def test_plan_shows_files_passes_device_and_memory_and_writes_nothing(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    text = pipeline("plan", pipeline.config([{"gaussian": 2}]), "--memory", "64M").stdout
    for words in ["in/a.png -> out/a.png", "load uint8 > gaussian > store uint8", "device: ", "64.0 MiB"]:
        assert words in text
    assert not (tmp_path / "out").exists()


def test_summary_report_and_trace(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "b.png")
    (tmp_path / "in/c.png").write_text("no picture")
    config = pipeline.config([{"gaussian": 2}])
    result = pipeline("run", config, "--report", "logs/r.json", "--trace", "logs/t.json", status=1)
    assert re.match(r"2 done, 1 failed in [\d.]+ s: [\d.]+ frames/s\ndevice: ", result.stdout)
    assert re.search(r"read .*, transfer .*, filter .*, write ", result.stdout)
    assert result.stdout.endswith("\noutput: out\n")
    assert "error: in/c.png: " in result.stderr

    report = json.loads((tmp_path / "logs/r.json").read_text())
    assert report["version"] == 1
    assert [(file["input"], file["outputs"], file["status"]) for file in report["files"]] == [
        ("in/a.png", ["out/a.png"], "done"),
        ("in/b.png", ["out/b.png"], "done"),
        ("in/c.png", ["out/c.png"], "failed"),
    ]
    assert report["files"][2]["error"] in result.stderr

    events = json.loads((tmp_path / "logs/t.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    named_tracks = {event["tid"] for event in events if event["name"] == "thread_name"}
    assert {span["tid"] for span in spans} == named_tracks
    for phase in ["read", "filter", "write"]:
        seconds = sum(span["dur"] for span in spans if span["name"] == phase) / 1e6
        assert 0 < seconds == pytest.approx(report["time"][phase])
        assert seconds == pytest.approx(sum(file["time"][phase] for file in report["files"]))


def test_quiet_and_verbose(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    quiet = pipeline("run", pipeline.config(), "-q")
    assert quiet.stdout + quiet.stderr == ""
    assert "in/a.png -> out/a.png" in pipeline("run", "config.yaml", "-v", "--force").stderr


def test_progress_bar_on_a_terminal(pipeline, tmp_path):
    first = save(tmp_path / "in/0.bmp", noise(0, (256, 256, 3)))
    for index in range(1, 3000):
        os.link(first, tmp_path / f"in/{index}.bmp")
    screen, terminal = pty.openpty()
    command = pipeline.command("run", pipeline.config([{"nlm": 0.1}]))
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(terminal)
        seen = b""
        while not re.search(rb"\r\[=* *\] \d+/3000 files, [\d.]+ frames/s, [\d:]+ left", seen):
            seen += os.read(screen, 4096)  # Raises once the program has gone.
        process.terminate()
    os.close(screen)


def test_paths_start_from_the_config_and_flags_from_the_working_folder(pipeline, tmp_path):
    save_all(tmp_path / "job [1] {a} #/in", "a.png")
    save_all(tmp_path / "[x]", "b.png", "c,d.png")
    config = pipeline.config(name="job [1] {a} #/c.yaml", input="in/*.png")
    pipeline("run", config)
    pipeline("run", config, "-i", "[x]/b.png", "-i", "[x]/c,d.png", "-o", "here")
    pipeline("run", config, "-i", "[x]", "-o", "there")
    assert list(contents(tmp_path / "job [1] {a} #/out")) == ["a.png"]
    assert list(contents(tmp_path / "here")) == list(contents(tmp_path / "there")) == ["b.png", "c,d.png"]


def test_set_beats_vars(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    config = pipeline.config([{"box": {"size": "${size}", "border": "valid"}}], vars={"size": 3})
    for flags, shape in [
        ([], (10, 14)),
        (["--set", "size=5"], (8, 12)),
        (["--set", "size=[7, 1]"], (12, 10)),
    ]:
        pipeline("run", config, *flags)
        assert load(tmp_path / "out/a.png").shape[:2] == shape


def test_save_writes_the_image_as_it_is_there(pipeline, tmp_path):
    pixels = noise(1, (12, 16))
    save(tmp_path / "in/a.png", pixels)
    deep = {"path": "deep/{stem}.png", "type": "uint16"}
    pipeline("run", pipeline.config([{"save": deep}, {"box": 3}, {"save": "middle"}, {"box": 5}]))
    pipeline("run", pipeline.config([{"box": 3}], output="one"))
    pipeline("run", pipeline.config([{"box": 3}, {"box": 5}], output="two"))
    assert np.array_equal(load(tmp_path / "deep/a.png"), pixels.astype(int) * 257)
    assert np.array_equal(load(tmp_path / "middle/a.png"), load(tmp_path / "one/a.png"))
    assert np.array_equal(load(tmp_path / "out/a.png"), load(tmp_path / "two/a.png"))


def test_bytes_do_not_depend_on_threads_streams_devices_or_memory(pipeline, tmp_path):
    for index in range(24):
        shape = (5 + 17 * index, 300 - 11 * index, 3)
        save(tmp_path / f"in/{index}.{['png', 'jpg', 'bmp', 'tif'][index % 4]}", noise(index, shape))
    config = pipeline.config([{"add_noise": 0.05}, {"nlm": {"search": 5}}, {"unsharp": 1}])
    pipeline("run", config, "--threads", 1, "--streams", 1)
    variations = [["--threads", 16, "--streams", 8], ["--threads", 3, "--memory", "100K"]]
    if DEVICE.startswith("cuda"):
        variations.append(["--device", "cuda:0,0"])
    for index, flags in enumerate(variations):
        pipeline("run", config, "-o", f"out{index}", *flags)
        assert contents(tmp_path / f"out{index}") == contents(tmp_path / "out")


def test_each_image_has_its_own_noise_whatever_its_format(pipeline, tmp_path):
    for name in ["in/a.png", "in/b.png", "other/a.bmp"]:
        save(tmp_path / name, noise())
    pipeline("run", pipeline.config([{"add_noise": 0.1}]))
    pipeline("run", "config.yaml", "-i", "other")
    assert not np.array_equal(load(tmp_path / "out/a.png"), load(tmp_path / "out/b.png"))
    assert np.array_equal(load(tmp_path / "out/a.png"), load(tmp_path / "out/a.bmp"))
