"""The JUnit XML and the page."""

import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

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


def drive(page, steps):
    """Opens the page in Chromium and returns what `steps`, the body of an async function, returns."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not installed")
    driven = page.with_name("driven.html")
    driven.write_bytes(
        page.read_bytes()
        + b"""<script>
        const text = (id) => document.getElementById(id).textContent;
        const rows = () => [...document.querySelectorAll("#list button")].filter((row) => !row.hidden);
        const shown = async () => { while (!view.pictures) await new Promise((go) => setTimeout(go, 10)); };
        const set = (id, value) => Object.assign(byId(id), {value}).dispatchEvent(new Event("input"));
        const middle = () => [...canvas.getContext("2d")
            .getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data].slice(0, 3);
        (async () => {"""
        + steps.encode()
        + b"""})().then(JSON.stringify, (error) => JSON.stringify(String(error)))
            .then((answer) => document.documentElement.replaceChildren(element("output", answer)));
        </script>"""
    )
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", "--window-size=1200,800"]
    flags += ["--virtual-time-budget=60000", "--dump-dom", driven.as_uri()]
    dom = subprocess.run([browser, *flags], capture_output=True, text=True, timeout=300).stdout
    answer = re.search(r"<output[^>]*>(.*)</output>", dom)
    assert answer, dom[:500]
    return json.loads(html.unescape(answer[1]))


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
