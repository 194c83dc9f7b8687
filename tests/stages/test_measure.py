"""The table of `measure`, against NumPy."""

import csv

import numpy as np
import pytest
import tifffile

from support.arrays import numbers, save_array
from support.program import contents, load, noise, save, save_all
from support.video import write_y4m

MEASURE = {"measure": "table.csv"}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_describes(row, values):
    measured = [float(row[name]) for name in ["minimum", "maximum", "mean", "deviation"]]
    values = values.astype(float)
    np.testing.assert_allclose(measured, [values.min(), values.max(), values.mean(), values.std()], rtol=2e-6)


def test_pictures(pipeline, tmp_path):
    pixels = noise(shape=(150, 700, 4))
    save(tmp_path / "in/a_7.png", pixels)
    pipeline("run", pipeline.config([MEASURE]))
    table = rows(tmp_path / "table.csv")
    assert [(row["file"], row["frame"], row["channel"]) for row in table] == [
        ("a_7.png", "7", c) for c in "RGBA"
    ]
    for row, plane in zip(table, np.moveaxis(pixels, -1, 0), strict=True):
        assert_describes(row, plane / 255)
        assert float(row["clipped"]) == pytest.approx(np.isin(plane, [0, 255]).mean())
    np.testing.assert_array_equal(load(tmp_path / "out/a_7.png"), pixels)


def test_mask_noise_and_counts_with_no_other_output(pipeline, tmp_path):
    inside = np.zeros((200, 300), bool)
    inside[20:180, 100:220] = True
    pixels = np.random.default_rng(1).normal(30000, np.where(inside, 40, 900)).astype("uint16")
    save(tmp_path / "in/a.png", pixels)
    save(tmp_path / "roi.png", inside.astype("uint8"))
    save(tmp_path / "empty.png", np.zeros_like(inside, "uint8"))
    (tmp_path / "config.yaml").write_text(
        "input: {path: in, units: stored}\nimages: {roi: roi.png, empty: empty.png}\nstages:\n"
        "  - measure: {path: table.csv, mask: roi}\n  - measure: {path: none.csv, mask: empty}\n"
    )
    pipeline("run", "config.yaml")
    [row], [empty] = rows(tmp_path / "table.csv"), rows(tmp_path / "none.csv")
    assert_describes(row, pixels[inside])
    assert float(row["noise"]) == pytest.approx(40, rel=0.04)
    assert (row["clipped"], empty["mean"]) == ("0", "")


def test_a_hyperstack_before_and_after_a_projection(pipeline, tmp_path):
    stack = numbers((3, 4, 2, 9, 11), "uint16")
    metadata = {"axes": "TZCYX", "Channel": {"Name": ["=DAPI", 'a "b", c']}}
    tifffile.imwrite(tmp_path / "a.tif", stack, ome=True, metadata=metadata, photometric="minisblack")
    stages = [MEASURE, "project", {"measure": {"path": "flat.csv", "channels": "1"}}, "temporal_mean"]
    pipeline("run", pipeline.config(stages, input="a.tif"))
    table = rows(tmp_path / "table.csv")
    for row, (t, z, c) in zip(table, np.ndindex(3, 4, 2), strict=True):
        assert (row["frame"], row["slice"], row["channel"]) == (
            str(t + 1),
            str(z + 1),
            ["'=DAPI", 'a "b", c'][c],
        )
        assert_describes(row, stack[t, z, c])
        assert float(row["clipped"]) == pytest.approx((stack[t, z, c] == 0).mean())
    for row, volume in zip(rows(tmp_path / "flat.csv"), stack[:, :, 1], strict=True):
        assert_describes(row, volume.max(0))


def test_volumes_within_a_mask(pipeline, tmp_path):
    scan, mask = numbers((20, 21, 9, 3), "float32") + 1e4, numbers((20, 21, 9), seed=1) > 50
    save_array(tmp_path / "in/a.nii", scan)
    save_array(tmp_path / "mask.nii", mask.astype("uint8"))
    pipeline(
        "run", pipeline.config([{"measure": {"path": "table.csv", "mask": "m"}}], images={"m": "mask.nii"})
    )
    for row, volume in zip(rows(tmp_path / "table.csv"), np.moveaxis(scan, -1, 0), strict=True):
        assert_describes(row, volume[mask])


