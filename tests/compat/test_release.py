"""What was written for release 0.1.0, or stored by it, keeps working.

freeze.py made the fixtures. Never edit them.
"""

import json
import re
import shutil

import pytest

from support.program import ROOT, contents

RELEASE = ROOT / "tests/compat/0.1.0"
PROMISES = json.loads((RELEASE / "promises.json").read_text())


def recipes_below(folder):
    journals = "".join(path.read_text() for path in folder.rglob(".pipeline-journal"))
    return sorted({line.split()[4] for line in journals.splitlines() if line})


def assert_holds_fields(new, old, where="report"):
    """Every field is still there, with a value of the same kind."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}.{key} is gone"
            assert_holds_fields(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        for index, (mine, theirs) in enumerate(zip(new, old, strict=True)):
            assert_holds_fields(mine, theirs, f"{where}[{index}]")
    elif isinstance(old, int | float):
        assert isinstance(new, int | float), where
    else:
        assert type(new) is type(old), where


@pytest.fixture
def runs(tmp_path):
    shutil.copytree(RELEASE / "runs", tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.mark.parametrize("config", sorted(RELEASE.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_each_config_matches_its_golden_set(pipeline, config):
    # A better estimate of the noise may move a result a little.
    looser = ["--max-error", "10%", "--min-psnr", 40] if "auto" in config.read_text() else []
    if looser and "mri" in config.name:
        looser = ["--min-psnr", 40]
    assert " passed" in pipeline("check", config, *looser).stdout


def test_an_update_takes_a_golden_set_of_version_1_along(pipeline, tmp_path):
    shutil.copytree(RELEASE / "tests/golden/sets/proxies", tmp_path / "golden")
    before = json.loads((tmp_path / "golden/goldens.json").read_text())
    flags = ["check", RELEASE / "configs/proxies.yaml", "--golden", "golden"]
    pipeline(*flags, "--update")
    after = json.loads((tmp_path / "golden/goldens.json").read_text())
    assert (before["version"], after["version"], after["files"]) == (1, 2, before["files"])
    pipeline(*flags)


def test_a_renamed_file_that_the_release_filtered_in_place_is_known(pipeline, runs):
    (runs / "in-place/1.bmp").rename(runs / "in-place/other.bmp")
    flags = ["job.yaml", "-i", "in-place", "-o", "in-place", "--in-place"]
    assert pipeline.report(*flags)["counts"]["up_to_date"] == 2


@pytest.mark.parametrize("config", PROMISES["recipes"], ids=lambda text: " ".join(text.split()[1:4]))
def test_recipes_stay_as_they_were(pipeline, tmp_path, config):
    """Or files filtered in place would seem to have other settings. Mark a new parameter added_later()."""
    (tmp_path / "examples").symlink_to(RELEASE / "examples")
    (tmp_path / "job.yaml").write_text(config)
    pipeline("run", "job.yaml", "--device", "cpu")
    assert recipes_below(tmp_path) == PROMISES["recipes"][config]


def test_files_filtered_in_place_are_not_filtered_again(pipeline, runs):
    before = contents(runs / "in-place")
    flags = ["job.yaml", "-i", "in-place", "-o", "in-place", "--in-place"]
    for force in [[], ["--force"]]:
        assert pipeline.report(*flags, *force)["counts"]["up_to_date"] == 2
    (runs / "job.yaml").write_text("stages: [invert]")
    assert "with other settings" in pipeline("run", *flags, status=1).stderr
    assert contents(runs / "in-place") == before


def test_a_journal_is_kept_and_added_to(pipeline, runs):
    journal = runs / "out/.pipeline-journal"
    old_text, old_recipes = journal.read_text(), recipes_below(runs / "out")
    pipeline("run", "job.yaml", status=1)
    assert journal.read_text().startswith(old_text + "\n")
    assert recipes_below(runs / "out") == old_recipes
    pipeline("compare", RELEASE / "runs/out", "out")


def test_the_report_keeps_its_fields(pipeline, runs):
    old = json.loads((runs / "report.json").read_text())
    new = pipeline.report("job.yaml", status=1)
    assert_holds_fields(new, old)
    assert (new["version"], new["counts"] | old["counts"]) == (1, new["counts"])
    for key in ["input", "outputs", "frame", "status"]:
        assert [file[key] for file in new["files"]] == [file[key] for file in old["files"]]


def test_the_report_of_a_check_keeps_its_fields(pipeline):
    new = pipeline("check", RELEASE / "configs/blur.yaml", "--json", "--device", "cpu").stdout
    assert_holds_fields(json.loads(new), json.loads((RELEASE / "runs/check.json").read_text()))


def test_flags_and_parameters_stay(pipeline):
    for command, flags in PROMISES["flags"].items():
        assert set(flags) <= set(re.findall(r"--[a-z][a-z-]+", pipeline(command, "--help").stdout))
    stages = {stage["name"]: stage for stage in json.loads(pipeline("stages", "--json").stdout)["stages"]}
    for name, old in PROMISES["parameters"].items():
        new = [parameter["name"] for parameter in stages[name]["parameters"]]
        assert set(old) <= set(new)
        assert new[:1] == old[:1] or not old, "a lone value sets the first parameter"
