"""The JUnit XML and the page."""

import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

from support.browser import drive
from support.program import noise, save

ODD_NAMES = ['<b>&"x.png', "<!--<script>'.png"]


@pytest.fixture
def results(pipeline, tmp_path):
    """Grey 100 everywhere is expected; the odd names come out 140, with one pixel of 200."""
    expected = np.full((40, 60, 3), 100, np.uint8)
    for name in ["0.png", *ODD_NAMES]:
        save(tmp_path / "in" / name, expected)
    pipeline("check", pipeline.config(check="golden"), "--update")
    actual = expected + 40
    actual[7, 11] = 200
    for name in ODD_NAMES:
        save(tmp_path / "in" / name, actual)
    pipeline("check", "config.yaml", "--junit", "results.xml", "--html", "results.html", status=1)


def test_junit(tmp_path, results):
    root = ElementTree.parse(tmp_path / "results.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("3", "2")
    cases = {case.get("name"): case.find("failure") for case in root.findall("testsuite/testcase")}
    assert {name for name, failure in cases.items() if failure is not None} == set(ODD_NAMES)
    assert "max error 100/255" in root.findtext("testsuite/testcase/failure", "")


def test_junit_stays_well_formed_for_any_name(pipeline, tmp_path):
    save(tmp_path / "in/a\x01\udcff\uffff.png", noise())
    pipeline("check", pipeline.config(check="golden"), "--junit", "results.xml", status=1)
    assert [case.get("name") for case in ElementTree.parse(tmp_path / "results.xml").iter("testcase")] == [
        "a\\x01\ufffd\ufffd.png"
    ]


@pytest.mark.parametrize("flags", [[], ["--update"]])
def test_a_config_with_a_mistake_fails_in_the_report(pipeline, tmp_path, flags):
    save(tmp_path / "in/a.png", noise())
    good = pipeline.config(check="golden")
    pipeline("check", good, "--update")
    bad = pipeline.config(["gausian"], "bad.yaml", check="other")
    assert "did you mean" in pipeline("check", bad, good, "--junit", "r.xml", *flags, status=2).stderr
    suites = {suite.get("name"): suite for suite in ElementTree.parse(tmp_path / "r.xml").getroot()}
    assert "unknown stage 'gausian'" in suites.pop(bad).find("testcase/failure").get("message")
    assert [(suite.get("tests"), suite.get("failures")) for suite in suites.values()] == (
        [] if flags else [("1", "0")]
    )


def test_page_in_a_browser(tmp_path, results):
    assert not re.search(r"https?:|<link|src=", (tmp_path / "results.html").read_text())
    seen = drive(
        tmp_path / "results.html",
        """
        const seen = {totals: text("totals"), rows: rows().map((row) => row.children[1].textContent)};
        rows()[1].click();
        await shown();
        seen.name = text("name");
        seen.markup = document.querySelectorAll("nav b, h2 *").length;
        seen.figures = text("figures");
        set("split", 0.9);
        seen.golden = middle();
        set("split", 0.1);
        seen.result = middle();
        byId("worst").click();
        seen.worst = [middle(), text("zoom"), text("probe")];
        byId("show-heat").click();
        seen.heat = middle();
        set("filter", "passed");
        seen.filtered = rows().length;
        return seen;
        """,
    )
    assert "Largest error100/255" in seen.pop("figures")
    assert seen == {
        "totals": "2 failed1 passed",
        "rows": [*sorted(ODD_NAMES), "0.png"],
        "name": '<b>&"x.png',
        "markup": 0,
        "golden": [100, 100, 100],
        "result": [140, 140, 140],
        "worst": [[200, 200, 200], "3200%", "(11, 7): 100 100 100 → 200 200 200"],
        "heat": [255, 255, 204],
        "filtered": 1,
    }


def test_the_exposure_control_shows_a_difference_above_white(pipeline, tmp_path):
    for name, value in [("a.tif", 20), ("b.tif", 8)]:
        tifffile.imwrite(tmp_path / name, np.full((8, 8), value, np.float32))
    pipeline("compare", "a.tif", "b.tif", "--html", "results.html", status=1)
    steps = """
        await shown();
        const sides = () => [0.9, 0.1].map((split) => (set("split", split), middle()[0]));
        const at = (stops) => (set("exposure", stops), sides());
        return [+byId("exposure").value, sides(), at(0), at(-7)];
        """
    first, at_first, at_zero, darker = drive(tmp_path / "results.html", steps)
    assert (first, at_zero) == (-5, [255, 255])
    for stops, seen in [(first, at_first), (-7, darker)]:
        assert seen == pytest.approx(255 * (np.array([20, 8]) * 2.0**stops) ** (1 / 2.2), abs=1.5)


def test_page_of_1000_failures_is_small_and_shows_each(pipeline, tmp_path):
    for seed, folder in enumerate(["a", "b"]):
        first = save(tmp_path / folder / "0.bmp", noise(seed, (120, 160, 3)))
        for index in range(1, 1000):
            os.link(first, tmp_path / folder / f"{index}.bmp")
    pipeline("compare", "a", "b", "--html", "results.html", status=1)
    assert (tmp_path / "results.html").stat().st_size < 90e6
    steps = """
        rows().at(-1).click();
        await shown();
        const saysPart = text("note").includes("only a part");
        return [rows().length, text("name"), view.pictures.actual.width, saysPart];
        """
    assert drive(tmp_path / "results.html", steps) == [1000, "999.bmp", 48, True]