def test_videos(pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ["a.y4m", "b.y4m"]:
        write_y4m(tmp_path / "in" / name, 3)
    config = pipeline.config([{"measure": {"path": "table.csv", "channels": "G"}}])
    pipeline("run", config)
    assert [row["file"][0] + row["frame"] for row in rows(tmp_path / "table.csv")] == [
        "a1",
        "a2",
        "a3",
        "b1",
        "b2",
        "b3",
    ]
    assert pipeline.report(config)["counts"]["up_to_date"] == 2


def test_shards_and_reruns_keep_the_table_whole(pipeline, tmp_path):
    save_all(tmp_path / "in", *(f"{i}.png" for i in range(12)))
    config, table = pipeline.config([{"gaussian": 1}, MEASURE]), tmp_path / "table.csv"
    pipeline("run", config)
    whole = table.read_bytes()
    assert [row["frame"] for row in rows(table)[::3]] == [str(i) for i in range(12)]

    table.unlink()
    assert pipeline.report(config)["counts"]["done"] == 0
    assert table.read_bytes() == whole

    for path in [table, tmp_path / ".pipeline-rows-table.csv"]:
        path.unlink()
    shards = [pipeline.start("run", config, "--shard", f"{i}/4") for i in range(4)]
    assert [(shard.communicate(), shard.returncode)[1] for shard in shards] == [0] * 4
    assert table.read_bytes() == whole

    # A kill in the middle of a line costs that input's rows, and the next run makes them again.
    log = tmp_path / ".pipeline-rows-table.csv"
    log.write_bytes(log.read_bytes()[:-20])
    assert pipeline.report(config)["counts"]["done"] == 1
    for _ in range(3):
        pipeline("run", config, "--force")
    assert table.read_bytes() == whole

    (tmp_path / "in/3.png").unlink()
    (tmp_path / "in/4.png").write_bytes(b"broken")
    pipeline("run", config, status=1)
    assert {row["frame"] for row in rows(table)} == {str(i) for i in range(12)} - {"3", "4"}


def test_in_place_keeps_the_rows_of_the_originals(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png")
    for _ in range(2):
        pipeline("run", pipeline.config([MEASURE, {"gaussian": 2}], output="in"), "--in-place")
        assert_describes(rows(tmp_path / "table.csv")[0], noise()[..., 0] / 255)


def test_file_names_stay_text(pipeline, tmp_path):
    names = ["=1+1.png", "+a.png", "-a.png", "@a.png", 'a,"b".png', "é.png"]
    save_all(tmp_path / "in", *names, "a\nb.png")
    pipeline("run", pipeline.config([MEASURE]))
    expected = {"'" + name for name in names[:4]} | {*names[4:], "a\\x0ab.png"}
    assert {row["file"] for row in rows(tmp_path / "table.csv")} == expected


def test_paths_that_are_refused(pipeline, tmp_path):
    save_array(tmp_path / "in/a.csv", numbers((4, 5)))
    before = contents(tmp_path / "in")
    for stages, message in [
        ([{"measure": "in/a.csv"}], "would overwrite the input"),
        ([{"measure": "{stem}.csv"}], "one CSV file"),
        ([{"measure": "a.xlsx"}], "one CSV file"),
        ([MEASURE, MEASURE], "both"),
        (["measure"], "path"),
    ]:
        assert message in pipeline("run", pipeline.config(stages, input="in/a.csv"), status=2).stderr
    assert contents(tmp_path / "in") == before


def test_check_compares_the_measurements(pipeline, tmp_path):
    save_all(tmp_path / "in", "a.png", "b.png")
    config = pipeline.config([MEASURE, {"threshold": 2}], check={"golden": "golden"})
    pipeline("check", config, "--update")
    pipeline("check", config)
    save(tmp_path / "in/b.png", noise() // 2)
    assert "table.csv/b.png" in pipeline("check", config, status=1).stdout
