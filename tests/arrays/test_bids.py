"""A scan's sidecars, and input.exclude."""

import pytest

from support.arrays import numbers, save_array
from support.program import contents, save_all

SCAN = "sub-01/dwi/sub-01_dwi"
SIDECARS = {"json": b'{"EchoTime": 0.1}\r\n', "bval": b"0 1000 1000\n", "bvec": b"0 1 0\n0 0 1\n0 0 0\n"}
TREE = {"path": "in", "recursive": True}


@pytest.fixture(autouse=True)
def tree(tmp_path):
    save_array(tmp_path / f"in/{SCAN}.nii.gz", numbers((6, 7, 5, 3)))
    for extension, content in SIDECARS.items():
        (tmp_path / f"in/{SCAN}.{extension}").write_bytes(content)


def sidecars(folder, stem=SCAN):
    files = contents(folder)
    return {
        extension: files[f"{stem}.{extension}"] for extension in SIDECARS if f"{stem}.{extension}" in files
    }


def test_sidecars_follow_each_output(pipeline, tmp_path):
    stages = [{"save": "raw/{stem}_raw.nii"}, {"gaussian": 1}]
    assert "passed over" not in pipeline("run", pipeline.config(stages, input=TREE)).stdout
    assert sidecars(tmp_path / "out") == sidecars(tmp_path / "raw", "sub-01_dwi_raw") == SIDECARS


def test_a_rerun_mends_only_the_sidecar(pipeline, tmp_path):
    config = pipeline.config([{"gaussian": 1}], input=TREE)
    pipeline("run", config)
    scan = (tmp_path / f"out/{SCAN}.nii.gz").stat()
    assert pipeline.report(config)["counts"]["up_to_date"] == 1
    (tmp_path / f"out/{SCAN}.bvec").unlink()
    (tmp_path / f"in/{SCAN}.bval").write_bytes(b"5 995 995\n")
    assert pipeline.report(config)["counts"]["done"] == 1
    assert sidecars(tmp_path / "out") == SIDECARS | {"bval": b"5 995 995\n"}
    assert (tmp_path / f"out/{SCAN}.nii.gz").stat().st_ino == scan.st_ino


def test_a_scan_that_fails_leaves_no_sidecar(pipeline, tmp_path):
    (tmp_path / f"in/{SCAN}.nii.gz").write_bytes(b"not a scan")
    pipeline("run", pipeline.config([], input=TREE), status=1)
    assert not contents(tmp_path / "out")


@pytest.mark.parametrize(
    ("stage", "kept"), [({"project": {"axis": "t"}}, {"json"}), ("flip", {"json", "bval"})]
)
def test_sidecars_that_would_be_untrue_are_left_out(pipeline, tmp_path, stage, kept):
    save_array(tmp_path / f"in/{SCAN}.nii.gz", numbers((6, 7, 1, 3)))  # Only a single slice can be flipped.
    before = contents(tmp_path / "in")
    config = pipeline.config([stage], input=TREE)
    assert ".bvec file would no longer be true" in pipeline("run", config).stderr
    assert set(sidecars(tmp_path / "out")) == kept
    assert ".bvec" in pipeline("run", config, "-o", "in", "--in-place", status=1).stderr
    assert contents(tmp_path / "in") == before


@pytest.mark.parametrize(
    ("stages", "output", "kept"),
    [
        ([{"project": {"axis": "t"}}], {}, {"json"}),
        (["flip"], {}, {"json", "bval"}),
        ([], {"metadata": "strip"}, {"bval", "bvec"}),
    ],
)
def test_an_earlier_runs_copy_goes_once_it_is_left_out(pipeline, tmp_path, stages, output, kept):
    save_array(tmp_path / f"in/{SCAN}.nii.gz", numbers((6, 7, 1, 3)))
    pipeline("run", pipeline.config([{"gaussian": 1}], input=TREE))
    config = pipeline.config(stages, input=TREE, output={"path": "out"} | output)
    pipeline("plan", config)
    assert sidecars(tmp_path / "out") == SIDECARS
    pipeline("run", config)
    assert set(sidecars(tmp_path / "out")) == kept
    assert sidecars(tmp_path / "in") == SIDECARS


def test_a_sidecar_that_the_user_corrected_stays(pipeline, tmp_path):
    save_array(tmp_path / f"in/{SCAN}.nii.gz", numbers((6, 7, 1, 3)))
    pipeline("run", pipeline.config([{"gaussian": 1}], input=TREE))
    flipped = b"0 -1 0\n0 0 1\n0 0 0\n"
    (tmp_path / f"out/{SCAN}.bvec").write_bytes(flipped)
    pipeline("run", pipeline.config(["flip"], input=TREE))
    assert sidecars(tmp_path / "out") == SIDECARS | {"bvec": flipped}


def test_stripping_leaves_the_json_out(pipeline, tmp_path):
    pipeline("run", pipeline.config([], input=TREE, output={"path": "out", "metadata": "strip"}))
    assert set(sidecars(tmp_path / "out")) == {"bval", "bvec"}


def test_sidecars_stay_where_they_already_are(pipeline, tmp_path):
    config = pipeline.config([{"gaussian": 1}], input=TREE)
    pipeline("run", config, "-o", "in", "--in-place")
    pipeline("run", config, "-o", "in/{dir}/{stem}.nii")
    assert sidecars(tmp_path / "in") == SIDECARS


def test_sidecars_replace_nothing_and_are_not_replaced(pipeline, tmp_path):
    config = pipeline.config([], input=TREE, output="in/{dir}/{stem}_clean.nii")
    (tmp_path / f"in/{SCAN}_clean.json").write_text("mine")
    before = contents(tmp_path / "in")
    assert "_clean.json" in pipeline("run", config, status=2).stderr
    for report in [f"in/{SCAN}.json", f"out/{SCAN}.json"]:
        assert "no report" in pipeline("run", config, "-o", "out", "--report", report, status=2).stderr
    assert contents(tmp_path / "in") == before


@pytest.mark.parametrize(
    ("globs", "left"),
    [
        ("derivatives", {"a.png", "a_mask.png", "sub/b.png", "sub/b_mask.png"}),
        (["*_MASK.png", "derivatives/**"], {"a.png", "sub/b.png"}),
        (["in/sub/", "**/x/*.png"], {"a.png", "a_mask.png"}),
        ("sub/*_mask.*", {"a.png", "a_mask.png", "sub/b.png", "derivatives/x/c.png"}),
    ],
)
def test_exclude(pipeline, tmp_path, globs, left):
    save_all(tmp_path / "in", "a.png", "a_mask.png", "sub/b.png", "sub/b_mask.png", "derivatives/x/c.png")
    pipeline("run", pipeline.config([], input=TREE | {"exclude": globs}))
    assert {name for name in contents(tmp_path / "out") if name.endswith(".png")} == left


def test_excluding_everything_says_so(pipeline):
    assert (
        "input.exclude"
        in pipeline("run", pipeline.config([], input=TREE | {"exclude": "*"}), status=2).stderr
    )
