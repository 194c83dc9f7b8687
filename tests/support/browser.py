"""Drives the pages of `check` and `preview` in a real browser."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest


def drive(page: Path, steps: str) -> Any:  # noqa: ANN401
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
