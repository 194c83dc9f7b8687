import json
import shutil

import jsonschema
import numpy as np
import pytest

from support.program import BINARY, load, noise, save

PROBE = BINARY.with_name("probe_plugin.so")
ON_CPU = ["--plugin", PROBE, "--device", "cpu"]


@pytest.fixture(autouse=True)
def picture(tmp_path):
    save(tmp_path / "in/a.png", noise(0, (40, 9, 3)))


def test_its_stage_runs_between_others(pipeline):
    pipeline("run", pipeline.config(["invert", {"probe": {"step": 11, "axis": "y"}}, "invert"]), *ON_CPU)
    rows = np.minimum(np.arange(40) + 11, 39)
    assert np.array_equal(load(pipeline.folder / "out/a.png"), noise(0, (40, 9, 3))[rows])


def test_it_is_listed_and_in_the_schema_only_when_loaded(pipeline):
    assert "probe" not in pipeline("stages").stdout
    assert "Moves the image." in pipeline("stages", "--plugin", PROBE, "--plugin", PROBE).stdout
    assert "from -100 to 100" in pipeline("stages", "probe", "--plugin", PROBE).stdout
    schema = json.loads(pipeline("schema", "--plugin", PROBE).stdout)
    jsonschema.validate({"stages": [{"probe": {"axis": "z"}}]}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"stages": [{"probe": {"step": 101}}]}, schema)


def test_it_keeps_a_name_that_a_later_release_took(pipeline):
    config = pipeline.config([{"denoise": {"step": 0, "gain": -1}}])
    pipeline("run", config, "--plugin", BINARY.with_name("earlier_plugin.so"), "--device", "cpu")
    assert not load(pipeline.folder / "out/a.png").any()


def test_a_config_loads_no_code(pipeline):
    shutil.copy(PROBE, pipeline.folder / "probe.so")
    assert "unknown stage 'probe'" in pipeline("run", pipeline.config(["probe"]), status=2).stderr
    assert "unknown key" in pipeline("run", pipeline.config(["probe"], plugin="probe.so"), status=2).stderr


@pytest.mark.parametrize(
    ("values", "status", "message"),
    [
        ({"step": 101}, 2, "out of range"),
        ({"gain": 0}, 2, "probe: a gain of 0 leaves nothing"),
        ({"fail": True}, 1, "in/a.png: the probe gave up"),
    ],
)
def test_what_it_refuses_is_reported(pipeline, values, status, message):
    assert message in pipeline("run", pipeline.config([{"probe": values}]), *ON_CPU, status=status).stderr
    assert not (pipeline.folder / "out/a.png").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("later_plugin.so", "built for version 2 of the plugin interface, and this release has version 1"),
        ("clashing_plugin.so", "already a stage named 'gaussian'"),
        ("misnamed_plugin.so", "'My-Stage' must be lower-case"),
        ("../lib/libpipeline_filters.so", "it is not a plugin"),
        ("../CMakeCache.txt", "invalid ELF header"),
        ("absent.so", "No such file"),
    ],
)
def test_a_plugin_that_cannot_be_loaded(pipeline, name, message):
    errors = pipeline("stages", "--plugin", BINARY.parent / name, status=2).stderr
    assert "cannot load the plugin" in errors and message in errors


def test_check_finds_a_reach_that_is_too_short(pipeline):
    def check(honest):
        config = pipeline.config([{"probe": {"axis": "y", "honest": honest}}])
        return pipeline("check", config, *ON_CPU, "--against", "cpu", status=0 if honest else 1).stdout

    check(honest=True)
    assert "they part at stage 1, probe" in check(honest=False)


def test_a_rebuilt_plugin_redoes_its_outputs(pipeline):
    plugin = shutil.copy(PROBE, pipeline.folder / "probe.so")
    flags = [pipeline.config(["probe"]), "--plugin", "probe.so", "--device", "cpu"]
    assert [pipeline.report(*flags)["counts"]["done"] for _ in range(2)] == [1, 0]
    with open(plugin, "ab") as file:
        file.write(b"\0")
    assert pipeline.report(*flags)["counts"]["done"] == 1
